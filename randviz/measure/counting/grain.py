"""How fine a subsample's values are: each low bit's count, and the values that recur."""

from collections.abc import Sequence

import numpy as np
import torch

from randviz.measure.counting.batch import keys_of
from randviz.measure.counting.counts import Grain, Layout
from randviz.measure.counting.lags import Window
from randviz.measure.counting.repeats import sort

_NIBBLE_BITS = (np.arange(16)[:, None] >> np.arange(4)) & 1


def count_grain(layout: Layout, windows: Sequence[Window]) -> Grain:
    values = torch.cat([window.values for window in windows])
    bins = torch.cat([window.bins for window in windows])
    keys = keys_of(values)
    low = values.long() if layout.whole else keys
    rows = bins * 16
    nibbles = [
        torch.bincount(rows + (low >> shift).int().bitwise_and_(15), minlength=16 * layout.bins)
        for shift in range(0, layout.low_bits, 4)
    ]
    counts = torch.stack(nibbles).view(-1, layout.bins, 16).cpu().numpy()
    ones = np.concatenate(list(counts @ _NIBBLE_BITS), axis=1)[:, : layout.low_bits]

    repeats = []
    for group, own in enumerate(layout.groups):
        span = layout.span(group)
        several = len(layout.groups) > 1
        ordered = sort(keys[(bins >= span.start) & (bins < span.stop)] if several else keys)
        again = ordered[1:][ordered[1:] == ordered[:-1]]
        edges = torch.as_tensor(own.edges, device=keys.device).to(keys.dtype)
        below = torch.searchsorted(again, edges).cpu().numpy()
        repeats.append(np.diff(below, prepend=0, append=len(again)))
    return Grain(counts[0].sum(1), ones, np.concatenate(repeats))
