"""A validated list of cases with the settings that they run under. It is saved in the run file."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from randviz.operations.catalogue import is_builtin
from randviz.operations.operation import Operation, Oracle
from randviz.plan.case import Case
from randviz.sources.operations import OperationSource
from randviz.sources.source import Source
from randviz.sources.versions import CodeVersion

Cache: TypeAlias = Literal["cold", "warm"]
Metric: TypeAlias = Literal["latency", "wall"]

MAX_POINTS = 50_000
HAS_NO_DTYPE = " has no dtype "  # run files hold `skipped` as text, so reports find these by it


@dataclass(frozen=True)
class Description:
    """What a run file says of an operation, so that it opens without the operation's code."""

    summary: str
    signature: str  # of an implementation
    oracle: Oracle
    defaults: dict[str, str]
    builtin: bool

    @staticmethod
    def of(operation: Operation) -> "Description":
        facts = operation.summary, operation.signature, operation.oracle
        return Description(*facts, operation.show_defaults(), is_builtin(operation))


@dataclass(frozen=True)
class Plan:
    cases: tuple[Case, ...]
    operations: dict[str, Description]  # by name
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
    sources: dict[str, Source]  # by label
    operations: dict[str, OperationSource]  # by name
    survives_broken: bool = False  # a source that does not load fails its points, and not the sweep

    @property
    def runs_users_code(self) -> bool:
        parts: list[Source | OperationSource] = [*self.sources.values(), *self.operations.values()]
        return any(part.users_code for part in parts)

    def code_versions(self) -> dict[str, CodeVersion]:
        """By label, and under "operation NAME" for an operation of the user's."""
        found = {label: source.version() for label, source in self.sources.items()}
        found |= {f"operation {name}": one.version() for name, one in self.operations.items()}
        return {name: version for name, version in found.items() if version}
