"""What the caller may ask of a worker. Both ends are checked against `Service` by mypy.

Arguments and answers are pickled, and none of them needs torch to be read.
"""

from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

from randviz.plan.case import Case
from randviz.sources.operations import OperationSource
from randviz.sources.source import Source
from randviz.timing.sample import Footprint, Rates, Sample

Status: TypeAlias = Literal["ok", "error", "out of memory", "too large", "timeout", "crashed"]
FitJson: TypeAlias = str


@dataclass(frozen=True)
class Assignment:
    sources: dict[str, Source]  # by label
    operations: dict[str, OperationSource]  # by name
    cold: bool
    gpu: int  # the index of the device that a plain "cuda" means


@dataclass(frozen=True)
class Prepared:
    calls: int  # how many would make a good sample
    footprint: Footprint


@dataclass(frozen=True)
class GpuFacts:
    device: str
    name: str
    uuid: str
    memory_bytes: int
    l2_bytes: int


@dataclass(frozen=True)
class Trouble:
    """Sent in place of an answer."""

    status: Status
    cause: str
    fatal: bool  # the worker is of no more use


class Service(Protocol):
    def versions(self) -> dict[str, str]: ...

    def stale(self) -> bool:
        """Whether any code that the worker has loaded has been edited since."""

    def begin(self, assignment: Assignment) -> None: ...

    def end(self) -> None: ...

    def load(self, case: Case) -> None: ...

    def gpu(self, case: Case) -> GpuFacts: ...

    def prepare(self, case: Case, free_host_bytes: int) -> Prepared:
        """Allocates, compiles and warms up."""

    def core(self) -> int | None:
        """The one that the worker is on, where the system tells."""

    def sample(self, impl: str, count: int, core: int | None = None) -> Sample:
        """Of the case that was last prepared for this label, on this core if one is given."""

    def ceilings(self, case: Case) -> Rates: ...

    def stream(self, case: Case) -> str | None: ...

    def check(self, timed: list[Case], samples: int | None) -> FitJson:
        """The deep check of one implementation's series."""

    def verify(self, case: Case) -> FitJson:
        """Adds one timed case to the last check, and gives that check as it now stands."""

    def apply(self, case: Case, exchange: str) -> None:
        """Runs the function on tensors from another interpreter's check, through this file."""
