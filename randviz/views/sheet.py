"""A Run or a Comparison, sorted into the groups that get one set of curves and one table each."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from randviz.operations.parameters import show_params
from randviz.plan.case import Case
from randviz.plan.plan import Metric
from randviz.plan.sizes import Shape
from randviz.results import frames
from randviz.results.comparison import Comparison
from randviz.results.record import VOIDING_FLAGS, Check, Point
from randviz.results.run import Run
from randviz.timing.intervals import Estimate, median_estimate
from randviz.views import units
from randviz.views.colours import colours_of

Result: TypeAlias = Run | Comparison
DOUBTS = {"fail": "wrong", "unchecked": "unchecked", "inconclusive": "unproven"}  # by verdict


@dataclass(frozen=True, eq=False)
class Reading:
    index: int | None  # among the run's points; if overlaid, that of its twin in the run on show
    point: Point
    timing: Any  # its row of `Run.timings`
    time: Estimate  # in the result's metric
    against: Any = None  # its row of the speedups, if it has one
    fit: str = ""  # the verdict on its output; empty if checks were off
    ceiling_contended: bool = False  # so the ceiling is probably too low

    @property
    def case(self) -> Case:
        return self.point.case

    @property
    def doubt(self) -> str:
        """Why its speedup is no win, if its check says so."""
        return DOUBTS.get(self.fit, "")

    @property
    def voided_by(self) -> str:
        """The flag that keeps its time from supporting a verdict, if there is one."""
        return next((flag for flag in self.point.flags if flag in VOIDING_FLAGS), "")

    @property
    def speedup(self) -> Estimate:
        return Estimate(self.against.speedup, self.against.low, self.against.high)

    @property
    def counts(self) -> bool:
        """Whether its speedup has an interval. One without, as when contended, is in no mean."""
        return bool(self.against) and math.isfinite(self.against.high)

    @property
    def of_ceiling(self) -> float:
        return math.nan if self.ceiling_contended else float(self.timing.of_ceiling)


@dataclass
class Group:
    """One operation, device, dtype and variant."""

    case: Case  # any one of its cases
    shapes: dict[Shape, int] = field(default_factory=dict)  # all that are planned, and their sizes
    threads: set[int] = field(default_factory=set)
    readings: list[Reading] = field(default_factory=list)
    overlays: dict[str, list[Reading]] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)

    @property
    def title(self) -> str:
        case = self.case
        return " · ".join(filter(None, [case.op, case.variant, case.dtype, case.device]))

    @property
    def timed(self) -> list[Reading]:
        return [reading for reading in self.readings if reading.point.status == "ok"]


class Sheet:
    """`overlays` are the runs to draw behind the result, by name. By default that is `before`."""

    def __init__(self, result: Result, overlays: Mapping[str, Run] | None = None) -> None:
        self.overlays = dict(overlays or {})
        self.comparison = result if isinstance(result, Comparison) else None
        if isinstance(result, Comparison):
            self.run, self.metric, self.baseline = result.after, result.metric, "before"
            others = {name: run for name, run in self.overlays.items() if run is not result.before}
            if overlays is None or others != self.overlays:
                self.overlays = {"before": result.before, **others}
            speedups = result.speedups
        else:
            self.run, self.metric, self.baseline = result, result.plan.metric, result.plan.baseline
            speedups = result.speedups()
        self.record, self.plan = self.run.record, self.run.plan
        runs = [self.run, *self.overlays.values()]
        labels = [label for run in runs for label in run.plan.implementations]
        outcomes = [o for run in runs for o in (*run.record.points, *run.record.checks)]
        self.colours = colours_of([*labels, *(outcome.case.impl for outcome in outcomes)])
        keys = len(frames.POINT_KEYS)
        against = {row[:keys]: row for row in speedups.itertuples(index=False)}
        self.readings = _readings(self.run, self.metric, against)
        self.groups = list(self._groups())

    @property
    def title(self) -> str:
        if self.record.profile:
            return f"Profile of {self.record.profile.program}"
        if self.plan.study:
            return f"The {self.plan.study} study"
        ops = list(dict.fromkeys(case.op for case in self.plan.cases))
        return ", ".join(ops) if len(ops) <= 4 else f"{len(ops)} operations"

    @property
    def time_name(self) -> str:
        return "Wall time" if self.metric == "wall" else "Latency"

    def variant(self, case: Case) -> str:
        """Beside std=0.02, the case that keeps the defaults is called std=1."""
        if case.variant:
            return case.variant
        cases = (group.case for group in self.groups)
        others = [c.params for c in cases if (c.op, c.dtype) == (case.op, case.dtype)]
        varied = {k: v for k, v in case.params.items() if any(p.get(k) != v for p in others)}
        return show_params(varied)

    def place(self, case: Case, sized: bool = True) -> str:
        """Where a point lies, in the words that tell it from this result's other points."""
        cases = [group.case for group in self.groups]
        words = [
            self.variant(case) if name == "variant" else getattr(case, name)
            for name in ("op", "variant", "dtype", "device")
            if any(getattr(other, name) != getattr(case, name) for other in cases)
        ]
        series = " ".join(filter(None, words))
        if not sized:
            return series or f"{case.op} {case.dtype}"
        several = not case.on_gpu and any(len(group.threads) > 1 for group in self.groups)
        threads = f" on {units.counted(case.threads, 'thread')}" * several
        return f"{series}{', ' * bool(series)}size {units.size(case.shape)}{threads}"

    def _groups(self) -> Iterator[Group]:
        groups: dict[object, Group] = {}
        for case in (*self.plan.cases, *(reading.case for reading in self.readings)):
            group = groups.get(case.series) or groups.setdefault(case.series, Group(case))
            group.shapes[case.shape] = case.size
            group.threads.add(case.threads)
        for reading in self.readings:
            groups[reading.case.series].readings.append(reading)
        for check in self.run.planned_checks:
            groups.setdefault(check.case.series, Group(check.case)).checks.append(check)
        twins = {frames.point_key(reading.point): reading.index for reading in self.readings}
        for name, run in self.overlays.items():
            for reading in _readings(run, self.metric, {}):
                if reading.point.status == "ok" and reading.case.series in groups:
                    group = groups[reading.case.series]
                    twin = twins.get(frames.point_key(reading.point))
                    group.overlays.setdefault(name, []).append(replace(reading, index=twin))
                    group.shapes[reading.case.shape] = reading.case.size
        return (
            group
            for group in groups.values()
            if group.readings or any(c.fit.samples for c in group.checks)
        )


def _readings(run: Run, metric: Metric, against: Mapping[Any, Any]) -> list[Reading]:
    """In order of threads, size and implementation, whatever order they were measured in."""
    order = defaultdict(int, {label: i for i, label in enumerate(run.plan.implementations)})
    rows, fit_of = run.timings.itertuples(index=False), frames.fit_verdicts(run.planned_checks)
    contended = frames.contended_ceilings(run.record)
    readings = [
        Reading(
            index,
            point,
            row,
            time,
            against.get(frames.point_key(point)),
            fit_of(point) * run.plan.fit,
            (point.rank, point.case.device, point.case.threads) in contended,
        )
        for index, (point, row) in enumerate(zip(run.record.points, rows, strict=True))
        for time in [median_estimate(frames.samples_of(point, metric))]
    ]
    return sorted(
        readings,
        key=lambda r: (r.point.rank, r.case.threads, r.case.size, r.case.shape, order[r.case.impl]),
    )
