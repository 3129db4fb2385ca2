"""How fine a subsample's values are: each low bit's count, and the values that recur."""

from collections.abc import Sequence

import numpy as np
import torch

from randviz.correctness.counting.batch import keys_of
from randviz.correctness.counting.counts import Binning, Ints, LowBits
from randviz.correctness.counting.lags import Window
from randviz.correctness.counting.scans import sort

_NIBBLE_BITS = (np.arange(16)[:, None] >> np.arange(4)) % 2.0


def count_low_bits(binning: Binning, windows: Sequence[Window]) -> LowBits:
    keys = [keys_of(window.values) for window in windows]
    first = windows[0].values.long() if binning.whole else keys[0]
    bins = torch.cat([window.bins for window in windows])
    return LowBits(
        *_low_bits(binning, first, windows[0].bins), *_repeats(binning, torch.cat(keys), bins)
    )


def _low_bits(binning: Binning, words: torch.Tensor, bins: torch.Tensor) -> tuple[Ints, Ints]:
    rows = bins * 16
    nibbles = [
        torch.bincount(
            (words >> shift).int().bitwise_and_(15).add_(rows), minlength=16 * binning.bins
        )
        for shift in range(0, binning.low_bits, 4)
    ]
    counts = torch.stack(nibbles).view(-1, binning.bins, 16).double().cpu().numpy()
    ones = np.hstack(list(counts @ _NIBBLE_BITS))  # in floats: NumPy's integer product is slow
    return counts[0].sum(1).astype(np.int64), ones[:, : binning.low_bits].astype(np.int64)


def _repeats(binning: Binning, keys: torch.Tensor, bins: torch.Tensor) -> tuple[Ints, Ints]:
    compared, repeats = [], []
    several = len(binning.groups) > 1
    for own, span in zip(binning.groups, binning.spans, strict=True):
        ordered = sort(keys[(bins >= span.start) & (bins < span.stop)] if several else keys)
        edges = torch.as_tensor(own.edges, device=keys.device).to(keys.dtype)
        compared.append(_by_bin(ordered, edges))
        repeats.append(_by_bin(ordered[1:][ordered[1:] == ordered[:-1]], edges))
    return np.concatenate(compared), np.concatenate(repeats)


def _by_bin(ordered: torch.Tensor, edges: torch.Tensor) -> Ints:
    return np.diff(torch.searchsorted(ordered, edges).cpu().numpy(), prepend=0, append=len(ordered))
