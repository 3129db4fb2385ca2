"""Lets rival processes take their samples on one core. Cores can differ in speed by half."""

import contextlib
import ctypes
import os
import sys
from functools import cache


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def current_core() -> int | None:
    return int(_libc().sched_getcpu()) if sys.platform == "linux" else None


def move_to(core: int) -> None:
    """The thread is not pinned there, or any thread that a function starts would be too."""
    if core != current_core() and core in (allowed := os.sched_getaffinity(0)):
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, {core})
            os.sched_setaffinity(0, allowed)
