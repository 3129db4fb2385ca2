"""Two runs side by side: what got faster or slower, and what else changed between them."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from randviz.errors import InputError, one_of
from randviz.plan.plan import Metric
from randviz.results import frames
from randviz.results.differences import differences
from randviz.results.files import PathLike
from randviz.results.record import Outcome, Point
from randviz.results.run import Run, load
from randviz.results.shown import Shown
from randviz.timing.intervals import median_estimate
from randviz.timing.speedup import noise_of, unpaired_speedup, verdict

OutcomeT = TypeVar("OutcomeT", bound=Outcome)
_ORACLES = {"like", "reference"}  # baselines that a run gains by itself


class Comparison(Shown):
    """Points are matched by label. Two runs of one implementation each match whatever its label."""

    def __init__(self, before: Run, after: Run, metric: Metric) -> None:
        self.before, self.after, self.metric = before, after, metric
        labels = [{*run.plan.implementations} for run in (before, after)]
        others = [own - (_ORACLES & labels[0] & labels[1]) for own in labels]
        # The labels that need not match: one from each run, or none.
        self._interchangeable = {*others[0], *others[1]} if {*map(len, others)} == {1} else set()
        self._points = list(self._pairs(before.record.points, after.record.points))
        if not self._points:
            raise InputError(
                "the two runs have no point in common; they need the same operation, "
                "implementation, device, dtype, size, threads and parameters. The first has "
                f"{_example(before)}, and the second {_example(after)}"
            )

    @cached_property
    def speedups(self) -> pd.DataFrame:
        """One row for each point that both runs timed; above 1 means that `after` is faster."""
        rows, fit_of = [], frames.fit_verdicts(self.after.planned_checks)
        for old, new in self._points:
            if old.status == new.status == "ok":
                times = [median_estimate(frames.samples_of(p, self.metric)) for p in (old, new)]
                noise, drift = noise_of(new.case.device, self.metric), self._drift(old, new)
                speedup = unpaired_speedup(times[0], times[1], drift)
                speedup = frames.unless_void(speedup, old, new)
                said = verdict(speedup, 0, (1 + noise.same) * (1 + noise.drift) - 1)
                bound = frames.host_bound(old) or frames.host_bound(new)
                values = [time.value for time in times]
                judged = said, fit_of(new), bound
                rows.append((*frames.point_key(new), *speedup, *judged, *values, drift))
        columns = [*frames.POINT_KEYS, *frames.SPEEDUP_COLUMNS, "before_s", "after_s", "drift"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def fits(self) -> pd.DataFrame:
        """Each verdict before and after."""
        rows = []
        for pair in self._pairs(self.before.planned_checks, self.after.planned_checks):
            old, new = (check.fit.verdict for check in pair)
            rows.append((*frames.series_key(pair[1]), old, new, old != new))
        return pd.DataFrame(rows, columns=[*frames.SERIES_KEYS, "before", "after", "changed"])

    @cached_property
    def streams(self) -> pd.DataFrame:
        """Whether a fixed seed still gives the same numbers: same, changed or unseeded."""
        rows = [
            (*frames.series_key(new), frames.stream_change(old.digest, new.digest))
            for old, new in self._pairs(self.before.record.streams, self.after.record.streams)
            if old.status == new.status == "ok" and self._same_inputs(old, new)
        ]
        return pd.DataFrame(rows, columns=[*frames.SERIES_KEYS, "stream"])

    @cached_property
    def lost(self) -> list[str]:
        """The points that `before` timed and `after` did not, each with the reason."""
        now = {self._key(point): point for point in self.after.record.points}
        return [
            f"{old.case.title}: {f'{new.status}: {new.cause}' if new else 'not in the later run'}"
            for old in self.before.record.points
            for new in [now.get(self._key(old))]
            if old.status == "ok" and (new is None or new.status != "ok")
        ]

    @cached_property
    def added(self) -> list[str]:
        """The points of `after` that had no timed counterpart in `before`, so are not compared."""
        timed = {self._key(point) for point in self.before.record.points if point.status == "ok"}
        return [new.case.title for new in self.after.record.points if self._key(new) not in timed]

    @cached_property
    def lost_checks(self) -> list[str]:
        """What `before` checked and `after` does not."""
        now = {self._key(check) for check in self.after.planned_checks}
        return [old.fit.title for old in self.before.record.checks if self._key(old) not in now]

    @property
    def renamed(self) -> tuple[str, str] | None:
        """The two labels, where single implementations with different ones were matched."""
        labels = ((old.case.impl, new.case.impl) for old, new in self._points)
        return next(((old, new) for old, new in labels if old != new), None)

    @property
    def is_reversed(self) -> bool:
        """Whether `before` was measured later than `after`."""
        return measured_at(self.before.record.created) > measured_at(self.after.record.created)

    @cached_property
    def differences(self) -> list[str]:
        """How the hardware, the versions and the settings differ."""
        return differences(self.before.record, self.after.record)

    def _same_inputs(self, old: Outcome, new: Outcome) -> bool:
        """A stream is taken at fixed sizes, unless the operation makes its own inputs."""
        has_inputs = "*inputs" in self.after.plan.operations[new.case.op].signature
        return not has_inputs or old.case.shape == new.case.shape

    def _key(self, outcome: Outcome) -> tuple[Any, ...]:
        case = outcome.case
        where = case.workload if isinstance(outcome, Point) else case.series
        return outcome.rank, where, None if case.impl in self._interchangeable else case.impl

    def _pairs(
        self, before: Iterable[OutcomeT], after: Iterable[OutcomeT]
    ) -> Iterator[tuple[OutcomeT, OutcomeT]]:
        earlier = {self._key(outcome): outcome for outcome in before}
        return ((earlier[self._key(new)], new) for new in after if self._key(new) in earlier)

    def _drift(self, old: Point, new: Point) -> float:
        """The device's usual drift, plus what the machine itself was seen to change by."""
        moved = frames.machine_change(old, new) if self._same_hardware else 1
        return (1 + noise_of(new.case.device, self.metric).drift) * moved - 1

    @cached_property
    def _same_hardware(self) -> bool:
        old, new = ([(m.cpu, m.gpus) for m in r.record.machines] for r in (self.before, self.after))
        return old == new

    def __repr__(self) -> str:
        counts = self.speedups.verdict.value_counts().items()
        return f"<Comparison: {', '.join(f'{count} {said}' for said, count in counts)}>"


def measured_at(created: str) -> datetime:
    """A record's time. One that cannot be read counts as the earliest."""
    try:
        return datetime.fromisoformat(created).astimezone()
    except (ValueError, OverflowError):
        return datetime.min.replace(tzinfo=UTC)


def _example(run: Run) -> str:
    return repr(run.record.points[0].case.title) if run.record.points else "no points"


def compare(before: Run | PathLike, after: Run | PathLike, metric: str | None = None) -> Comparison:
    """Compares two runs, or two run files. `metric` is "latency" or "wall"."""
    old, new = (run if isinstance(run, Run) else load(run) for run in (before, after))
    return Comparison(old, new, one_of("metric", metric or new.plan.metric, Metric))
