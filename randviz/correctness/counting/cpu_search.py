"""Binning on the CPU: a key's leading bits pick a slot, and one comparison gives its bin."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch

from randviz.compiling import compiled
from randviz.correctness.counting.batch import bits_of
from randviz.correctness.counting.counts import Binning, Bins, Ints

_LEAST_SLOTS = 2**13
_RARE = 2.0**-11  # the table leaves this much mass, at each end and around 0, to a binary search
_BLOCK = 128  # so short that the next block's loads overlap with this one's counting
_NEARBY = 8  # a crowded slot usually has fewer edges than this
_PIECE = 2**17  # fewer values than this do not repay starting a thread


@compiled
def _count(bits: Any, sign: Any, tables: Any, counts: Any, bins: Any) -> None:
    """Short loops with no unpredictable branch. Unsigned indices spare Numba's wrap-around."""
    frame, first_bins, next_edges, edges = tables
    dead, least, greatest, shift = frame[0], frame[1], frame[2], frame[3] & (8 * frame.itemsize - 1)
    narrow = frame.dtype.type  # Numba widens every result to 64 bits, which halves a vector
    floating, magnitude = narrow(-1 if sign else 0), narrow(~sign)
    first_slot = narrow(least >> shift)
    last_bin = np.uint64(len(edges))
    keys = np.empty(_BLOCK, frame.dtype)
    found = np.empty(_BLOCK, np.uint32)
    unsettled = np.empty(_BLOCK, np.uint32)
    for start in range(0, len(bits), _BLOCK):
        block = bits[start : start + _BLOCK]
        size, waiting = np.uint64(len(block)), np.uint64(0)
        for i in range(size):  # vectorised
            word = narrow(block[i])
            negative = narrow(floating if word < 0 else 0)
            keys[i] = key = narrow(((word & magnitude) ^ negative) - negative)
            squeezed = narrow(key - min(max(key, narrow(-dead)), dead))
            found[i] = narrow(min(max(squeezed, least), greatest) >> shift) - first_slot
        for i in range(size):
            slot = found[i]
            found[i] = at = np.uint64(first_bins[slot]) + np.uint64(keys[i] >= next_edges[slot])
            if at > last_bin:
                unsettled[waiting] = i
                waiting += np.uint64(1)
            else:
                counts[at] += 1
        for i in unsettled[:waiting]:
            first = int(found[i]) - len(edges) - 1
            stop = min(first + _NEARBY, len(edges))
            if first < stop and keys[i] < edges[stop - 1]:
                for edge in edges[first:stop]:
                    first += edge <= keys[i]
                found[i] = first
            else:
                found[i] = np.searchsorted(edges, keys[i], "right")
            counts[found[i]] += 1
        if len(bins):
            out = bins[start : start + _BLOCK]
            for i in range(size):
                out[i] = found[i]


class Guide:
    def __init__(self, binning: Binning, edges: Ints) -> None:
        word = np.int64 if binning.dtype.endswith("64") else np.int32
        limits = np.iinfo(word)
        common = np.concatenate([_common_starts(bins) for bins in binning.groups])
        least, greatest = (int(common.min()), int(common.max())) if len(common) else (0, 0)
        # Nearly all float keys are those of tiny values, so the table skips the keys around 0.
        dead = _dead_zone(binning) if least < 0 < greatest and "float" in binning.dtype else 0
        least, greatest = (key - min(max(key, -dead), dead) for key in (least, greatest))
        shift = ((greatest - least) // max(_LEAST_SLOTS, 8 * len(edges))).bit_length()
        # The end slots take all that lies beyond, so a common value must not share one.
        least = max(least - (2 << shift), limits.min)
        greatest = min(greatest + (2 << shift), limits.max - dead)
        squeezed = (least >> shift) + np.arange((greatest >> shift) - (least >> shift) + 1) << shift
        starts = (squeezed + np.where(squeezed > 0, dead, -dead))[1:]
        first_bins = np.append(0, np.searchsorted(edges, starts, "right"))
        last_bins = np.append(np.searchsorted(edges, starts, "left"), len(edges))
        next_edges = np.append(edges, limits.max)[first_bins]
        # A slot with several edges gives its first bin plus the number of bins, and is searched.
        crowded = last_bins - first_bins > 1
        first_bins[crowded] += len(edges)
        next_edges[crowded] = limits.min
        self._bins = len(edges) + 1
        self._tables = (
            np.array([dead, least, greatest, shift], word),
            first_bins.astype(np.uint32),
            next_edges.astype(word),
            edges.astype(word),
        )

    def count(self, values: torch.Tensor, bins: torch.Tensor | None = None) -> torch.Tensor:
        """Also writes each value's bin, if given somewhere to."""
        bits = bits_of(values)
        sign = torch.iinfo(bits.dtype).min if values.is_floating_point() else 0
        # Not .numpy(), which would leave the caller's tensor unable to resize.
        source = np.from_dlpack(bits)
        target = np.zeros(0, np.int32) if bins is None else bins.numpy()
        # Pieces go to whichever thread is free: torch's own may still be spinning on one core.
        starts = range(0, len(source), _PIECE)
        threads, waiting = min(torch.get_num_threads(), len(starts)), iter(starts)

        def share(_: int = 0) -> Ints:
            counts = np.zeros(self._bins, np.int64)
            for start in waiting:
                part = slice(start, start + _PIECE)
                _count(source[part], sign, self._tables, counts, target[part])
            return counts

        with ThreadPoolExecutor(max(threads, 1)) as pool:
            others = pool.map(share, range(1, threads))
            return torch.from_numpy(sum(others, share()))


def _common_starts(bins: Bins) -> Ints:
    """The first key of each bin that reaches into the body of the law."""
    cdf = np.cumsum(bins.mass)
    return bins.edges[(cdf[1:] > _RARE) & (cdf[:-1] < 1 - _RARE)]


def _dead_zone(binning: Binning) -> int:
    """The greatest key within which, on either side of 0, every law has little mass."""
    limits = []
    for bins in binning.groups:
        cdf = np.cumsum(bins.mass)[:-1]
        at_zero = cdf[np.searchsorted(bins.edges, 0).clip(max=len(cdf) - 1)]
        distant = np.abs(bins.edges[np.abs(cdf - at_zero) > _RARE])
        limits.append(int(distant.min()) if len(distant) else 0)
    return min(limits)
