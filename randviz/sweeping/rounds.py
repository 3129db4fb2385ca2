"""Times the implementations of one workload in shuffled rounds, so that drift hits all alike."""

import random
import time
from dataclasses import dataclass, field

from randviz.plan.case import Case
from randviz.plan.limits import free_host_bytes
from randviz.plan.plan import Plan
from randviz.sweeping.pool import WorkerPool
from randviz.timing.sample import Footprint, Sample
from randviz.timing.speedup import noise_of, samples_for
from randviz.timing.stopping import enough
from randviz.worker.process import Failure

BUDGET_S = {"cpu": 0.012, "cuda": 0.004}  # sampling time for each point


@dataclass
class Timed:
    case: Case
    latency_s: list[float] = field(default_factory=list)
    host_s: list[float] = field(default_factory=list)
    pace_s: list[float] = field(default_factory=list)
    calls: int = 0
    synchronises: int = 0  # how many samples waited for the GPU
    contended: int = 0  # and in how many a thread waited for a core
    same_core: bool = False  # as its rivals in other processes
    footprint: Footprint | None = None
    failure: Failure | None = None

    def add(self, sample: Sample) -> None:
        # Five digits are finer than any timer here, and halve the size of a run file.
        self.latency_s.append(float(f"{sample.latency_s:.5g}"))
        self.host_s += [float(f"{sample.host_s:.5g}")] if sample.host_s else []
        self.pace_s += [sample.pace_s] if sample.pace_s else []
        self.calls = sample.calls
        self.synchronises += sample.synchronises
        self.contended += sample.contended


def budget_s(plan: Plan, case: Case) -> float:
    return plan.budget_s or BUDGET_S[case.device.partition(":")[0]]


def time_workload(
    pool: WorkerPool, plan: Plan, cases: list[Case], order: random.Random
) -> list[Timed]:
    """When one case fails the rest start again without it, since their worker may have gone too."""
    failed: dict[str, Timed] = {}
    same_core = bool(plan.elsewhere) and not cases[0].on_gpu
    while True:
        timed = {case.impl: Timed(case) for case in cases if case.impl not in failed}
        baseline_first = sorted(timed.values(), key=lambda t: t.case.impl != plan.baseline)
        casualty = _rounds(pool, plan, baseline_first, order, same_core) if timed else None
        if casualty:
            failed[casualty.case.impl] = casualty
        elif _crowded(baseline_first):
            same_core = False
        else:
            return [(timed | failed)[case.impl] for case in cases]


def _crowded(timed: list[Timed]) -> bool:
    """A function with threads of its own needs the scheduler to place them."""
    return any(one.same_core and one.contended for one in timed)


def _rounds(
    pool: WorkerPool, plan: Plan, timed: list[Timed], order: random.Random, same_core: bool
) -> Timed | None:
    one = timed[0]
    noise = noise_of(one.case.device, plan.metric, apart=bool(plan.elsewhere))
    allowed_s = budget_s(plan, one.case) * len(timed)
    try:
        wanted = {}
        for one in timed:
            free_bytes = 0 if one.case.on_gpu else free_host_bytes()
            prepared = pool.service(one.case.impl).prepare(one.case, free_bytes)
            wanted[one.case.impl], one.footprint = prepared.calls, prepared.footprint
        # Batches of different lengths amortise fixed costs differently: close rivals share one.
        counts = {k: min(n for n in wanted.values() if 2 * n >= own) for k, own in wanted.items()}
        core = pool.service(one.case.impl).core() if same_core else None
        for one in timed:
            one.same_core = core is not None
        start = time.monotonic()
        while not enough(_compared(timed, plan), noise, (time.monotonic() - start) / allowed_s):
            for one in order.sample(timed, len(timed)):
                impl = one.case.impl
                one.add(pool.service(impl).sample(impl, counts[impl], core))
            if _crowded(timed):
                break
    except Failure as failure:
        return Timed(one.case, failure=failure)
    return None


def _compared(timed: list[Timed], plan: Plan) -> list[list[float]]:
    return [list(samples_for(plan.metric, one.latency_s, one.host_s)) for one in timed]
