"""Run the Triton kernels in Triton's interpreter and compare them with the CPU's.

A script, because TRITON_INTERPRET must be set before Triton is imported.
"""

import ctypes
from contextlib import contextmanager
from unittest import mock

import numpy as np
import torch
import triton.language as tl
from triton.runtime.interpreter import TensorHandle

import randviz_kernels as rk
from randviz_kernels.backends.cuda import arrivals as counting
from randviz_kernels.backends.cuda import flags, launch, sample_looped, source
from randviz_kernels.runtime import keys, targets
from randviz_kernels.runtime.plans import PLANS
from randviz_kernels.runtime.shards import Box, fill_box
from randviz_kernels.samplers import gamma, normal
from tests.kernels.language.test_formulas import arrivals
from tests.kernels.language.test_philox import KNOWN, answer

# ruff: noqa: B023 (each call is made before its loop moves on)


@contextmanager
def through_triton(run):
    """Send CPU tensors to the CUDA target, with `run` in place of its launch."""
    load, counters = targets.load, torch.zeros(counting.MOST_COUNTERS, dtype=torch.int64)
    PLANS.clear()
    with (
        mock.patch.object(targets, "load", lambda _, job: load(True, job)),
        mock.patch.object(launch.Program, "launch", lambda *arguments: run(*arguments)),
        mock.patch.object(counting, "counters", lambda *_: counters.data_ptr()),
        mock.patch.object(keys, "capturing", lambda _: False),
        mock.patch.object(flags, "lowered", ctypes.c_int32),
        mock.patch.object(flags, "is_raised", lambda flag, _: flag.value),
    ):
        try:
            yield
            assert not counters.any()
        finally:
            PLANS.clear()


def interpret(program, device, programs, arguments):
    # The interpreter would type each number by its size; compiled kernels take 64 bits.
    handles = (TensorHandle(np.array([n], dtype=np.uint64), tl.uint64) for n in arguments)
    program.define()[(programs,)](*(tl.tensor(handle, tl.uint64) for handle in handles))


def compare(label, call, **tolerance):
    with through_triton(interpret), np.errstate(all="ignore"):
        result = call()
    torch.testing.assert_close(result, call(), **tolerance, msg=lambda m: f"{label}: {m}")


def samplers():
    def empty(dtype=torch.float32):
        return torch.empty(4099, dtype=dtype)

    exact, seed = {"rtol": 0, "atol": 0}, 2**64 - 12345
    for dtype, low, high in (
        (torch.int64, -(2**63), 2**63),
        (torch.int64, -5, 2**62 + 1),
        (torch.int32, 0, 200_000_000),
        (torch.uint8, 3, 100),
    ):
        compare(f"random {dtype}", lambda: rk.random_(empty(dtype), low, high, seed=seed), **exact)
    compare("bernoulli", lambda: rk.bernoulli_(empty(torch.bool), 0.3, seed=seed), **exact)
    p = torch.rand(4099)
    compare("tensor p", lambda: rk.bernoulli(p, seed=seed), **exact)
    compare("uniform", lambda: rk.uniform_(empty(), -1, 2, seed=seed), **exact)
    compare("geometric", lambda: rk.geometric_(empty(torch.int64), 0.1, seed=seed), **exact)
    for sampler in rk.normal_, rk.exponential_, rk.cauchy_, rk.log_normal_:
        compare(sampler.__name__, lambda: sampler(empty(), seed=seed), rtol=1e-5, atol=1e-6)
    compare("float16", lambda: rk.normal_(empty(torch.float16), seed=seed))
    compare("float64", lambda: rk.normal_(empty(torch.float64), seed=seed), rtol=1e-13, atol=0)
    mean, std = torch.randn(24), torch.rand(7, 1, 1)
    compare(
        "broadcast",
        lambda: rk.normal_(torch.empty(24, 9, 7).permute(2, 1, 0), mean, std, seed=seed),
    )


