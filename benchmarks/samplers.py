"""The samplers with loops, dropout and stochastic rounding, each beside its peers in one run.

python benchmarks/samplers.py cpu|cuda [--size N] [--dtype float32] [--only TEXT] [--no-peers]

Rates are G elements a second in wall time, the best of several rounds of queued calls. A CPU uses
one thread. A peer that is not installed is left out.
"""

import argparse
import math
import time
from functools import partial
from statistics import geometric_mean

import torch
from tabulate import tabulate

import randviz_kernels as rk
from randviz.operations.catalogue import OPERATIONS
from randviz.operations.dtypes import DTYPES
from randviz.sources.libraries.registry import LIBRARIES

PEERS = {"cpu": ("torch", "numpy", "mkl"), "cuda": ("torch", "cupy", "jax")}
ROUND_S, ROUNDS = 0.004, 7
# A pair stands for a tensor that is uniform between its two numbers.
CASES = [
    ("trunc_normal", 0, 1, -2, 2), ("trunc_normal", 0, 0.02, -2, 2), ("trunc_normal", 0, 1, 4, 9),
    ("trunc_normal", (-1, 1), (0.5, 2), -2, 2),
    ("gamma", 0.3), ("gamma", 2.5), ("gamma", 100), ("gamma", (0.1, 5)),
    ("beta", 2, 3), ("beta", 0.5, 0.5), ("beta", (0.1, 5), (0.1, 5)),
    ("poisson", 4), ("poisson", 15), ("poisson", 300), ("poisson", 1e6), ("poisson", (0, 50)),
    ("binomial", 100, 0.3), ("binomial", 20, 0.2), ("binomial", 100, (0, 1)),
    ("randperm",), ("dirichlet", 4), ("dirichlet", 1024),
]  # fmt: skip


def rate(call, count, wait, round_s=ROUND_S):
    """`wait(result)` returns once the work is done."""
    wait(call())
    start = time.perf_counter()
    wait(call())
    once_s = time.perf_counter() - start
    calls, best_s = math.ceil(round_s / once_s), once_s
    for _ in range(ROUNDS if once_s < 5 * round_s else 1):
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        wait(result)
        best_s = min(best_s, (time.perf_counter() - start) / calls)
    return count / best_s / 1e9


def call_of(library, law, x, given):
    """The library's call, in the dtype asked for or else in its own. None if it has none."""
    operation, size = OPERATIONS[law], len(x)
    if not library.has(operation):
        return None
    named = dict(zip(operation.params, given, strict=False))
    forms = {name: "tensor" if type(v) is tuple else v for name, v in named.items()}
    asked = str(x.dtype).removeprefix("torch.")
    own = library.routines[law].dtypes or operation.dtypes
    # NumPy's counts stay int64, so that no conversion is timed.
    converts = library.name == "numpy" and law in ("poisson", "binomial")
    dtype = asked if asked in own and not converts else own[0]
    params = operation.resolve(forms, DTYPES[dtype])
    if library.lacks(operation, dtype, x.device.type, params, "contiguous"):
        return None
    params |= {k: torch.empty_like(x).uniform_(*v) for k, v in named.items() if type(v) is tuple}
    first = torch.empty_like(x, dtype=getattr(torch, dtype))
    if law == "dirichlet":
        first = x.new_empty(size // given[0], given[0]).uniform_(0.1, 5)
    return partial(library.load(operation), first, **params)


def older_cupy(law, x, given):
    """CuPy's module-level samplers, which beat its Generator on some laws."""
    import cupy

    arrays = [
        cupy.from_dlpack(torch.empty_like(x).uniform_(*v)) if type(v) is tuple else v for v in given
    ]
    name, dtype = (
        ("standard_gamma", "f") if law == "gamma" else (law, "f" if law == "beta" else "i")
    )
    return partial(getattr(cupy.random, name), *arrays, size=len(x), dtype=dtype)


def wait(result):
    if hasattr(result, "block_until_ready"):
        result.block_until_ready()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def laws(x, only, peers):
    rows = []
    for law, *given in CASES:
        if only not in (label := f"{law} {', '.join(map(str, given))}"):
            continue
        row = {"case": label}
        for name in ("randviz", *peers):
            call = call_of(LIBRARIES[name], law, x, given)
            if name == "torch" and not call:  # it takes no tensors for trunc_normal
                call = call_of(LIBRARIES["erfinv"], law, x, given)
            if call:
                row[name] = rate(call, len(x), wait)
        if "cupy" in row and law != "randperm":
            row["cupy"] = max(row["cupy"], rate(older_cupy(law, x, given), len(x), wait))
        if peers:
            row["over torch"] = row["randviz"] / row["torch"]
            row["over best"] = row["randviz"] / max(row.get(name, 0) for name in peers)
        rows.append(row)
    return rows


def streams(x, only):
    """The kernels that read a tensor and write one. The ceiling is a copy of as many bytes."""

    # Long rounds, because a backward pass takes the host long to start.
    timed = partial(rate, wait=wait, round_s=10 * ROUND_S)

    def dropout(module, y):
        return partial(module.dropout, y, 0.1)

    def backward(module, y):
        y = y.detach().requires_grad_()
        return partial(
            torch.autograd.grad, module.dropout(y, 0.1), y, y.detach(), retain_graph=True
        )

    def rounded(dtype, module, y):
        if module is rk:
            return partial(rk.stochastic_round, y, dtype)
        if (y.dtype, dtype) != (torch.float32, torch.bfloat16):
            return None
        return partial(LIBRARIES["torch"].load(OPERATIONS["stochastic_round"]), y, "bfloat16")

    if x.is_cuda:  # or the host's part of a backward pass would set its pace
        x = x.new_empty(4 * len(x) + len(x) % 4)
    single, brain = x.float().normal_(), x.bfloat16().normal_()
    cases = [(f.__name__, y, y.dtype, f) for f in (dropout, backward) for y in (single, brain)]
    for y, dtype in (
        (single, torch.bfloat16), (single, torch.float16), (single, torch.float8_e4m3fn),
        (single, torch.float8_e5m2), (brain, torch.float8_e4m3fn),
    ):  # fmt: skip
        cases.append((f"stochastic_round to {str(dtype)[6:]}", y, dtype, partial(rounded, dtype)))
    rows = []
    for name, y, dtype, make in cases:
        if only not in (label := f"{name}, {str(y.dtype)[6:]}"):
            continue
        source = x.new_zeros(
            len(x) * (y.itemsize + dtype.itemsize) // 2, dtype=torch.uint8
        ).random_()
        row = {"case": label, "randviz": timed(make(rk, y), len(x))}
        row["of a copy"] = row["randviz"] / timed(source.clone, len(x))
        if call := make(torch.nn.functional, y):
            row["torch"] = timed(call, len(x))
            row["over torch"] = row["randviz"] / row["torch"]
        rows.append(row)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--size", type=int)
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--only", default="")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    size = options.size or {"cpu": 2**21, "cuda": 2**26}[options.device]
    x = torch.empty(size, dtype=getattr(torch, options.dtype), device=options.device)
    peers = () if options.no_peers else PEERS[options.device]
    for rows in laws(x, options.only, peers), streams(x, options.only):
        print(tabulate(rows, "keys", "pipe", floatfmt=".3g"), flush=True)
        for column in "over torch", "over best":
            if ratios := [row[column] for row in rows if column in row]:
                print(f"{column}: geomean {geometric_mean(ratios):.3g}, least {min(ratios):.3g}")


if __name__ == "__main__":
    main()
