"""A rough forecast of what a sweep will take, for showing before it starts."""

from dataclasses import dataclass

from randviz.operations.dtypes import DTYPES
from randviz.operations.operation import tensor_forms
from randviz.plan.plan import Job
from randviz.sweeping.rounds import budget_s
from randviz.timing.intervals import FEWEST_SAMPLES

# Orders of magnitude, midway between torch and randviz on the hardware in docs/performance.md.
_SECONDS_PER_ELEMENT = {"law": 4e-9, "like": 4e-9, "reference": 1e-9}  # on one CPU thread
_GPU_BYTES_PER_S = 1.5e12
_CHECK_S, _CHECK_SAMPLES = 1.5, {False: 2**26, True: 2**30}  # by whether it is on a GPU
_POOL_BYTES = 2**28


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory_bytes: int


def estimate(job: Job) -> Cost:
    plan, seconds, largest = job.plan, 0.5, 0
    for case in plan.cases:
        moved = case.size * DTYPES[case.dtype].itemsize * (1 + len(tensor_forms(case.params)))
        on_cpu_s = case.size * _SECONDS_PER_ELEMENT[plan.operations[case.op].oracle]
        call_s = moved / _GPU_BYTES_PER_S if case.on_gpu else on_cpu_s
        seconds += max(budget_s(plan, case), FEWEST_SAMPLES * call_s) + 2 * call_s
        largest = max(largest, moved * (2 if case.layout == "strided" else 1))
    for case in plan.one_of_each_series() if plan.fit else ():
        usual = _CHECK_SAMPLES[case.on_gpu]
        seconds += _CHECK_S * (plan.samples or usual) / usual
    return Cost(seconds, largest + _POOL_BYTES)
