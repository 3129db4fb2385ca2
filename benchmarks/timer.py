"""The timer beside its peers: accuracy, cost per point, repeatability and error rates.

python benchmarks/timer.py cuda
python benchmarks/timer.py cpu        # keeps every core busy while it counts errors
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.utils.benchmark import Timer

import randviz
import randviz_kernels as rk
from randviz.plan.build import make_job
from randviz.plan.selection import Selection
from randviz.sweeping.pool import assignment_of
from randviz.sweeping.session import Session
from randviz.timing.blocker import blocker_for
from randviz.worker.bench import Bench

REPEATS = 5
quiet_sweep = partial(randviz.sweep, fit=False, progress=False, threads=1)


def cupti_s(calls: list[Callable[[], Any]]) -> float:
    """Mean kernel time per call."""
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for call in calls:
            call()
        torch.cuda.synchronize()
    kernels = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    return sum(event.time_range.elapsed_us() for event in kernels) / len(calls) / 1e6


def accuracy() -> None:
    from triton.testing import do_bench

    job = make_job(Selection(["normal", "var"], sizes="2**10..2**28:4", device="cuda", fit=False))
    timings = Session(job).execute().timings
    bench, rows = Bench(assignment_of(job)), []
    for case, ours in zip(job.plan.cases, timings.latency_s, strict=True):
        (call,) = bench.calls(case, 1)
        peer = do_bench(call, return_mode="median") / 1e3
        bench.calls(case, 1)[0]()
        rows.append((case.title, cupti_s(bench.calls(case, 32)), ours, peer))
    table = pd.DataFrame(rows, columns=["case", "CUPTI", "randviz", "do_bench"]).set_index("case")
    table *= 1e6
    for name in ("randviz", "do_bench"):
        table[f"{name} ok"] = (table[name] - table.CUPTI).abs() <= np.maximum(1, 0.03 * table.CUPTI)
    print(table.round(2).to_string(), table.filter(like="ok").mean().to_string(), sep="\n")
    empty_s = cupti_s([partial(torch.cuda._sleep, 0)] * 32)
    print(
        f"empty kernel: {empty_s * 1e6:.2f} us of a {blocker_for(0).period_s * 1e6:.2f} us period"
    )


def awkward() -> None:
    """The same kernel, from functions that allocate and that synchronise."""
    impls = {
        "plain": "torch",
        "allocates": lambda out: torch.randn_like(out),
        "synchronises": lambda out: (out.normal_(), torch.cuda.synchronize())[0],
    }
    timings = quiet_sweep("normal", impls=impls, device="cuda", sizes="2**10..2**28:512").timings
    print((timings.pivot_table("latency_s", "size", "impl") * 1e6).round(2))


def cost(device: str, sizes: list[int]) -> None:
    """Wall time per point, and the spread of each point's result over repeated runs."""

    def ours() -> tuple[list[float], float]:
        job = make_job(
            Selection("normal", sizes=sizes, device=device, threads=1, impls="torch", fit=False)
        )
        start, run = time.perf_counter(), Session(job).execute()
        return list(run.timings.latency_s), time.perf_counter() - start

    def peer() -> tuple[list[float], float]:
        start = time.perf_counter()
        return [peer_s(torch.empty(n, device=device)) for n in sizes], time.perf_counter() - start

    def peer_s(x: torch.Tensor) -> float:
        if device == "cpu":
            return Timer("x.normal_()", globals={"x": x}).blocked_autorange().median
        from triton.testing import do_bench

        return do_bench(x.normal_, return_mode="median") / 1e3

    methods = {"randviz": ours, "do_bench" if device == "cuda" else "blocked_autorange": peer}
    runs = [{name: method() for name, method in methods.items()} for _ in range(REPEATS + 1)][1:]
    for name in methods:
        results = np.array([run[name][0] for run in runs])
        spread = np.median(results.std(0, ddof=1) / results.mean(0))
        wall_ms = np.median([run[name][1] for run in runs]) / len(sizes) * 1e3
        print(f"{name}: {wall_ms:.1f} ms a point, all included; spread between runs {spread:.2%}")


def rates(name: str, impls: Any, device: str, sizes: list[int]) -> None:
    table = quiet_sweep("normal", impls=impls, device=device, sizes=sizes).speedups()
    shares = table.verdict.value_counts(normalize=True).round(3).to_dict()
    print(f"{name}: {len(table)} points, median {1 / table.speedup.median() - 1:+.1%}, {shares}")


def drift(device: str, sizes: list[int]) -> None:
    runs = [quiet_sweep(["normal", "var"], device=device, sizes=sizes) for _ in range(5)]
    table = pd.concat(randviz.compare(a, b).speedups for a, b in zip(runs, runs[1:]))  # noqa: B905, RUF007
    moved = np.abs(np.log(table.speedup)).quantile([0.5, 0.99]).round(3).to_dict()
    shares = table.verdict.value_counts(normalize=True).round(3).to_dict()
    print(f"identical code in separate runs: {len(table)} points, moved {moved}, {shares}")


def repeated(times: int) -> Callable[[torch.Tensor], None]:
    def sampler(out: torch.Tensor) -> None:
        for _ in range(times):
            out.normal_()

    return sampler


def part(share: float) -> Callable[[torch.Tensor], Any]:
    """torch's own kernel would not do: its time rises in steps of a million elements."""
    return lambda out: rk.normal_(out[: int(len(out) * share)])


def spin(factor: float) -> Callable[[torch.Tensor], Any]:
    return lambda out: torch.cuda._sleep(int(len(out) * factor))


@contextmanager
def busy_cores() -> Iterator[None]:
    hog = "import numpy\nx = numpy.ones(2**22)\nfor _ in range(300_000): x.sum()"
    hogs = [subprocess.Popen([sys.executable, "-c", hog]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for process in hogs:
            process.kill()


def spaced(first: int, last: int, count: int) -> list[int]:
    return sorted(set(np.geomspace(2**first, 2**last, count).astype(int).tolist()))


def main(device: str) -> None:
    if device == "cuda":
        cost(device, [2**k for k in range(10, 29)])
        rates("identical", {"a": "torch", "b": "torch"}, device, spaced(10, 27, 200))
        rates("identical, two processes", ["torch", sys.executable], device, spaced(10, 27, 100))
        rates("3% more elements", {"a": part(1 / 1.03), "b": part(1)}, device, spaced(24, 27, 100))
        rates("3% longer spin", {"a": spin(1), "b": spin(1.03)}, device, spaced(14, 18, 100))
        drift(device, spaced(10, 27, 12))
        awkward()
        accuracy()  # last: CUPTI slows every later launch
        return
    cost(device, spaced(3, 17, 15))
    with busy_cores():
        rates("identical", {"a": repeated(1), "b": repeated(1)}, device, spaced(6, 20, 400))
        rates("identical, two processes", ["torch", sys.executable], device, spaced(3, 20, 200))
        rates("20% more calls", {"a": repeated(5), "b": repeated(6)}, device, spaced(6, 18, 200))
        drift(device, spaced(6, 20, 12))


if __name__ == "__main__":
    main(sys.argv[1])
