"""Finds the revisions at which the speed, the fit verdict or the seeded output changed."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

from randviz.plan.case import Case
from randviz.results import frames
from randviz.results.record import Check, Point, Record, Stream
from randviz.timing.intervals import UNKNOWN, Estimate, median_estimate

_DECIDED = ("faster", "slower")
_LARGE_STEP = 1.1  # well past what two processes with the same code differ by


class Against(NamedTuple):
    """A point beside another revision's, in the same rounds."""

    speedup: Estimate = UNKNOWN
    verdict: str = ""


@dataclass(frozen=True)
class Timed:
    point: Point
    time: Estimate
    overall: Against  # over the first revision that ran
    step: Against  # over the latest one before it that ran
    previous: str = ""  # the label of that one


@dataclass(frozen=True)
class Change:
    label: str
    since: str  # the last revision that is known to be as before
    kind: Literal["speed", "fit", "output"]
    case: Case  # without an implementation
    words: str
    speedup: float = math.nan
    gradual: bool = False  # no one step explains it
    verdict: str = ""  # of a fit check, afterwards


class Trend:
    """Each revision's results, from the first run that has them.

    A step that was timed again counts as it was the second time, unless that settles nothing.
    """

    def __init__(self, runs: Sequence[Record]) -> None:
        self.workloads: dict[object, dict[str, Timed]] = defaultdict(dict)  # then by label
        self.checks: dict[str, dict[str, Check]] = defaultdict(dict)  # by series, then label
        self.streams: dict[str, dict[str, Stream]] = defaultdict(dict)
        for run in runs:
            earlier: dict[object, list[Point]] = defaultdict(list)
            for point in run.points:
                before = earlier[point.case.workload]
                by_label, timed = self.workloads[point.case.workload], _timed(run, point, before)
                known = by_label.setdefault(point.case.impl, timed)
                if _replaces(timed, known):
                    by_label[point.case.impl] = timed
                before += [point] * (point.status == "ok")
            for check in run.planned_checks():
                self.checks[check.case.series].setdefault(check.case.impl, check)
            for stream in run.streams:
                self.streams[stream.case.series].setdefault(stream.case.impl, stream)
        points = [one.point for timed in self.workloads.values() for one in timed.values()]
        self.working = {point.case.impl for point in points if point.status == "ok"}
        self.broken = {p.case.impl: p.cause for p in points if p.case.impl not in self.working}

    def verdict_on(self, point: Point) -> str:
        """Empty if checks were off."""
        check = self.checks.get(point.case.series, {}).get(point.case.impl)
        return check.fit.verdict if check else ""


def _timed(run: Record, point: Point, earlier: list[Point]) -> Timed:
    time = median_estimate(frames.samples_of(point, run.plan.metric))
    if point.status != "ok":
        return Timed(point, time, Against(), Against())
    if not earlier:
        return Timed(point, time, Against(Estimate(1, 1, 1)), Against())
    overall, step = (
        Against(*frames.speedup_of(run.plan, base, point, run.plan.metric))
        for base in (earlier[0], earlier[-1])
    )
    return Timed(point, time, overall, step, earlier[-1].case.impl)


def _replaces(again: Timed, known: Timed) -> bool:
    """Whether `again` times the same step, and is not too noisy to speak against `known`."""
    if not again.previous or again.previous != known.previous:
        return False
    if known.step.verdict not in _DECIDED or again.step.verdict in (*_DECIDED, "same"):
        return True
    first, second = known.step.speedup, again.step.speedup
    return first.value < second.low or first.value > second.high


def changes_of(trend: Trend, labels: list[str]) -> list[Change]:
    found = [c for timed in trend.workloads.values() for c in _speed_changes([*timed.values()])]
    for checks in trend.checks.values():
        known = [c for c in checks.values() if c.fit.verdict != "unchecked"]
        for old, new in pairwise(c for c in known if c.case.impl in trend.working):
            if (verdict := new.fit.verdict) != old.fit.verdict:
                words = f"{old.fit.verdict} became {verdict}"
                words += f": {new.fit.summary.rstrip('.')}" * (verdict != "pass")
                found.append(replace(_change("fit", old.case, new.case, words), verdict=verdict))
    for streams in trend.streams.values():
        for before, after in pairwise(s for s in streams.values() if s.status == "ok"):
            if frames.stream_change(before.digest, after.digest) == "changed":
                words = "the same seed gives other numbers"
                if None in (before.digest, after.digest):
                    words = f"the seed {'now' if after.digest else 'no longer'} fixes the numbers"
                found.append(_change("output", before.case, after.case, words))
    return sorted(found, key=lambda change: labels.index(change.label))


def worth_timing_again(trend: Trend, labels: list[str]) -> list[str]:
    """Among hundreds of steps a few look clear by chance, and noise can blur a large one."""
    found = {change.label for change in changes_of(trend, labels) if change.kind == "speed"}
    for timed in trend.workloads.values():
        found |= {label for label, one in timed.items() if _looks_large(one.step.speedup)}
    return [label for label in labels if label in found]


def _looks_large(step: Estimate) -> bool:
    faster = step.low > 1 and step.value > _LARGE_STEP
    return faster or (step.high < 1 and step.value < 1 / _LARGE_STEP)


def _change(kind: Literal["speed", "fit", "output"], old: Case, new: Case, words: str) -> Change:
    return Change(new.impl, old.impl, kind, replace(new, impl=""), words)


def _speed_changes(revisions: list[Timed]) -> Iterator[Change]:
    """Each clear step. Before the first, also a clear difference from the first revision."""
    timed = [one for one in revisions if one.point.status == "ok"]
    stepped = False
    for index, (old, new) in enumerate(pairwise(timed), 1):
        if new.step.verdict in _DECIDED:
            stepped = True
            yield _speed_change(old, new, new.step)
        elif not stepped and _lasts(timed[index : index + 2]):
            stepped = True
            yield _likeliest(timed[: index + 1])


def _lasts(two: list[Timed]) -> bool:
    verdicts = {one.overall.verdict for one in two}
    return len(verdicts) == 1 and verdicts <= {*_DECIDED}


def _likeliest(timed: list[Timed]) -> Change:
    """The last differs from the first. One step that makes up most of that takes the blame."""
    whole = math.log(timed[-1].overall.speedup.value)
    shares = [math.log(one.step.speedup.value) / whole for one in timed[1:]]
    if max(shares) > 2 / 3:
        index = shares.index(max(shares))
        return _speed_change(timed[index], timed[index + 1], timed[index + 1].step)
    return replace(_speed_change(timed[0], timed[-1], timed[-1].overall), gradual=True)


def _speed_change(old: Timed, new: Timed, against: Against) -> Change:
    speedup = against.speedup.value
    words = f"{speedup:.2f}× faster" if speedup > 1 else f"{1 / speedup:.2f}× slower"
    return replace(_change("speed", old.point.case, new.point.case, words), speedup=speedup)
