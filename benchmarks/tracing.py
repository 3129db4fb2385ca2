"""Real captures on a GPU: their time, and their agreement with the sweep and the catalogue."""

import tempfile
import time

import numpy as np

import randviz


def timeline(folder: str) -> None:
    start = time.perf_counter()
    run = randviz.trace("normal", device="cuda", output=f"{folder}/nsys", progress=False)
    print(f"{len(run.trace.cases)} cases, with the sweep: {time.perf_counter() - start:.1f} s")
    traced, swept = run.trace.summary.kernel_s, run.timings.latency_s
    off = (traced - swept).abs()
    agree = off <= np.maximum(1e-6, 0.05 * traced)
    small = traced < 20e-6
    print(f"{agree.sum()} agree; at most {off[small].max() * 1e6:.2f} us below 20 us,", end=" ")
    print(f"{(off / traced)[~small].max():.1%} above")


def counters(folder: str) -> None:
    selections = [
        {"ops": ["normal", "exponential", "log_normal", "var"], "dtypes": "f16, f32, f64"},
        {"ops": "normal", "params": {"mean": "tensor", "std": "tensor"}},
        {"ops": "bernoulli", "dtypes": "bool, f16", "params": {"p": "tensor"}},
    ]
    common = {"impls": "randviz", "sizes": "2**28", "tool": "ncu", "fit": False, "progress": False}
    for index, selection in enumerate(selections):
        table = randviz.trace(output=f"{folder}/{index}", **selection, **common).trace.counters
        table["counted"] = (table.dram_read_bytes + table.dram_write_bytes) / table.bytes_moved
        longest = table.loc[sorted(table.groupby("case").duration_s.idxmax())]
        columns = ["case", "counted", "dram_percent", "sm_percent", "busiest_pipe", "pipe_percent"]
        print(longest[[*columns, "bound"]].round(2).to_string(index=False))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        timeline(scratch)
        counters(scratch)
