"""Shares the false-alarm rate among the tests, and turns what they reject into a verdict."""

import math
from itertools import chain

from scipy import special

from randviz.correctness.counting.counts import Counts
from randviz.correctness.distributions import group_tests, independence, support
from randviz.correctness.distributions.band import Band
from randviz.correctness.distributions.causes import plain_cause
from randviz.correctness.distributions.contradiction import contradiction
from randviz.correctness.distributions.group_tests import GroupTests, Rejections
from randviz.correctness.distributions.levels import COARSE, full_level
from randviz.correctness.distributions.model import Model
from randviz.correctness.distributions.picture import draw_picture
from randviz.correctness.fit import BLUNT, Judgement, Verdict

_NEVER = 2.0**-50  # a probability: even the largest check, of 2^40 samples, would not meet it
_MOST_FINDINGS = 3  # of each kind
_COARSE_NOTE = "That is short of full precision, but no worse than a 24-bit uniform would give."


def threshold_for(rate: float) -> float:
    """On the log p of each family of tests."""
    return math.log(rate / (group_tests.FAMILIES + len(independence.TESTS)))


def judge(model: Model, counts: Counts, rate: float, drawn: bool = True) -> Judgement:
    """`drawn` asks for the picture too."""
    threshold = threshold_for(rate)
    each = threshold - math.log(len(model.groups))
    groups = [GroupTests(model, counts, index, each) for index in range(len(model.groups))]
    outside = [sentence for tests in groups for sentence in tests.violations()]
    in_gaps = [list(tests.in_gaps()) for tests in groups]
    oddities = list(support.oddities(counts))
    forbidden = [*outside, *chain(*in_gaps)][:_MOST_FINDINGS] + oddities
    fine = [tests.at(full_level(tests.group.cells.format)) for tests in groups]
    coarse = [
        t.at(COARSE) if found.rejected else found for t, found in zip(groups, fine, strict=True)
    ]
    misfits = _sentences(groups, coarse)
    # Elements that are unwritten, or that follow another element's parameters, look dependent too.
    explained = forbidden or (misfits and len(groups) > 1)
    dependent = [] if explained else independence.dependences(counts, threshold)
    if not (outside or oddities or dependent):  # every other fault rests on the CDF
        failing = zip(groups, coarse, in_gaps, strict=True)
        _refuse_inaccurate(
            [(t, found.band) for t, found, gaps in failing if gaps or found.rejected]
        )

    verdict: Verdict
    if findings := forbidden + dependent + misfits:
        verdict, outcomes = "fail", coarse
    elif findings := _sentences(groups, fine):
        verdict, outcomes, findings = "coarse", fine, [*findings, _COARSE_NOTE]
    else:
        verdict, outcomes = "pass", fine
    # The worst group is drawn, or else the one with the most to show.
    shown, outcome = min(
        zip(groups, outcomes, strict=True),
        key=lambda pair: (pair[1].log_p, pair[1].band.mass.max()),
    )
    if findings and (
        cause := plain_cause(outcome.band, shown.histogram, shown.kept, bool(forbidden))
    ):
        findings.insert(0, shown.labelled(cause))
    samples = int(counts.totals.sum())
    if not drawn:
        return Judgement(verdict, tuple(findings), samples=samples)

    limits = [_detectable(t.group.band, int(t.histogram.sum()), each) for t in groups]
    error, tail = map(max, zip(*limits, strict=True))
    # A law that is all but certain of one value, such as Bernoulli with a tiny p.
    unseen = all(
        t.group.cells.law.discrete and _NEVER < _uncommon(t.group.band) < tail for t in groups
    )
    narrow = any(group.band.slack > BLUNT for group in model.groups)
    weak = error > BLUNT or unseen or narrow
    caption = f"Drawn where {shown.group.label}." * bool(shown.group.label)
    return Judgement(
        "inconclusive" if weak and verdict != "fail" else verdict,
        tuple(findings),
        samples=samples,
        detectable_error=error,
        detectable_tail=tail,
        too_few=weak,
        too_narrow=narrow,
        picture=draw_picture(outcome.band, shown.histogram, shown.kept, caption),
    )


def _refuse_inaccurate(failing: list[tuple[GroupTests, Band]]) -> None:
    """One group that fails against a sound law is enough to let the failure stand."""
    error = None
    for tests, band in failing:
        if not (error := contradiction(band, tests.histogram, int(tests.histogram.sum()))):
            return
    if error:
        raise error


def _sentences(groups: list[GroupTests], outcomes: list[Rejections]) -> list[str]:
    ranked = sorted(zip(groups, outcomes, strict=True), key=lambda pair: pair[1].log_p)
    found = [tests.labelled(e.sentence) for tests, outcome in ranked for e in outcome.rejected]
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
