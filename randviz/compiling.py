"""Numba, as the profiler uses it."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled on its first call, cached on disk, and run without the interpreter's lock."""
    try:
        return numba.njit(nogil=True, cache=True)(function)  # type: ignore[no-any-return]
    except RuntimeError:  # no folder to cache in is writable
        return numba.njit(nogil=True)(function)  # type: ignore[no-any-return]
