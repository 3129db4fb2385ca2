"""The sweeps behind docs/performance.md. Each writes a run file, and prints its worst ratios.

python benchmarks/suites.py headline cuda assets/runs/gpu-headline.json
"""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context

import randviz
from randviz.operations.catalogue import OPERATIONS
from randviz.operations.dtypes import FLOATS
from randviz.plan.build import make_job
from randviz.plan.case import Case
from randviz.plan.limits import core_count
from randviz.plan.plan import Job
from randviz.plan.selection import Selection
from randviz.sources.libraries.registry import LIBRARIES
from randviz.sweeping.api import run_job
from randviz.sweeping.pool import assignment_of

SAMPLERS = ["uniform", "normal", "log_normal", "exponential", "cauchy", "geometric"]
SAMPLERS += ["bernoulli", "randint"]
TENSORS = {"mean": "tensor", "std": "tensor"}
SAMPLES = {"cpu": 2**21, "cuda": 2**26}  # for each check; every timed case is verified too
PEERS = {"cpu": ["numpy", "mkl"], "cuda": ["curand-philox", "curand-mtgp32"]}


def headline(device: str) -> list[Selection]:
    """Every sampler, both tensor-parameter forms and var, in each dtype that matters."""
    on = partial(Selection, sizes="2**23" if device == "cpu" else "2**28, 2**28+5", threads=1)
    return [
        on([*SAMPLERS, "var"], dtypes=FLOATS),
        on("normal", dtypes=FLOATS, params=TENSORS),
        on("bernoulli", dtypes=FLOATS, params={"p": "tensor"}),
        on("bernoulli", dtypes="bool, uint8"),
        on("randint", dtypes="uint8, int32, int64"),
        on(["sum", "mean"], dtypes=FLOATS),
    ]


def peers(device: str) -> list[Selection]:
    """The cases that oneMKL has too."""
    return [Selection(SAMPLERS[:5], dtypes="float32, float64", sizes="2**23", threads=1)]


def small(device: str) -> list[Selection]:
    return [Selection([*SAMPLERS, "var", "sum"], sizes="8, 4096", threads=1, cache="warm")]


def threads(device: str) -> list[Selection]:
    ops = ["uniform", "normal", "exponential", "var", "sum"]
    return [Selection(ops, sizes="2**23", threads=[n for n in (1, 2, 8, 16) if n <= core_count()])]


def untuned(device: str) -> list[Selection]:
    """Odd sizes, awkward layouts, every reduction axis and extreme parameters."""
    counts = sorted({1, min(8, core_count()), min(16, core_count())})
    on = partial(Selection, sizes="1000003", threads=counts)
    sizes = "1, 77, 70001, 1000003" + ("" if device == "cpu" else ", 30000001, 2**30-1")
    flat = "1000003" if device == "cpu" else "1000003, 50000017"
    matrices = "100003x11, 11x100003, 1001x1003"
    matrices += ", 300x301" if device == "cpu" else ", 7001x7003, 16000057x3"
    batches = "20011x7x7, 5001x64x3, 32x64x49" + ("" if device == "cpu" else ", 200003x64x3")
    some, reductions = ["uniform", "normal", "bernoulli", "var", "sum"], ["var", "sum"]
    return [
        on([*SAMPLERS, "make_tensor", "var", "std", "sum", "mean"], sizes=sizes),
        on(some, dtypes="float32, bfloat16", sizes=flat, layouts="strided, misaligned"),
        on(some, sizes=matrices, layouts="transposed"),
        on("normal", sizes=flat, params={"mean": ["expanded", "tensor"], "std": [2, "expanded"]}),
        on("bernoulli", sizes=flat, params={"p": ["expanded", "tensor", 1e-9, 1]}),
        on(reductions, dtypes=FLOATS[1:], sizes=matrices, params={"dim": [0, 1]}),
        on(reductions, sizes=batches, params={"dim": [1, (0, 2)]}),
        on(reductions, sizes="101x103x107", params={"dim": [0, 1, 2, (0, 2)]}),
        on(["normal", "var"], dtypes="complex64", sizes=flat),
        on("uniform", sizes=flat, params={"low": -1e30, "high": 3e30}),
        on("geometric", dtypes="float32, int64", sizes=flat, params={"p": [1e-12, 0.999]}),
        on("randint", dtypes="int64", sizes=flat, params={"high": [3, 2 * 10**8, 2**62 + 1]}),
    ]


SUITES: dict[str, Callable[[str], list[Selection]]] = {
    suite.__name__: suite for suite in (headline, peers, small, threads, untuned)
}


def joined(suite: str, device: str) -> Job:
    """One job for the whole suite, with every peer that is installed."""
    others = PEERS[device] if suite == {"cpu": "peers", "cuda": "headline"}[device] else []
    impls = ["torch", "randviz", *(peer for peer in others if not LIBRARIES[peer].missing())]
    whole = make_job(Selection("all", impls=impls, device=device, samples=SAMPLES[device]))
    cases = []
    for selection in SUITES[suite](device):
        job = make_job(replace(selection, impls="torch, randviz", device=device))
        for case in job.plan.cases:
            cases += [case] if case.impl == "torch" else _with_peers(case, impls[2:])
    used = {case.op: whole.plan.operations[case.op] for case in cases}
    command = f"python benchmarks/suites.py {suite} {device}"
    own = {"cases": tuple(cases), "operations": used, "cache": job.plan.cache, "skipped": ()}
    return replace(whole, plan=replace(whole.plan, **own, command=command))


def _with_peers(case: Case, peers: list[str]) -> list[Case]:
    facts = OPERATIONS[case.op], case.dtype, case.device, case.params, case.layout
    return [case, *(replace(case, impl=p) for p in peers if not LIBRARIES[p].lacks(*facts))]


def compile_kernels(job: Job, cases: list[Case]) -> None:
    """Fills the compilers' caches. Several processes do this at once, before any timing."""
    from randviz.worker.bench import Bench

    bench = Bench(replace(assignment_of(job), cold=False))
    for case in cases:
        bench.calls(replace(case, threads=1), 1)[0]()


def main(suite: str, device: str, path: str) -> None:
    job, workers = joined(suite, device), min(core_count(), 12)
    ours = [case for case in job.plan.cases if case.impl == "randviz" and case.size < 2**29]
    series = list(dict.fromkeys(case.series for case in ours))
    shares = [[case for case in ours if case.series in series[i::workers]] for i in range(workers)]
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        list(pool.map(partial(compile_kernels, job), shares))
    run = run_job(job, progress=True)
    run.save(path, overwrite=True)
    print(*run.timings.query("status != 'ok'").cause.unique(), sep="\n")
    print(run.fits.query("impl == 'randviz'").verdict.value_counts().to_dict())
    table = randviz.load(path).speedups("torch").query("impl == 'randviz'")
    table = table if suite == "small" else table[table["size"] > 2**16]
    columns = ["op", "dtype", "shape", "threads", "variant", "speedup"]
    print(table.nsmallest(10, "speedup")[columns].round(2).to_string(index=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
