"""NVTX ranges in the randviz domain: sweep, then case, then phase, then a batch of calls.

They open and close outside the timed loop, so they add nothing to what is reported.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from inspect import signature

DOMAIN = "randviz"
SWEEP, WARM_UP, MEASURE, CHECK, CALL = "sweep", "warm-up", "measure", "check", "call"

# Another interpreter needs only torch: it may have no nvtx, or one that takes no payload.
_PRESENT = find_spec("nvtx") is not None
if _PRESENT:
    import nvtx

    _PRESENT = "payload" in signature(nvtx.push_range).parameters


def push(name: str, payload: int | None = None) -> None:
    if _PRESENT:
        nvtx.push_range(name, domain=DOMAIN, payload=payload)


def pop() -> None:
    if _PRESENT:
        nvtx.pop_range(domain=DOMAIN)


@contextmanager
def nested(*names: str) -> Iterator[None]:
    for name in names:
        push(name)
    try:
        yield
    finally:
        for _ in names:
            pop()
