"""One group's counts against its law, at one level: every test of shape and of resolution."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from randviz.correctness.counting.counts import Counts, Floats, Ints
from randviz.correctness.distributions import resolution, shape, support, wording
from randviz.correctness.distributions.band import Band, build_band, rounding_modes
from randviz.correctness.distributions.bounds import Evidence
from randviz.correctness.distributions.levels import Level, full_level
from randviz.correctness.distributions.model import Group, Model
from randviz.correctness.distributions.moments import moments

# Values, ranges, CDF, both tails, moments, chi-square, parts, low bits and recurrences.
FAMILIES = 9
_SIDE_EFFECT = 0.1  # evidence this much weaker than the strongest is taken for its side effect


@dataclass(frozen=True)
class Rejections:
    rejected: list[Evidence]  # the most telling first
    band: Band

    @property
    def log_p(self) -> float:
        return min((evidence.log_p for evidence in self.rejected), default=0)


@dataclass(frozen=True)
class GroupTests:
    model: Model
    counts: Counts
    index: int  # of the group
    threshold: float  # on each family's log p

    @property
    def group(self) -> Group:
        return self.model.groups[self.index]

    @cached_property
    def histogram(self) -> Ints:
        return self._allowed(self.counts.totals)

    def _allowed(self, by_bin: Ints) -> Ints:
        return by_bin[self.model.binning.spans[self.index]][self.group.bins.allowed]

    def labelled(self, sentence: str) -> str:
        return wording.labelled(self.group.label, sentence)

    def violations(self) -> Iterator[str]:
        span = self.model.binning.spans[self.index]
        strays = {bin - span.start: stray for bin, stray in self.counts.strays.items()}
        own, unwritten = self.counts.totals[span], self.counts.unwritten
        found = support.violations(self.group.cells, self.group.bins, own, strays, unwritten)
        return map(self.labelled, found)

    def in_gaps(self) -> Iterator[str]:
        """Unlike the support's ends, its gaps are known only from the CDF."""
        return map(self.labelled, support.impossible(self.group.band, self.histogram))

    @cached_property
    def kept(self) -> Floats:
        return np.compress(self.counts.kept_groups == self.index, self.counts.kept)

    def at(self, level: Level) -> Rejections:
        """Nothing is rejected if any one rounding mode explains the histogram."""
        cells, tried = self.group.cells, []
        for mode in rounding_modes(cells.format):
            built = mode == "nearest" and level == full_level(cells.format)
            band = self.group.band if built else build_band(cells, level, mode)
            tried.append(best := Rejections(self._shape(band), band))
            if not best.rejected:
                break
        else:
            best = min(tried, key=lambda outcome: shape.misfits(outcome.band, self.histogram))
        found = self._strongest(self._resolution(best.band, level)) + best.rejected
        # Values that are missing from the support, having strayed outside it, are no second fault.
        strays = (
            self.counts.totals[self.model.binning.spans[self.index]].sum() - self.histogram.sum()
        )
        weakest = min(_SIDE_EFFECT * Rejections(found, best.band).log_p, -4.0 * strays)
        return Rejections(
            [evidence for evidence in found if evidence.log_p < weakest][:2], best.band
        )

    def _strongest(self, *families: Iterable[Evidence]) -> list[Evidence]:
        return sorted(e for family in families for e in family if e.log_p < self.threshold)[:1]

    def _shape(self, band: Band) -> list[Evidence]:
        counts, parts = self.histogram, self.counts.parts
        if len(counts) < 2 or not counts.any():
            return []
        value = self._strongest(shape.single_values(band, counts))
        moment = list(moments(band, counts, self.kept, self.threshold))
        place = self._strongest(*(test(band, counts) for test in shape.PLACES))
        if value and (len(counts) == 2 or (place and value[0].log_p < 0.9 * place[0].log_p)):
            moment, place = [], []  # they would only say the same again
        whole = value + sorted(moment[:1] + place)
        local = self._strongest(
            evidence.among(len(parts))
            for noun, part in parts.items()
            for evidence in shape.part(band, self._allowed(part), noun)
        )
        if local and whole and min(whole) < local[0]:
            local = []
        return local + whole or self._strongest(shape.goodness_of_fit(band, counts))

    def _resolution(self, band: Band, level: Level) -> Iterator[Evidence]:
        if (low_bits := self.counts.low_bits) and len(band.mass) > 1:
            seen, ones = self._allowed(low_bits.seen), self._allowed(low_bits.ones)
            compared, repeats = self._allowed(low_bits.compared), self._allowed(low_bits.repeats)
            if bits := self._strongest(resolution.low_bits(band, level, seen, ones)):
                yield from bits
            elif not self.counts.repeat:  # a repeated stretch repeats its values too
                yield from resolution.recurrences(band, level, compared, repeats)