def looped():
    """Their decisions are the CPU's, but for the few that a last place tips."""

    def alike(label, call):
        with through_triton(interpret), np.errstate(all="ignore"):
            result = call().double()
        close = torch.isclose(result, call().double(), rtol=1e-4, atol=1e-6, equal_nan=True)
        assert close.float().mean() > 0.995, label

    def empty(dtype=torch.float32):
        return torch.empty(771, dtype=dtype)

    sizes = 10 ** (8 * torch.rand(771) - 2)
    sizes[5] = -1
    how = {"seed": 2**64 - 12345, "validate": False}
    alike("trunc_normal", lambda: rk.trunc_normal_(empty(), sizes.log(), 0.5, **how))
    alike("gamma", lambda: rk.gamma_(empty(torch.float16), 0.3, **how))
    alike("beta", lambda: rk.beta_(torch.empty(3, 257).T, 2, sizes[:3], **how))
    alike("poisson", lambda: rk.poisson_(empty(torch.int64), sizes, **how))
    alike("binomial", lambda: rk.binomial_(empty(), 100, 0.7, **how))
    alike("loop", lambda: arrivals(empty(), 2, seed=1))
    for n in 9, 300:
        alike("randperm", lambda: rk.randperm(n, seed=1))
    alike("dropout", lambda: rk.dropout(sizes, seed=1))
    alike("rounding", lambda: rk.stochastic_round(sizes, torch.float8_e5m2, seed=1))


def reductions():
    for dtype in torch.float32, torch.float64:
        x = torch.randn(20_011, dtype=dtype) + 1000
        compare(
            f"whole {dtype}", lambda: rk.var_mean(x[1:]), rtol=4 * torch.finfo(dtype).eps, atol=0
        )
        y = x[:6000].view(3, 50, 40)
        for dim in 0, 2, (0, 2):
            compare(f"dim {dim} {dtype}", lambda: rk.std_mean(y, dim))
    compare("sum", lambda: rk.sum(x.view(-1, 1).expand(-1, 2).contiguous(), 0))
    scores = torch.randn(20_011) * 5
    for y, dim in (scores[1:], 0), (scores[:600].view(3, 200).half(), 1), (x[:60].view(20, 3), 0):
        compare(f"logsumexp {y.shape}", lambda: rk.logsumexp(y, dim))
        for ord in 1, 2, float("inf"):
            compare(f"norm {ord} {y.shape}", lambda: rk.norm(y, ord, dim))
    x[-7] = 1e300
    compare("rescaled norm", lambda: rk.norm(x), rtol=1e-14, atol=0)
    compare("rescaled", lambda: rk.std_mean(x), rtol=1e-14, atol=0)


def shards():
    def drawn(law, *params):
        x = torch.empty(3, 48)
        fill_box(law, x, params, Box.of((9, 160), (2, 64), x.shape), True, (5, 0))
        return x

    compare("shard", lambda: drawn(normal.law, 0, 1), rtol=1e-5, atol=1e-6)
    compare("shard with retries", lambda: drawn(gamma.law, 1.5, 1), rtol=1e-4, atol=1e-6)


def choices():
    """Both targets walk a row in order, so they pick alike unless a last place tips it."""
    logits, weights = (torch.randn(2, 203) * 2).half(), torch.rand(8300)
    how = {"temperature": 0.7, "top_k": 5, "top_p": 0.4, "min_p": torch.rand(2) / 9, "seed": 2}
    compare("tokens", lambda: rk.sample_logits(logits, **how))
    compare("a split row", lambda: rk.multinomial(weights, 1, seed=2))
    compare("short rows", lambda: rk.multinomial(weights[:390].view(39, 10) ** 4, 5, True, seed=2))
    compare("short logits", lambda: rk.sample_logits(logits[:, :3], 0.7, seed=2))
    compare("distinct", lambda: rk.multinomial(weights[:9] ** 9, 3, seed=2))
    compare("table", lambda: rk.multinomial(weights[:40], 50, True, seed=2))


if __name__ == "__main__":
    source.Source.shortcut = lambda *_: None  # the interpreter has no PTX
    with through_triton(interpret):
        assert all(answer(counter, key, "cpu") == expected for counter, key, expected in KNOWN)
    samplers()
    sample_looped.LEAST_PROGRAMS = 1  # so that a program takes several pieces
    looped()
    reductions()
    choices()
    shards()
