"""Unedited programs with and without `rk.enable()`, and what shards and recording cost.

python benchmarks/programs.py cpu|cuda

A CPU uses up to 8 threads. Building the two models needs timm and transformers. Each time is the
median of calls that take turns, after one of each to compile the kernels.
"""

import os
import statistics
import sys
import time
from contextlib import nullcontext
from functools import partial

import torch
from tabulate import tabulate
from torch import distributions, nn

import randviz_kernels as rk
from randviz.profiling.recorder import Recorder
from randviz_kernels.routing.switch import watched
from randviz_kernels.runtime.filling import fill
from randviz_kernels.runtime.shards import Box, fill_box
from randviz_kernels.samplers import gamma, normal


def seconds(call, calls):
    """For each of several calls in a row."""
    wait = torch.cuda.synchronize if torch.cuda.is_initialized() else lambda: None
    wait()
    start = time.perf_counter()
    kept = [call() for _ in range(calls)] if calls == 1 else [call() is None for _ in range(calls)]
    wait()
    elapsed = time.perf_counter() - start
    del kept  # freeing a model is no part of building it
    return elapsed / calls


def in_turns(call, setting, calls=1, rounds=5):
    """Seconds without the setting, and with it."""
    times = [], []
    for _ in range(rounds + 1):
        for own, context in zip(times, (nullcontext, setting), strict=True):
            with context():
                own.append(seconds(call, calls))
    return [statistics.median(own[1:]) for own in times]


def vit():
    import timm

    return timm.create_model("vit_large_patch16_224")


def gpt2():
    from transformers import GPT2Config, GPT2LMHeadModel

    return GPT2LMHeadModel(GPT2Config(n_embd=1024, n_layer=24, n_head=16))


def training_step(device, width, batch, length):
    layer = nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True)
    model = nn.TransformerEncoder(layer, 4).to(device)
    optimiser = torch.optim.SGD(model.parameters(), 1e-3)
    x = torch.randn(batch, length, width, device=device)

    def step():
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16) if device == "cuda" else nullcontext():
            loss = model(x).square().mean()
        loss.backward()
        optimiser.step()

    return step


def counts(device):
    concentration = torch.empty(2**24 if device == "cuda" else 2**22, device=device).uniform_(
        0.2, 5
    )
    rate = torch.rand_like(concentration) + 0.1
    return lambda: distributions.Poisson(distributions.Gamma(concentration, rate).sample()).sample()


def programs(device):
    small, calls = training_step(device, 256, 16, 128), 10 if device == "cuda" else 1
    steps = {"encoder step": small}
    if device == "cuda":
        steps["large encoder step"] = training_step(device, 1024, 64, 512)
    else:
        yield "build ViT-L", *in_turns(vit, rk.enabled, rounds=2)
        yield "build GPT-2 medium", *in_turns(gpt2, rk.enabled, rounds=2)
    yield "gamma-Poisson counts", *in_turns(counts(device), rk.enabled, calls)
    for name, step in steps.items():
        rounds = 31 if step is small and device == "cuda" else 5 if step is small else 3
        yield name, *in_turns(step, rk.enabled, calls, rounds)
        yield (
            f"{name}, recorded",
            *in_turns(step, partial(watched, Recorder("")), calls, rounds),
        )


def tiny_calls(device):
    x = torch.ones(8, device=device)
    calls = {
        "normal_": x.clone().normal_,
        "randn": partial(torch.randn, 8, device=device),
        "randint": partial(torch.randint, 5, (8,), device=device),
        "poisson": partial(torch.poisson, x),
        "dropout": partial(nn.functional.dropout, x),
        "var": x.var,
        "add": partial(torch.add, x, x),
    }
    for name, call in calls.items():
        before, after = in_turns(call, rk.enabled, 2000)
        yield name, 1e6 * before, 1e6 * (after - before)


def shards(device):
    """The rate of filling a quarter of a matrix, over that of a dense tensor of the same size."""
    rows, columns = (2**15, 2**13) if device == "cuda" else (2**12, 2**12)
    cuts = {
        "rows": ((4 * rows, columns), (rows, 0)),
        "columns": ((rows, 4 * columns), (0, columns)),
        "odd columns": ((rows, 4 * columns + 1), (0, columns + 1)),
    }
    for law, params, dtype in (
        (normal.law, (0, 1), torch.float32), (normal.law, (0, 1), torch.bfloat16),
        (gamma.law, (2.5, 1), torch.float32),
    ):  # fmt: skip
        x = torch.empty(rows, columns, dtype=dtype, device=device)
        calls = [partial(fill, law, x, params, None, 0)]
        calls += [
            partial(fill_box, law, x, params, Box.of(*cut, x.shape), True, (0, 0))
            for cut in cuts.values()
        ]
        times = [[seconds(call, 4) for call in calls] for _ in range(6)]
        dense, *others = (statistics.median(own[1:]) for own in zip(*times, strict=True))
        yield {"law": f"{law.name}, {dtype}"} | {
            n: dense / t for n, t in zip(cuts, others, strict=True)
        }


def main(device):
    torch.set_num_threads(min(8, os.cpu_count()))
    for name, before, after in programs(device):
        print(f"{name}: {1e3 * before:.4g} ms, then {1e3 * after:.4g} ms: {before / after:.3g}×")
    print(tabulate(tiny_calls(device), ["", "torch, µs", "added"], "pipe", floatfmt=".1f"), "\n")
    print(tabulate(shards(device), "keys", "pipe", floatfmt=".0%"))


if __name__ == "__main__":
    main(sys.argv[1])
