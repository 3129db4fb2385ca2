"""Takes batches one at a time and keeps only counts and two windows, so memory is bounded."""

from collections.abc import Iterable

import numpy as np
import torch

from randviz.correctness.counting.batch import Batch
from randviz.correctness.counting.counts import Correlation, Counts, Layout, Stray
from randviz.correctness.counting.histogram import Histogram
from randviz.correctness.counting.lags import Window, correlate
from randviz.correctness.counting.low_bits import count_grain
from randviz.correctness.counting.repeats import Repeats

_SHORTEST, _SHORT_WINDOW = 900, 2**15  # values


class Counter:
    def __init__(self, layout: Layout, device: torch.device, searched: int) -> None:
        self._layout = layout
        self._histogram = Histogram(layout, device)
        self._repeats = Repeats(layout, device, searched)
        self._totals = np.zeros(layout.bins, np.int64)
        self._unreported = ~np.concatenate([bins.allowed for bins in layout.groups])
        self._parts: dict[str, torch.Tensor] = {}
        self._strays: dict[int, Stray] = {}
        self._oddities: dict[str, tuple[int, Stray]] = {}
        self._windows: list[Window] = []
        self._correlations: list[Correlation] = []

    def add(self, batch: Batch) -> None:
        values, span = batch.values, batch.span
        bins = None
        if batch.searched:
            bins, counts = self._histogram.locate(values, batch.groups)
            self._repeats.add(bins, span)
        else:
            counts = self._histogram.count(values, batch.groups)
        if bins is not None and batch.window:
            place = span.place(batch.window.start)
            self._windows.append(
                Window(values[batch.window].clone(), bins[batch.window].clone(), place)
            )
        if bins is not None and span.calls > 1:
            self._add_parts(bins.view(span.calls, -1), counts)
        if bins is not None and len(bins) >= _SHORTEST and (span.calls > 1 or batch.window):
            # The long windows see the start of one size, so each batch's end gets a short one.
            start = max(0, len(bins) - _SHORT_WINDOW)
            end = Window(values[start:], bins[start:], span.place(start))
            self._correlations += correlate(self._layout, [end])

        seen = counts.cpu().numpy()
        self._totals += seen
        for bin in np.flatnonzero(self._unreported & (seen > 0)).tolist():
            bins = self._histogram.locate(values, batch.groups)[0] if bins is None else bins
            self._strays[bin] = _first(batch, bins == bin)
            self._unreported[bin] = False
        if self._layout.whole and values.is_floating_point() and not _all_whole(values):
            self.note("are not integers", batch, values.frac().abs_() > 0)

    def note(self, claim: str, batch: Batch, chosen: torch.Tensor) -> None:
        """Records forbidden values that have no bin of their own."""
        if hits := int(chosen.count_nonzero()):
            before, stray = self._oddities.get(claim) or (0, _first(batch, chosen))
            self._oddities[claim] = (before + hits, stray)

    def _add_parts(self, rows: torch.Tensor, counts: torch.Tensor) -> None:
        """Kernels take other paths for small tensors, and for the ends of odd ones."""
        self._parts[f"values in tensors of {rows.shape[1]:,}"] = counts
        for end, column in (("first", 0), ("last", -1)):
            noun = f"values that come {end} in a small tensor"
            ends = torch.bincount(rows[:, column], minlength=self._layout.bins)
            self._parts[noun] = self._parts.get(noun, 0) + ends

    def count(self, batches: Iterable[Batch], prefilled: bool) -> Counts:
        for batch in batches:
            self.add(batch)
            del batch  # or it would stay in memory while the next is drawn
        layout, windows = self._layout, self._windows
        return Counts(
            totals=self._totals,
            parts={noun: counts.cpu().numpy() for noun, counts in self._parts.items()},
            unwritten=layout.unwritten if prefilled else None,
            strays=self._strays,
            oddities=self._oddities,
            grain=count_grain(layout, windows) if layout.low_bits else None,
            correlations=(*self._correlations, *correlate(layout, windows)),
            echoes=tuple(self._repeats.echoes),
            repeat=self._repeats.find(),
            commonest_symbol=self._repeats.commonest(self._totals),
        )


def _all_whole(values: torch.Tensor) -> bool:
    pieces = [values] if values.is_cuda else values.split(2**18)  # that stay in the cache
    return all(piece.frac().abs_().sum() == 0 for piece in pieces)


def _first(batch: Batch, chosen: torch.Tensor) -> Stray:
    index = int(chosen.view(torch.uint8).argmax())
    return Stray(batch.values[index].item(), batch.span.place(index))
