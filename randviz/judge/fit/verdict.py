"""Runs every test at both levels, shares the false-alarm rate among them, and words the result."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from scipy import special

from randviz.judge.fit import independence, resolution, shape, support
from randviz.judge.fit.band import Band, build_band, rounding_modes
from randviz.judge.fit.bounds import Evidence
from randviz.judge.fit.levels import COARSE, Level, full_level
from randviz.judge.fit.model import Group, Model
from randviz.judge.fit.moments import moments
from randviz.judge.fit.picture import draw_picture
from randviz.judge.fit.result import Picture, Verdict
from randviz.measure.counting.counts import Counts, Ints

FALSE_ALARM_RATE = 1e-6

_SHAPE_TESTS = (moments, shape.cdf_distance, shape.both_tails, shape.ranges)
_DEPENDENCE_TESTS = (
    independence.repeated_stretches,
    independence.echoes,
    independence.correlations,
)
_FAMILIES = len(_SHAPE_TESTS) + len(_DEPENDENCE_TESTS) + 4  # chi-square, parts, bits, recurrences

_MOST_FINDINGS = 6
_BLUNT = 0.02  # a check that would miss this error in the CDF has had too few samples
_COARSE_NOTE = "A 24-bit uniform or float32 arithmetic would explain this; it fits nothing finer."


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    findings: tuple[str, ...]
    detectable_error: float
    detectable_tail: float
    too_few: bool
    picture: Picture


@dataclass(frozen=True)
class _Case:
    """One group's counts, and the threshold on log p that each family of tests has there."""

    model: Model
    counts: Counts
    index: int
    threshold: float

    @property
    def group(self) -> Group:
        return self.model.groups[self.index]

    def inside(self, counts: Ints) -> Ints:
        own = counts[self.model.layout.span(self.index)]
        return support.inside(self.group.cells, self.group.bins, own, self.counts.unwritten)

    def label(self, sentence: str) -> str:
        return f"Where {self.group.label}: {sentence}" if self.group.label else sentence

    def violations(self) -> Iterator[str]:
        span = self.model.layout.span(self.index)
        strays = {bin - span.start: stray for bin, stray in self.counts.strays.items()}
        cells, bins, own = self.group.cells, self.group.bins, self.counts.totals[span]
        return map(self.label, support.violations(cells, bins, own, strays, self.counts.unwritten))

    def examine(self, level: Level) -> tuple[list[Evidence], Band]:
        """What is left unexplained by the rounding mode that explains most."""
        cells = self.group.cells
        tried = []
        for mode in rounding_modes(cells.format):
            built = mode == "nearest" and level == full_level(cells.format)
            band = self.group.band if built else build_band(cells, level, mode)
            tried.append((self._shape(band), band))
            if not tried[-1][0]:
                break
        found, band = tried[-1]
        if found and len(tried) > 1:
            counts = self.inside(self.counts.totals)
            found, band = min(tried, key=lambda attempt: shape.misfits(attempt[1], counts))
        found = found[:2] + self._rejected(self._resolution(band, level))[:1]
        return [Evidence(e.log_p, self.label(e.sentence)) for e in found], band

    def _rejected(self, evidence: Iterable[Evidence]) -> list[Evidence]:
        return sorted(e for e in evidence if e.log_p < self.threshold)

    def _shape(self, band: Band) -> list[Evidence]:
        counts, parts = self.inside(self.counts.totals), self.counts.parts
        if len(counts) < 2 or not counts.any():
            return []
        # Two tests often find the same range: keep each sentence once, at its strongest.
        whole = self._rejected(e for test in _SHAPE_TESTS for e in test(band, counts))
        whole = sorted({e.sentence: e for e in reversed(whole)}.values())
        whole = whole or self._rejected(shape.goodness_of_fit(band, counts))  # it names no place
        local = self._rejected(
            e.among(len(parts))
            for noun, part in parts.items()
            for e in shape.part(band, self.inside(part), noun)
        )[:1]
        sharper = local and (not whole or local[0].log_p < whole[0].log_p)
        return local + whole if sharper else whole

    def _resolution(self, band: Band, level: Level) -> Iterator[Evidence]:
        if (grain := self.counts.grain) and len(band.mass) > 1:
            span, allowed = self.model.layout.span(self.index), self.group.bins.allowed
            seen, ones, repeats = (
                a[span][allowed] for a in (grain.seen, grain.ones, grain.repeats)
            )
            yield from resolution.low_bits(band, level, seen, ones)
            if not self.counts.repeat:  # a repeated stretch repeats its values too
                yield from resolution.recurrences(band, level, seen, repeats)


def judge(model: Model, counts: Counts, rate: float = FALSE_ALARM_RATE) -> Judgement:
    threshold = math.log(rate / _FAMILIES)
    each = threshold - math.log(len(model.groups))
    cases = [_Case(model, counts, index, each) for index in range(len(model.groups))]

    failures = [sentence for case in cases for sentence in case.violations()][:3]
    for claim, (hits, stray) in counts.oddities.items():
        total = int(counts.totals.sum())
        failures.append(support.stray_sentence(hits, total, claim, stray, "integers" in claim))
    dependent = [min(test(counts), default=Evidence(0, "")) for test in _DEPENDENCE_TESTS]
    dependent = [e for e in dependent if e.log_p < threshold]

    fine = [case.examine(full_level(case.group.cells.format)) for case in cases]
    coarse = [c.examine(COARSE) if f[0] else f for c, f in zip(cases, fine, strict=True)]
    misfits = sorted((found for found, _ in coarse if found), key=min)
    failures += [e.sentence for e in dependent] + [e.sentence for found in misfits for e in found]
    blemishes = [e.sentence for found, _ in fine for e in found][: _MOST_FINDINGS - 1]

    verdict: Verdict = "fail" if failures else "coarse" if blemishes else "pass"
    findings = failures[:_MOST_FINDINGS] or (blemishes and [*blemishes, _COARSE_NOTE])
    results = coarse if failures else fine
    sizes = [int(case.inside(counts.totals).sum()) for case in cases]
    # The worst group is drawn, or else the one with the most to show.
    shown = min(
        range(len(cases)),
        key=lambda i: (min((e.log_p for e in results[i][0]), default=0), results[i][1].mass.max()),
    )
    label = cases[shown].group.label
    picture = draw_picture(results[shown][1], cases[shown].inside(counts.totals), label)
    error, tail = (
        max(limits)
        for limits in zip(
            *(_detectable(c.group.band, n, each) for c, n in zip(cases, sizes, strict=True)),
            strict=True,
        )
    )
    # A law that is all but certain of one value, such as Bernoulli with a tiny p.
    unseen = all(0 < 1 - case.group.band.mass.max() < tail for case in cases)
    return Judgement(verdict, tuple(findings), error, tail, error > _BLUNT or unseen, picture)


def _detectable(band: Band, samples: int, threshold: float) -> tuple[float, float]:
    """The error in the CDF, and the missing tail, that `cdf_distance` finds nine times in ten."""
    exponent = math.log(2 * len(band.mass)) - threshold
    sigmas = -special.ndtri(math.exp(-exponent)) + special.ndtri(0.9)
    samples = max(samples, 1)
    error = sigmas / (2 * math.sqrt(samples)) + float((band.high - band.low).max()) / 2
    tail = exponent / samples + 2 * full_level(band.cells.format).step
    rung = 2**0.25  # a tail may end just past an edge
    return float(f"{min(error, 1):.2g}"), float(f"{min(tail * rung, 1):.2g}")
