"""The one result type. Every table, figure and report is a function of a Run."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from randviz.correctness.fit import Fits
from randviz.errors import one_of, unknown
from randviz.plan.plan import Metric, Plan
from randviz.results import frames
from randviz.results.files import PathLike, read_record, write_text
from randviz.results.profiles import Calls
from randviz.results.record import Check, Record
from randviz.results.shown import Shown
from randviz.results.traces import Trace


class Run(Shown):
    def __init__(self, record: Record) -> None:
        self.record = record

    @property
    def plan(self) -> Plan:
        return self.record.plan

    @property
    def complete(self) -> bool:
        return self.record.state == "complete"

    @cached_property
    def planned_checks(self) -> list[Check]:
        return self.record.planned_checks()

    @property
    def checks(self) -> Fits:
        """The whole Fit for each row of `fits`."""
        return Fits(check.fit for check in self.planned_checks)

    @property
    def trace(self) -> Trace | None:
        return self.record.trace

    @cached_property
    def calls(self) -> pd.DataFrame:
        """For a profile, one row for each kind of call from each line, the costliest first."""
        seen = self.record.profile
        rows = [dict(c, share=c.time_s / seen.wall_s) for c in seen.calls] if seen else []
        return pd.DataFrame(rows, columns=[*Calls.model_fields, "share"])

    @cached_property
    def timings(self) -> pd.DataFrame:
        """One row for each point, failed ones included."""
        return frames.timings_frame(self.record)

    @cached_property
    def fits(self) -> pd.DataFrame:
        """One row for each fit check."""
        return frames.fits_frame(self.planned_checks)

    @cached_property
    def streams(self) -> pd.DataFrame:
        """Whether each sampler gives the baseline's numbers for a fixed seed."""
        return frames.streams_frame(self.record)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """One row for each rank of a torchrun job; a slow one is marked."""
        return frames.ranks_frame(self.record, self.timings)

    def speedups(self, baseline: str | None = None, metric: str | None = None) -> pd.DataFrame:
        """Each implementation against the baseline; above 1 is faster.

        `fit` is the verdict on its output: a speedup counts only beside `pass` or `coarse`.
        `metric` is "latency" (device time on a GPU) or "wall". Both default to the plan's.
        """
        baseline = self.plan.baseline if baseline is None else baseline
        if baseline not in self.plan.implementations:
            raise unknown("baseline", baseline, self.plan.implementations)
        chosen = one_of("metric", metric or self.plan.metric, Metric)
        return frames.speedups_frame(self.record, self.planned_checks, baseline, chosen)

    def to_json(self) -> str:
        return self.record.model_dump_json()

    def save(self, path: PathLike, overwrite: bool = False) -> Path:
        return write_text(path, self.to_json(), overwrite)

    def __repr__(self) -> str:
        points, checks = len(self.record.points), len(self.record.checks)
        return f"<Run: {points} points, {checks} fit checks, {self.record.state}>"


def load(path: PathLike) -> Run:
    """Opens a run file. It is plain JSON: loading one never runs code."""
    return Run(read_record(path))
