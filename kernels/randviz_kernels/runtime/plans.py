"""Keeping what was worked out for a call, so that the next one like it skips the work."""

import os
import threading
from typing import Any, TypeVar

T = TypeVar("T")

# The types that are safe in a key. A tensor, for one, is found by identity and may have changed.
PLAIN = frozenset((type(None), int, float))

_lock = threading.Lock()


class Bounded(dict[Any, Any]):
    """A dictionary that drops its oldest entry when full. Reading it costs no bookkeeping."""

    def __init__(self, most: int) -> None:
        self.most = most

    def keep(self, key: Any, value: T) -> T:
        with _lock:
            if len(self) >= self.most and key not in self:
                del self[next(iter(self))]
            self[key] = value
        return value


# The plans of samplers and reductions alike. A key starts with the sampler or the reduction's name.
PLANS = Bounded(4096)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]
