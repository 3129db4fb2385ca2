"""Shares the false-alarm rate among the tests, and turns what they reject into a verdict."""

import math
from dataclasses import dataclass

from scipy import special

from randviz.correctness.counting.counts import Counts
from randviz.correctness.distributions import group_tests as examination
from randviz.correctness.distributions import independence, support
from randviz.correctness.distributions.band import Band
from randviz.correctness.distributions.bounds import Evidence
from randviz.correctness.distributions.group_tests import Examination, Outcome
from randviz.correctness.distributions.levels import COARSE, full_level
from randviz.correctness.distributions.model import Model
from randviz.correctness.distributions.picture import draw_picture
from randviz.correctness.fit import Picture, Verdict

FALSE_ALARM_RATE = 1e-6

_MOST_FINDINGS = 3  # of each kind
_BLUNT = 0.02  # a check that would miss this error in the CDF is too weak
_COARSE_NOTE = "That is short of full precision, but no worse than a 24-bit uniform would give."
_NARROW_NOTE = "The law is so narrow beside the dtype's rounding that a grave error could hide."


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    findings: tuple[str, ...]
    detectable_error: float
    detectable_tail: float
    too_few: bool
    too_narrow: bool
    picture: Picture


def judge(model: Model, counts: Counts, rate: float = FALSE_ALARM_RATE) -> Judgement:
    threshold = math.log(rate / (examination.FAMILIES + len(independence.TESTS)))
    each = threshold - math.log(len(model.groups))
    exams = [Examination(model, counts, index, each) for index in range(len(model.groups))]

    forbidden = [sentence for exam in exams for sentence in exam.violations()][:_MOST_FINDINGS]
    forbidden += support.oddities(counts)
    fine = [exam.at(full_level(exam.group.cells.format)) for exam in exams]
    coarse = [
        e.at(COARSE) if found.rejected else found for e, found in zip(exams, fine, strict=True)
    ]
    misfits = _sentences(exams, coarse)
    # Elements that are unwritten, or that follow another element's parameters, look dependent too.
    explained = forbidden or (misfits and len(exams) > 1)
    strongest = (min(test(counts), default=Evidence(0, "")) for test in independence.TESTS)
    dependent = [e.sentence for e in strongest if e.log_p < threshold and not explained]

    narrow = any(group.band.slack > _BLUNT for group in model.groups)
    verdict: Verdict
    if findings := forbidden + dependent + misfits:
        verdict, outcomes = "fail", coarse
    elif findings := _sentences(exams, fine):
        verdict, outcomes, findings = "coarse", fine, [*findings, _COARSE_NOTE]
        findings += [_NARROW_NOTE] * narrow
    else:
        verdict, outcomes = "pass", fine

    # The worst group is drawn, or else the one with the most to show.
    shown, outcome = min(
        zip(exams, outcomes, strict=True), key=lambda pair: (pair[1].log_p, pair[1].band.mass.max())
    )
    picture = draw_picture(outcome.band, shown.histogram, shown.group.label)
    limits = [_detectable(exam.group.band, int(exam.histogram.sum()), each) for exam in exams]
    error, tail = map(max, zip(*limits, strict=True))
    # A law that is all but certain of one value, such as Bernoulli with a tiny p.
    unseen = all(e.group.cells.law.discrete and 0 < _uncommon(e.group.band) < tail for e in exams)
    weak = error > _BLUNT or unseen or narrow
    return Judgement(verdict, tuple(findings), error, tail, weak, narrow, picture)


def _sentences(exams: list[Examination], outcomes: list[Outcome]) -> list[str]:
    ranked = sorted(zip(exams, outcomes, strict=True), key=lambda pair: pair[1].log_p)
    found = [exam.labelled(e.sentence) for exam, outcome in ranked for e in outcome.rejected]
    return found[:_MOST_FINDINGS]


def _uncommon(band: Band) -> float:
    return float(band.mass[band.mass <= 0.5].sum())


def _detectable(band: Band, samples: int, threshold: float) -> tuple[float, float]:
    """What `cdf_distance` finds nine times in ten: an error in the CDF, and a missing tail."""
    exponent = math.log(2 * len(band.mass)) - threshold
    sigmas = -special.ndtri(math.exp(-exponent)) + special.ndtri(0.9)
    samples = max(samples, 1)
    noise = sigmas / (2 * math.sqrt(samples))
    error = noise + band.slack
    tail = exponent / samples + 2 * full_level(band.cells.format).step
    rung = 2**0.25  # a tail may end just past an edge
    return float(f"{min(error, 1):.2g}"), float(f"{min(tail * rung, 1):.2g}")
