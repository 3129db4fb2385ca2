"""The sample count that each planted fault needs, and how often sound samplers are flagged.

python -m benchmarks.fit_power faults
python -m benchmarks.fit_power alarms 100   # seeds for each case
python -m benchmarks.fit_power like         # the two-sample test's power and false alarms
python -m benchmarks.fit_power rounding     # float32 formulas at 2^32 samples, on a GPU
"""

import collections
import multiprocessing
import sys

import torch

import randviz
from randviz.operations.catalogue import OPERATIONS
from tests.profiler.correctness.examples import DROPOUT, dropout
from tests.profiler.correctness.faults import FAULTS
from tests.profiler.correctness.sound import AWKWARD, float32_sampler, numpy_sampler

SEEDS = 5
SAMPLERS = [
    *(
        (op.name, dtype, {})
        for op in OPERATIONS.values()
        if op.law and op.fills
        for dtype in op.dtypes
    ),
    *((op, "float32", params) for op, params in AWKWARD),
    *(("bernoulli", "bool", {"p": p}) for p in (0.01, 1e-4, "tensor")),
    ("normal", "float32", {"mean": "tensor", "std": "tensor"}),
]


def needed(index):
    """The least power of four that catches the fault with every seed."""
    fault = FAULTS[index]
    for power in range(10, 29, 2):
        case = (fault.sampler, fault.law, fault.params, fault.dtype, "cpu", 2**power)
        if all(randviz.check(*case, seed=seed).verdict == fault.verdict for seed in range(SEEDS)):
            return f"| {fault.what} | `{fault.law}` | `{fault.verdict}` | 2^{power} |"
    return f"| {fault.what} | `{fault.law}` | missed | |"


def loosened(seed):
    op, dtype, params = SAMPLERS[seed % len(SAMPLERS)]
    samples = 2 ** (8 + seed // len(SAMPLERS) % 13)
    fit = randviz.check(
        numpy_sampler(op, seed), op, params, dtype, "cpu", samples, false_alarm_rate=0.01
    )
    if fit.findings:
        print(fit, flush=True)
    return bool(fit.findings)


NOISE = randviz.Operation("normal", like=lambda out: out.normal_())
LIKE_FAULTS = {
    "Dropout reads its neighbour": (DROPOUT, lambda x, p: dropout(x.roll(1), p)),
    "Dropout's scale is 0.01% too large": (DROPOUT, lambda x, p: dropout(x, p) * 1.0001),
    "Dropout drops 11% for 10%": (DROPOUT, lambda x, p: dropout(x, 0.11) * (0.89 / 0.9)),
    "Dropout drops 10.2% for 10%": (DROPOUT, lambda x, p: dropout(x, 0.102) * (0.898 / 0.9)),
    "A normal's mean is off by 0.01": (NOISE, lambda out: out.normal_(0.01)),
    "A normal's standard deviation is 1% too large": (NOISE, lambda out: out.normal_(0, 1.01)),
    "A normal's tails are clipped at 3.5 σ": (NOISE, lambda out: out.normal_().clamp_(-3.5, 3.5)),
    "One normal value in 2^16 is 100": (
        NOISE,
        lambda out: out.normal_().masked_fill_(torch.rand_like(out) < 2**-16, 100),
    ),
}


def like_needed(what):
    operation, function = LIKE_FAULTS[what]
    for power in range(14, 27, 2):
        options = {"device": "cpu", "samples": 2**power, "sizes": 2 ** (power - 8)}
        fits = (randviz.check(function, operation, seed=seed, **options) for seed in range(SEEDS))
        if all(fit.verdict == "fail" for fit in fits):
            return f"| {what} | 2^{power} |"
    return f"| {what} | missed |"


def like_loosened(seed):
    operation, dtype = (NOISE, DROPOUT)[seed % 2], ("float32", "bfloat16")[seed // 2 % 2]
    options = {"samples": 2**16, "sizes": 2 ** (4 + seed % 7), "false_alarm_rate": 0.1}
    return bool(randviz.check("like", operation, None, dtype, "cpu", seed=seed, **options).findings)


def rounding():
    usual = [(op, {}) for op in dict(AWKWARD)]
    for turn, (op, params) in enumerate([*usual, *AWKWARD]):
        for sampler in ("torch", float32_sampler(op, (24, 32)[turn % 2])):
            print(randviz.check(sampler, op, params, "float32", "cuda", 2**32), flush=True)


def main(task, seeds="100"):
    if task == "rounding":
        return rounding()
    with multiprocessing.get_context("spawn").Pool(None, torch.set_num_threads, (1,)) as pool:
        if task == "faults":
            return print(*pool.imap(needed, range(len(FAULTS))), sep="\n")
        if task == "like":
            print(*pool.imap(like_needed, LIKE_FAULTS), sep="\n")
            return print(
                "flagged:", collections.Counter(pool.imap_unordered(like_loosened, range(400)))
            )
        checks = range(int(seeds) * len(SAMPLERS))
        return print("flagged:", collections.Counter(pool.imap_unordered(loosened, checks, 8)))


if __name__ == "__main__":
    main(*sys.argv[1:])
