"""Made-up runs with known answers, for testing views without measuring anything."""

import random
from dataclasses import replace

from randviz.correctness.fit import Fit
from randviz.operations.catalogue import OPERATIONS
from randviz.operations.dtypes import DTYPES
from randviz.operations.operation import tensor_forms
from randviz.plan.build import make_job
from randviz.plan.selection import Selection
from randviz.results.record import Ceiling, Check, Gpu, Machine, Point, Record, Stream
from randviz.results.run import Run
from randviz.results.traces import Counters, Launch, Span, Trace, TracedCase

MACHINE = Machine(
    system="Linux 6.1",
    cpu="Example CPU",
    cores=8,
    memory_bytes=2**35,
    cache_bytes={"L1": 2**15, "L2": 2**20, "L3": 2**25},
    versions={"python": "3.12.1", "torch": "2.11.0"},
)
GPU = Gpu(device="cuda", name="Example GPU", memory_bytes=80 * 2**30, l2_bytes=50 * 2**20)
HOSTILE = "</script><img src=x onerror=alert(1)><b>'\"|*[a](//b)$x$ %{y} @me"


def made_up(speedups=None, *, gpu=False, verdicts=None, ranks=1, ops=None, **selection):
    """torch, then each label of `speedups`: that many times faster, or as its function of size."""
    speedups = {"mine": 2.0} if speedups is None else speedups
    if "study" not in selection:
        selection = {"sizes": "2**10..2**22:16", "threads": 1, **selection}
        selection["impls"] = dict.fromkeys(["torch", *speedups], "torch")
    plan = make_job(Selection(ops, device="cpu", **selection)).plan
    described = {label: f"{label} in kernels.py" for label in speedups}
    cases = tuple(on_gpu(case) if gpu else case for case in plan.cases)
    plan = replace(plan, cases=cases, implementations=plan.implementations | described)
    noise = random.Random(0)
    lasts = {(case.series, case.impl): case for case in cases}.values()
    machine = MACHINE.model_copy(update={"gpus": (GPU,) * gpu})
    rates = dict.fromkeys(("write_gb_per_s", "read_gb_per_s", "copy_gb_per_s"), 3200 if gpu else 20)
    record = Record(
        created="2025-01-01T12:00:00+00:00",
        state="complete",
        plan=plan,
        machines=[machine.model_copy(update={"rank": rank}) for rank in range(ranks)],
        ceilings=[
            Ceiling(rank=rank, device=device, threads=threads, **rates)
            for device, threads in {(case.device, case.threads) for case in cases}
            for rank in range(ranks)
        ],
        points=[
            _point(case, rank, speedups.get(case.impl, 1), noise)
            for rank in range(ranks)
            for case in cases
        ],
        checks=[_check(case, (verdicts or {}).get(case.impl, "pass")) for case in lasts],
        streams=[Stream(case=case, digest="a") for case in lasts],
    )
    return Run(record)


def on_gpu(case):
    return replace(case, device="cuda", series=case.series.removesuffix("cpu") + "cuda")


def _point(case, rank, speedup, noise):
    tensors = len(tensor_forms(case.params))
    moved = case.size * DTYPES[case.dtype].itemsize * (1 + tensors)
    traffic = "copy" if tensors else "write" if OPERATIONS[case.op].random else "read"
    time_s = 2e-6 + moved / (1e12 if case.on_gpu else 1e9 * case.threads**0.9)
    time_s *= (2 if rank == 2 else 1) / (speedup(case.size) if callable(speedup) else speedup)
    return Point(
        case=case,
        rank=rank,
        bytes_moved=moved,
        traffic=traffic,
        calls=10,
        latency_samples_s=[time_s * noise.uniform(0.9999, 1.0001) for _ in range(12)],
        host_samples_s=[7e-6] * 12 * case.on_gpu,
    )


def _check(case, verdict):
    where = {key: getattr(case, key) for key in ("op", "impl", "device", "dtype", "params")}
    findings = () if verdict == "pass" else ("The tails stop at 3.5 sigma.",)
    return Check(case=case, fit=Fit(**where, samples=2**24, verdict=verdict, findings=findings))


def edited(run, **changes):
    return Run(run.record.model_copy(update=changes))


def with_last_point(run, **changes):
    *others, last = run.record.points
    return edited(run, points=(*others, last.model_copy(update=changes)))


def contended(run):
    points = [point.model_copy(update={"flags": ("contended",)}) for point in run.record.points]
    return edited(run, points=points)


def with_failure(run, cause="RuntimeError: boom"):
    return with_last_point(run, status="error", cause=cause, latency_samples_s=())


def _traced(title, kernels):
    spans = [Span(name="call", start_s=call * 4e-5, duration_s=3e-5) for call in range(4)]
    geometry = {"grid": (64, 1, 1), "block": (256, 1, 1), "registers": 32}
    launches = [
        Launch(kernel=name, start_s=span.start_s + (step + 1) * 8e-6, duration_s=5e-6, **geometry)
        for span in spans
        for step, name in enumerate(kernels)
    ]
    return TracedCase(title=title, calls=4, spans=spans, launches=launches)


NSYS = Trace(
    tool="nsys",
    file="t.nsys-rep",
    cases=[
        _traced("make_tensor interpolate float32 4096 cuda", ["rand<float>", "mul", "add"]),
        _traced("make_tensor torch float32 4096 cuda", ["void at::native::uniform<float>"]),
    ],
)
_COUNTERS = Counters(
    kernel="normal_float32",
    duration_s=3.3e-4,
    dram_read_bytes=2**12,
    dram_write_bytes=2**30,
    dram_percent=92,
    sm_percent=61,
    occupancy_percent=88,
    busiest_pipe="fma",
    pipe_percent=55,
    bound="memory",
)
NCU = Trace(
    tool="ncu",
    file="t.ncu-rep",
    cases=[TracedCase(title="normal 2^28", calls=1, bytes_moved=2**30, counters=[_COUNTERS])],
)
