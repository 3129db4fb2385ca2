"""One function at many commits: the runs that timed them, and what they show."""

from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field

from randviz.results import frames
from randviz.results.changes import Change, Trend, changes_of
from randviz.results.files import PathLike, naming_damage, parse_json, read_bytes, write_text
from randviz.results.migrations import migrated
from randviz.results.record import FORMAT_VERSION, Record
from randviz.results.run import Run
from randviz.sources.git import Commit
from randviz.stored import Stored


class HistoryRecord(Stored):
    format: Literal["randviz-history"] = "randviz-history"
    version: int = FORMAT_VERSION
    state: Literal["complete", "unfinished"]
    function: str  # as in "f in k.py"
    command: str
    commits: dict[str, Commit]  # by label, oldest first
    # Each after the first also times the first and the latest revision that had run before it.
    # The last ones time the steps that matter again.
    runs: tuple[Record, ...] = Field(min_length=1)


class History:
    def __init__(self, record: HistoryRecord) -> None:
        self.record = record

    @property
    def complete(self) -> bool:
        return self.record.state == "complete"

    @property
    def runs(self) -> list[Run]:
        return [Run(record) for record in self.record.runs]

    @cached_property
    def trend(self) -> Trend:
        return Trend(self.record.runs)

    @cached_property
    def found(self) -> list[Change]:
        return changes_of(self.trend, list(self.record.commits))

    @cached_property
    def changes(self) -> pd.DataFrame:
        """One row for each change of the speed, the fit verdict or the seeded output, in order."""
        rows = [
            (commit.id, commit.subject, change.kind, change.case.title, change.words)
            for change in self.found
            for commit in [self.record.commits[change.label]]
        ]
        return pd.DataFrame(rows, columns=["commit", "subject", "kind", "case", "change"])

    @cached_property
    def timings(self) -> pd.DataFrame:
        """A row for each point. `speedup` is over the first revision, `step` over the previous."""
        rows = [
            (
                *(commit.id, commit.date, commit.subject, *frames.point_key(one.point)),
                *(one.time.value, *one.overall.speedup, one.overall.verdict),
                *(one.step.speedup.value, one.step.verdict, self.trend.verdict_on(one.point)),
                *(one.point.status, one.point.cause),
            )
            for label, commit in self.record.commits.items()
            for by_label in self.trend.workloads.values()
            if (one := by_label.get(label))
        ]
        names = ["commit", "date", "subject", *frames.POINT_KEYS, "time_s", "speedup", "low"]
        names += ["high", "verdict", "step", "step_verdict", "fit", "status", "cause"]
        return pd.DataFrame(rows, columns=names).drop(columns=["impl", "rank"])

    def save(self, path: PathLike, overwrite: bool = False) -> Path:
        return write_text(path, self.record.model_dump_json(), overwrite)

    def report(self, path: PathLike, overwrite: bool = False) -> Path:
        """Writes the one-file HTML report."""
        from randviz.views.history_page import report_html

        return write_text(path, report_html(self), overwrite)

    def to_markdown(self) -> str:
        from randviz.views.history_page import to_markdown

        return to_markdown(self)

    def to_csv(self) -> str:
        from randviz.views.csv import inert_csv

        return inert_csv(self.timings)

    def _repr_html_(self) -> str:
        from randviz.views.history_page import page_html

        return page_html(self)

    def __str__(self) -> str:
        from randviz.views.history_page import to_text

        return to_text(self)

    def __repr__(self) -> str:
        revisions, changes = len(self.record.commits), len({c.label for c in self.found})
        return f"<History: {revisions} revisions, {changes} with a change, {self.record.state}>"


def load_history(path: PathLike) -> History:
    """Opens a history's file. It is plain JSON: loading one never runs code."""
    data = parse_json(read_bytes(path), str(path), "history")
    with naming_damage(str(path)):
        runs = [migrated(run) for run in data["runs"]]
        return History(HistoryRecord.model_validate(data | {"runs": runs}))
