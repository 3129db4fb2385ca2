"""Past 8 shapes or dtypes, torch.compile runs the eager function. That must not be measured."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

_LIMITS = "cache_size_limit", "accumulated_cache_size_limit"


def lift_limits() -> dict[str, int]:
    """Returns what the limits were."""
    if "torch._dynamo" not in sys.modules:  # nothing is compiled, and importing it takes seconds
        return {}
    return {name: _swap(name, sys.maxsize) for name in _LIMITS}


@contextmanager
def without_limits() -> Iterator[None]:
    before = lift_limits()
    try:
        yield
    finally:
        for name, limit in before.items():
            _swap(name, limit)


def _swap(name: str, limit: int) -> int:
    config = sys.modules["torch._dynamo"].config
    before: int = getattr(config, name)
    setattr(config, name, limit)
    return before
