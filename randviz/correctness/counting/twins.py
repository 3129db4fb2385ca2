"""Finds single values that copy another a fixed distance away, too few to show as a correlation."""

from collections.abc import Sequence

import torch

from randviz.correctness.counting.batch import bits_of
from randviz.correctness.counting.counts import Twins
from randviz.correctness.counting.lags import Window
from randviz.correctness.counting.scans import sort

_INDEX_BITS = 22  # no window is longer


def find_twins(windows: Sequence[Window]) -> Twins | None:
    """Equal pairs within each half of a window are set against pairs across the two halves."""
    half = min(len(window.values) for window in windows) // 2
    halves = [bits_of(window.values)[: 2 * half].view(2, half) for window in windows]
    if not (lag := _commonest_distance(halves[0][0])):
        return None
    values = torch.stack(halves)
    within, across = (
        (values[..., :-lag] == partners[..., lag:]).sum(1) for partners in (values, values.flip(1))
    )
    squares = int((within - across).square_().sum())
    return Twins(lag, half, 2 * within.numel(), int(within.sum()), int(across.sum()), squares)


def _commonest_distance(bits: torch.Tensor) -> int:
    """Between equal values; 0 if no distance stands out."""
    tagged = sort((bits.long() << _INDEX_BITS) + torch.arange(len(bits), device=bits.device))
    steps = tagged.diff()
    counts = torch.bincount(steps[(steps > 0) & (steps < len(bits))], minlength=1)
    return int(counts.argmax()) if counts.max() >= 8 else 0
