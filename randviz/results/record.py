"""The run file's schema. docs/run-format.md describes each field."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from randviz.correctness.fit import Fit
from randviz.plan.case import Case
from randviz.plan.plan import Plan
from randviz.results.profiles import Profile
from randviz.results.traces import Trace
from randviz.sources.versions import CodeVersion
from randviz.stored import Stored
from randviz.timing.sample import Traffic
from randviz.worker.protocol import Status

FORMAT_VERSION = 2

# Times with these flags say nothing of the function, so they support no verdict.
VOIDING_FLAGS = ("contended", "impossible", "mismatched")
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
    """The best rates of writing, reading and copying a buffer that no cache holds."""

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
    bytes_moved: NonNegativeInt = 0  # 0 if the function never ran
    cold_bytes: NonNegativeInt = 0  # those of the operands, which a cold cache does not hold
    extra_bytes: NonNegativeInt | None = None  # held beyond operands and results; None if unknown
    traffic: Traffic = "write"
    calls: int = 0  # in each sample
    # Seconds per call, one for each round. Points of one workload share their rounds.
    latency_samples_s: tuple[Positive, ...] = ()
    host_samples_s: tuple[Positive, ...] = ()  # on a GPU only
    pace_s: Positive | None = None  # on a CPU: the time of a fixed probe during the same rounds
    same_core: bool = False  # it took turns on one core with its rivals in other processes
    flags: tuple[str, ...] = ()

    @property
    def contended(self) -> bool:
        """Its times are the scheduler's more than the function's."""
        return "contended" in self.flags

    @property
    def void(self) -> bool:
        return any(flag in VOIDING_FLAGS for flag in self.flags)

    @model_validator(mode="after")
    def _timed_if_ok(self) -> Self:
        if self.status == "ok" and not self.latency_samples_s:
            raise ValueError("a point that is ok needs samples")
        return self


class Check(Outcome):
    """The fit check of one implementation over a series; `case` is the series' last."""

    fit: Fit

    @staticmethod
    def not_run(case: Case, rank: int, why: str, **outcome: Any) -> "Check":
        where = {key: getattr(case, key) for key in ("op", "impl", "device", "dtype", "params")}
        fit = Fit(**where, samples=0, verdict="unchecked", findings=(why,))
        return Check(case=case, rank=rank, fit=fit, **outcome)


class Stream(Outcome):
    """A hash of what a sampler gives for a fixed seed; None if the seed does not fix it."""

    digest: str | None = None


class LostRank(Stored):
    """A rank of a torchrun job whose results never arrived."""

    rank: int
    points_at: str = ""  # the host and the file in which it was saving its points

    @property
    def sentence(self) -> str:
        where = f"; the points that it had finished are in {self.points_at}" * bool(self.points_at)
        return f"Rank {self.rank} ended before it had sent its results{where}."


class Record(Stored):
    format: Literal["randviz-run"] = "randviz-run"
    version: int = FORMAT_VERSION
    created: str
    state: Literal["complete", "unfinished"]
    plan: Plan
    code: dict[str, CodeVersion] = Field(default_factory=dict)  # see `Job.code_versions`
    machines: tuple[Machine, ...] = ()
    lost_ranks: tuple[LostRank, ...] = ()
    ceilings: tuple[Ceiling, ...] = ()
    points: tuple[Point, ...] = ()
    checks: tuple[Check, ...] = ()
    streams: tuple[Stream, ...] = ()
    trace: Trace | None = None
    profile: Profile | None = None

    @field_validator("plan")
    @classmethod
    def _has_its_baseline(cls, plan: Plan) -> Plan:
        if plan.baseline not in plan.implementations:
            raise ValueError(f"its baseline {plan.baseline!r} is not among its implementations")
        if unknown := {case.op for case in plan.cases} - plan.operations.keys():
            raise ValueError(f"its operation {min(unknown)!r} is not described")
        return plan

    def planned_checks(self) -> list[Check]:
        """Every check of the plan. One that has not finished is there too, as `unchecked`."""
        done = {(check.rank, check.case.series, check.case.impl) for check in self.checks}
        ranks = [machine.rank for machine in self.machines] or [0]
        return [
            *self.checks,
            *(
                Check.not_run(case, rank, "The run had not reached the end of this check.")
                for rank in ranks
                for case in self.plan.one_of_each_series()
                if self.plan.fit and (rank, case.series, case.impl) not in done
            ),
        ]
