"""The run file's schema. docs/run-format.md describes each field."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, PositiveInt, field_validator, model_validator

from randviz.correctness.fit import Fit
from randviz.plan.case import Case
from randviz.plan.plan import Plan
from randviz.results.traces import Trace
from randviz.stored import Stored

FORMAT_VERSION = 1

Status: TypeAlias = Literal["ok", "error", "out of memory", "too large", "timeout", "crashed"]
Positive: TypeAlias = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Gpu(Stored):
    device: str
    name: str
    memory_bytes: int
    l2_bytes: PositiveInt


class Machine(Stored):
    rank: int = 0
    node: str = ""  # the host's name, kept only where there are several ranks
    system: str
    cpu: str
    cores: int
    memory_bytes: int
    cache_bytes: dict[str, PositiveInt]  # the CPU's data caches: "L1", "L2", "L3"
    gpus: tuple[Gpu, ...] = ()  # those that the run used
    versions: dict[str, str]
    # By label: the versions in another interpreter.
    builds: dict[str, dict[str, str]] = Field(default_factory=dict)


class Ceiling(Stored):
    """The best rates of a plain fill, sum and copy over a buffer that no cache holds."""

    rank: int = 0
    device: str
    threads: PositiveInt
    write_gb_per_s: Positive
    read_gb_per_s: Positive
    copy_gb_per_s: Positive


class Outcome(Stored):
    case: Case
    rank: int = 0
    status: Status = "ok"
    cause: str = ""


class Point(Outcome):
    bytes_moved: PositiveInt
    traffic: Literal["write", "read", "copy"]
    calls: int = 0  # in each sample
    # Seconds per call, one for each round. Points of one workload share their rounds.
    latency_samples_s: tuple[Positive, ...] = ()
    host_samples_s: tuple[Positive, ...] = ()  # on a GPU only
    pace_s: Positive | None = None  # on a CPU: the time of a fixed probe during the same rounds
    flags: tuple[str, ...] = ()

    @property
    def contended(self) -> bool:
        """Its times are the scheduler's more than the function's, so they support no verdict."""
        return "contended" in self.flags

    @model_validator(mode="after")
    def _timed_if_ok(self) -> Self:
        if self.status == "ok" and not self.latency_samples_s:
            raise ValueError("a point that is ok needs samples")
        return self


class Check(Outcome):
    """The fit check of one implementation over a series; `case` is the series' last."""

    fit: Fit | None = None


class Stream(Outcome):
    """A hash of what a sampler gives for a fixed seed; None if the seed does not fix it."""

    digest: str | None = None


class Record(Stored):
    format: Literal["randviz-run"] = "randviz-run"
    version: int = FORMAT_VERSION
    created: str
    state: Literal["complete", "unfinished"]
    plan: Plan
    machines: tuple[Machine, ...] = ()
    ceilings: tuple[Ceiling, ...] = ()
    points: tuple[Point, ...] = ()
    checks: tuple[Check, ...] = ()
    streams: tuple[Stream, ...] = ()
    trace: Trace | None = None

    @field_validator("plan")
    @classmethod
    def _has_its_baseline(cls, plan: Plan) -> Plan:
        if plan.baseline not in plan.implementations:
            raise ValueError(f"its baseline {plan.baseline!r} is not among its implementations")
        return plan
