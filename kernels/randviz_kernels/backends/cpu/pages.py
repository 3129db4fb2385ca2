"""Asking Linux for huge pages, as NumPy does for its large arrays.

The first write to new memory faults once for each page, which can take longer than drawing it.
"""

import ctypes
import mmap

HUGE_PAGE = 2**21
LEAST_BYTES = 2 * HUGE_PAGE
_HINT = getattr(mmap, "MADV_HUGEPAGE", None)
_madvise = ctypes.CDLL(None).madvise if _HINT else None


def about_to_fill(address: int, size: int) -> None:
    """Only whole huge pages within these bytes are affected, so no more memory is used."""
    start, stop = address + -address % HUGE_PAGE, address + size & -HUGE_PAGE
    if _madvise:
        _madvise(ctypes.c_void_p(start), ctypes.c_size_t(stop - start), _HINT)
