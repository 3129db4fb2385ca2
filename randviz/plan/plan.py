"""A validated list of cases with the settings that they run under. It is saved in the run file."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from randviz.plan.case import Case
from randviz.sources.source import Source

Cache: TypeAlias = Literal["cold", "warm"]
Metric: TypeAlias = Literal["latency", "wall"]

MAX_POINTS = 50_000


@dataclass(frozen=True)
class Plan:
    cases: tuple[Case, ...]
    implementations: dict[str, str]  # label to description, in the user's order
    baseline: str
    fit: bool
    samples: int | None  # for each fit check; None is the device's default
    cache: Cache
    metric: Metric  # what speedups and gates compare
    budget_s: float | None  # sampling time for each point; None is the device's default
    timeout_s: float
    study: str | None
    skipped: tuple[str, ...]  # what was left out, and why
    command: str  # repeats the selection
    elsewhere: tuple[str, ...] = ()  # the labels that run outside the main worker

    def one_of_each_series(self) -> list[Case]:
        """For each implementation, so there are as many as there are fit checks."""
        return list({(case.series, case.impl): case for case in self.cases}.values())


@dataclass(frozen=True)
class Job:
    """A plan with the code that it names, which is never saved."""

    plan: Plan
    sources: dict[str, Source]
