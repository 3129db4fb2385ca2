"""The sample count that each planted fault needs, and how often sound samplers are flagged.

python -m benchmarks.fit_power faults
python -m benchmarks.fit_power alarms 100   # seeds for each case
python -m benchmarks.fit_power rounding     # float32 formulas at 2^32 samples, on a GPU
"""

import collections
import multiprocessing
import sys

import torch

import randviz
from randviz.operations.catalogue import OPERATIONS
from tests.profiler.correctness.faults import FAULTS
from tests.profiler.correctness.sound import AWKWARD, float32_sampler, numpy_sampler

SEEDS = 5
SAMPLERS = [
    *((op.name, dtype, {}) for op in OPERATIONS.values() if op.law for dtype in op.dtypes),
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
    if fit.verdict != "pass":
        print(fit, flush=True)
    return fit.verdict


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
        checks = range(int(seeds) * len(SAMPLERS))
        return print(collections.Counter(pool.imap_unordered(loosened, checks, 8)))


if __name__ == "__main__":
    main(*sys.argv[1:])
