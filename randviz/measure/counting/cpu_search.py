"""Binning on the CPU in one pass: a table gives the bin from a key's leading bits, to within one."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np
import torch

from randviz.measure.counting.batch import bits_of
from randviz.measure.counting.counts import Ints, Layout

_SLOTS = 2**16
_RARE = 2.0**-11  # the table leaves this much mass, at each end and around 0, to a binary search
_BLOCK = 1024
_PER_THREAD = 2**17  # fewer values than this do not repay starting a thread


def _count(
    bits: Any, sign: Any, frame: Any, guide: Any, edges: Any, counts: Any, bins: Any
) -> None:
    dead, least, greatest, shift = frame[0], frame[1], frame[2], frame[3]
    keys = np.empty(_BLOCK, np.int64)
    slots = np.empty(_BLOCK, np.uint32)
    found = np.empty(_BLOCK, np.uint32)
    last = np.uint32(len(edges) - 1)
    for start in range(0, len(bits), _BLOCK):
        block = bits[start : start + _BLOCK]
        for i in range(len(block)):  # vectorised
            key = np.int64(block[i])
            key = sign - key if key < 0 and sign != 0 else key
            keys[i] = key
            squeezed = min(max(key - min(max(key, -dead), dead), least), greatest)
            slots[i] = (squeezed >> shift) - (least >> shift)
        for i in range(len(block)):
            key = keys[i]
            at = guide[slots[i]]
            at = min(np.uint32(at + np.uint32(key >= edges[at])), last)
            if key >= edges[at]:
                low, high = np.int64(at), np.int64(last)
                while low < high:
                    middle = (low + high) >> 1
                    low, high = (middle + 1, high) if key >= edges[middle] else (low, middle)
                at = np.uint32(low)
            counts[at] += 1
            found[i] = at
        if len(bins):
            out = bins[start : start + _BLOCK]
            for i in range(len(out)):
                out[i] = found[i]


@cache
def _compiled() -> Callable[..., None]:
    try:
        return numba.njit(nogil=True, cache=True)(_count)  # type: ignore[no-any-return]
    except RuntimeError:  # no folder to cache in is writable
        return numba.njit(nogil=True)(_count)  # type: ignore[no-any-return]


class Guide:
    def __init__(self, layout: Layout, edges: Ints) -> None:
        self._edges = np.append(edges, np.iinfo(np.int64).max)
        common = np.concatenate(
            [
                bins.edges[np.abs(np.cumsum(bins.mass)[:-1] - 0.5) < 0.5 - _RARE]
                for bins in layout.groups
            ]
        )
        least, greatest = (int(common.min()), int(common.max())) if len(common) else (0, 0)
        # Nearly all float keys are those of tiny values, so the table skips the keys around 0.
        dead = _dead_zone(layout) if least < 0 < greatest and "float" in layout.dtype else 0
        least, greatest = (key - min(max(key, -dead), dead) for key in (least, greatest))
        shift = ((greatest - least) // _SLOTS).bit_length()
        self._frame = np.array([dead, least, greatest, shift])
        squeezed = np.arange(least >> shift, (greatest >> shift) + 1) << shift
        first_keys = squeezed + np.where(squeezed > 0, dead, -dead)
        self._guide = np.searchsorted(edges, first_keys, "right").astype(np.uint32)
        self._guide[0] = 0

    def count(self, values: torch.Tensor, bins: torch.Tensor | None = None) -> torch.Tensor:
        """Also writes each value's bin, if given somewhere to."""
        bits = bits_of(values)
        sign = torch.iinfo(bits.dtype).min if values.is_floating_point() else 0
        # Not .numpy(), which would leave the caller's tensor unable to resize.
        source = np.from_dlpack(bits)
        target = np.zeros(0, np.int32) if bins is None else bins.numpy()
        threads = max(1, min(torch.get_num_threads(), len(source) // _PER_THREAD))

        def share(thread: int) -> Ints:
            part = slice(len(source) * thread // threads, len(source) * (thread + 1) // threads)
            counts = np.zeros(len(self._edges), np.int64)
            _compiled()(
                source[part], sign, self._frame, self._guide, self._edges, counts, target[part]
            )
            return counts

        with ThreadPoolExecutor(threads) as pool:
            others = pool.map(share, range(1, threads))
            return torch.from_numpy(sum(others, share(0)))


def _dead_zone(layout: Layout) -> int:
    """The greatest key within which, on either side of 0, every law has little mass."""
    limits = []
    for bins in layout.groups:
        cdf = np.cumsum(bins.mass)[:-1]
        at_zero = cdf[np.searchsorted(bins.edges, 0).clip(max=len(cdf) - 1)]
        distant = np.abs(bins.edges[np.abs(cdf - at_zero) > _RARE])
        limits.append(int(distant.min()) if len(distant) else 0)
    return min(limits)
