"""Takes batches one at a time and keeps only counts and two windows, so memory is bounded."""

from collections.abc import Iterable

import numpy as np
import torch

from randviz.correctness.counting.batch import Batch
from randviz.correctness.counting.clusters import Clusters
from randviz.correctness.counting.counts import Binning, Correlation, Counts, Stray
from randviz.correctness.counting.histogram import Histogram
from randviz.correctness.counting.lags import Window, correlate
from randviz.correctness.counting.low_bits import count_low_bits
from randviz.correctness.counting.repeats import Repeats
from randviz.correctness.counting.twins import find_twins

_SHORTEST, _SHORT_WINDOW = 900, 2**15  # values
_KEPT = 2**16  # about this many values are kept as they are


class Counter:
    def __init__(
        self,
        binning: Binning,
        device: torch.device,
        total: int,
        searched: int,
        row: int | None = None,
    ) -> None:
        """`total` values will come, `searched` of them in batches that are searched.

        With `row`, those are searched for local faults too, as rows of that length.
        """
        self._clusters = None if row is None else Clusters(binning, device, row)
        self._keep_every = total // _KEPT | 1  # odd, so that it visits every lane of a kernel
        self._kept: list[tuple[torch.Tensor, torch.Tensor | None]] = []
        self._binning = binning
        self._histogram = Histogram(binning, device)
        self._repeats = Repeats(binning, device, searched)
        self._totals = np.zeros(binning.bins, np.int64)
        self._unreported = ~np.concatenate([bins.allowed for bins in binning.groups])
        self._parts: dict[str, torch.Tensor] = {}
        self._strays: dict[int, Stray] = {}
        self._oddities: dict[str, tuple[int, Stray]] = {}
        self._windows: list[Window] = []
        self._correlations: list[Correlation] = []

    def add(self, batch: Batch) -> None:
        values, span = batch.values, batch.span
        first = -int(self._totals.sum()) % self._keep_every
        every = slice(first, None, self._keep_every)
        groups = None if batch.groups is None else batch.groups[every].clone()
        self._kept.append((values[every].clone(), groups))
        bins = None
        if batch.searched:
            bins, counts = self._histogram.locate(values, batch.groups)
            self._repeats.add(bins, span)
            if self._clusters:
                self._clusters.add(bins, span, by_column=batch.groups is None)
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
            self._correlations += correlate(self._binning, [end])

        seen = counts.cpu().numpy()
        self._totals += seen
        for bin in np.flatnonzero(self._unreported & (seen > 0)).tolist():
            bins = self._histogram.locate(values, batch.groups)[0] if bins is None else bins
            self._strays[bin] = _first(batch, bins == bin)
            self._unreported[bin] = False
        if self._binning.whole and values.is_floating_point() and not _all_whole(_widened(values)):
            self.note("are not integers", batch, _widened(values).frac().abs_() > 0)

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
            ends = torch.bincount(rows[:, column], minlength=self._binning.bins)
            self._parts[noun] = self._parts.get(noun, 0) + ends

    def count(self, batches: Iterable[Batch], prefilled: bool) -> Counts:
        for batch in batches:
            self.add(batch)
            del batch  # or it would stay in memory while the next is drawn
        binning, windows = self._binning, self._windows
        values, groups = zip(*self._kept, strict=True)
        kept = torch.cat(values).cpu().double().numpy()
        kept_groups = np.zeros(len(kept)) if groups[0] is None else torch.cat(groups).cpu().numpy()
        return Counts(
            totals=self._totals,
            parts={noun: counts.cpu().numpy() for noun, counts in self._parts.items()},
            unwritten=binning.unwritten if prefilled else None,
            strays=self._strays,
            oddities=self._oddities,
            low_bits=count_low_bits(binning, windows) if binning.low_bits else None,
            correlations=(*self._correlations, *correlate(binning, windows)),
            echoes=tuple(self._repeats.echoes),
            twins=find_twins(windows) if binning.low_bits else None,
            repeat=self._repeats.find(),
            commonest_symbol=self._repeats.commonest(self._totals),
            clusters=tuple(self._clusters.found) if self._clusters else (),
            kept=kept,
            kept_groups=kept_groups.astype(np.int64),
        )


def _widened(values: torch.Tensor) -> torch.Tensor:
    """torch has no arithmetic on 8-bit floats."""
    return values.half() if values.itemsize == 1 else values


def _all_whole(values: torch.Tensor) -> bool:
    pieces = [values] if values.is_cuda else values.split(2**18)  # that stay in the cache
    return all(piece.frac().abs_().sum() == 0 for piece in pieces)


def _first(batch: Batch, chosen: torch.Tensor) -> Stray:
    index = int(chosen.view(torch.uint8).argmax())
    return Stray(batch.values[index].item(), batch.span.place(index))
