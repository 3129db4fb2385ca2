"""The samplers with loops, dropout and stochastic rounding, each beside its peers in one run.

python benchmarks/samplers.py cpu|cuda [--size N] [--dtype float32] [--only TEXT] [--no-peers]

Rates are G elements a second in wall time, the best of several rounds of queued calls. A CPU uses
one thread. A peer that is not installed is left out.
"""

import argparse
import ctypes
import math
import os
import time
from functools import cache, partial
from importlib.util import find_spec
from statistics import geometric_mean

import numpy as np
import torch
from tabulate import tabulate

import randviz_kernels as rk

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


def with_randviz(law, x, *params):
    if law == "randperm":
        return partial(rk.randperm, len(x), device=x.device)
    if law == "dirichlet":
        return partial(rk.dirichlet, *params)
    return partial(getattr(rk, f"{law}_"), x, *params)


def with_torch(law, x, *params):
    if law == "randperm":
        return partial(torch.randperm, len(x), device=x.device)
    if law == "dirichlet":
        return partial(torch._sample_dirichlet, *params)
    if law == "trunc_normal":
        if not torch.is_tensor(params[0]):
            return partial(torch.nn.init.trunc_normal_, x, *params)
        mean, std, a, b = params  # torch takes no tensors here, so this is its erfinv recipe

        def recipe():
            low, high = (torch.erf((end - mean) / (std * 2**0.5)) for end in (a, b))
            z = torch.lerp(low, high, x.uniform_()).erfinv_()
            return torch.addcmul(mean, z, std, value=2**0.5).clamp_(a, b)

        return recipe
    tensors = [p if torch.is_tensor(p) else x.new_tensor(p).expand_as(x) for p in params]
    if law == "beta":
        return torch.distributions.Beta(*tensors, validate_args=False).sample
    calls = {"gamma": torch._standard_gamma, "poisson": torch.poisson, "binomial": torch.binomial}
    return partial(calls[law], *tensors)


def with_arrays(random, convert, law, x, *params):
    """NumPy's or CuPy's generator, or CuPy's older functions."""
    params = [convert(p) if torch.is_tensor(p) else p for p in params]
    if law == "gamma":
        return partial(random.standard_gamma, *params, len(x), dtype=str(x.dtype)[6:])
    if law == "randperm" and hasattr(random, "permutation"):
        return partial(random.permutation, len(x))
    if law == "dirichlet":  # they take one row of concentrations
        return partial(random.dirichlet, params[0][0], len(params[0]))
    return partial(getattr(random, law), *params, len(x)) if hasattr(random, law) else None


def with_jax(law, x, *params):
    import jax

    def trunc_normal(key, mean, std, a, b):
        low, high = (a - mean) / std, (b - mean) / std
        return mean + std * jax.random.truncated_normal(key, low, high, shape, dtype)

    def other(key, *given):
        if law == "randperm":
            return jax.random.permutation(key, len(x))
        return getattr(jax.random, law)(key, *given, shape=shape)

    shape, dtype = tuple(x.shape), str(x.dtype)[6:]
    given = [
        jax.dlpack.from_dlpack(p) if torch.is_tensor(p) else jax.numpy.float32(p) for p in params
    ]
    return partial(
        jax.jit(trunc_normal if law == "trunc_normal" else other), jax.random.key(0), *given
    )


def with_mkl(law, x, *params):
    """Its exact methods, from ARS5. It takes arrays of parameters for Poisson alone."""
    library, stream = _mkl()
    real = ctypes.c_float if x.dtype == torch.float32 else ctypes.c_double
    prefix, out = "vs" if x.dtype == torch.float32 else "vd", x
    if law == "poisson" and torch.is_tensor(params[0]):
        return None  # its only method for those is a normal approximation
    if any(map(torch.is_tensor, params)) or law in ("trunc_normal", "randperm"):
        return None
    if law in ("gamma", "beta"):
        arguments = [real(p) for p in (*params, 0, 1)]
    else:
        prefix, out = "vi", x.int()
        arguments = [*map(int, params[:-1]), ctypes.c_double(params[-1])]
    routine = getattr(library, f"{prefix}Rng{law.title()}")

    def call():
        assert not routine(0, stream, len(out), ctypes.c_void_p(out.data_ptr()), *arguments)

    return call


@cache
def _mkl():
    from randviz.implementations import mkl

    return mkl._library()


def peers(device):
    if device == "cpu":
        found = {"numpy": partial(with_arrays, np.random.default_rng(0), torch.Tensor.numpy)}
        return found | ({"mkl": with_mkl} if find_spec("randviz") and _has_mkl() else {})
    found = {}
    if find_spec("cupy"):
        import cupy

        # Its Generator's kernels fault on float32 arrays of parameters.
        found["cupy"] = partial(
            with_arrays, cupy.random.default_rng(0), lambda p: cupy.from_dlpack(p.double())
        )
        found["cupy, older"] = partial(with_arrays, cupy.random, cupy.from_dlpack)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    return found | ({"jax": with_jax} if find_spec("jax") else {})


def _has_mkl():
    from importlib.metadata import distributions

    return any(distributions(name="mkl"))


def wait(result):
    if hasattr(result, "block_until_ready"):
        result.block_until_ready()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def laws(x, only, others):
    rows = []
    for law, *given in CASES:
        if only not in (label := f"{law} {', '.join(map(str, given))}"):
            continue
        params = [torch.empty_like(x).uniform_(*p) if type(p) is tuple else p for p in given]
        if law == "dirichlet":
            params = [x.new_empty(len(x) // given[0], given[0]).uniform_(0.1, 5)]
        row = {"case": label}
        for name, make in ({"randviz": with_randviz} | others).items():
            if law == "dirichlet" and name not in ("randviz", "torch", "numpy"):
                continue
            try:
                if call := make(law, x, *params):
                    row[name] = rate(call, len(x), wait)
            except Exception as error:  # one peer's refusal should not lose the whole table
                print(f"{name} failed at {label}: {error!r:.200}")
        if others:
            row["over torch"] = row["randviz"] / row["torch"]
            row["over best"] = row["randviz"] / max(row.get(name, 0) for name in others)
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
        bits = y.view(torch.int32)  # the usual recipe: add 16 random bits, and cut them off
        return lambda: (torch.randint_like(bits, 2**16) + bits & -(2**16)).view(y.dtype).to(dtype)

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
    others = {} if options.no_peers else {"torch": with_torch} | peers(options.device)
    for rows in laws(x, options.only, others), streams(x, options.only):
        print(tabulate(rows, "keys", "pipe", floatfmt=".3g"), flush=True)
        for column in "over torch", "over best":
            if ratios := [row[column] for row in rows if column in row]:
                print(f"{column}: geomean {geometric_mean(ratios):.3g}, least {min(ratios):.3g}")


if __name__ == "__main__":
    main()
