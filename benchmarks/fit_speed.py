"""The time and memory that a fit check takes, leaving out the sampler's own time.

python benchmarks/fit_speed.py cuda
taskset -c 0,1 python benchmarks/fit_speed.py cpu
"""

import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch
from scipy import stats

import randviz
from randviz.operations.catalogue import OPERATIONS
from randviz.sources.libraries.torch_calls import TORCH

CASES = (
    ("normal", "float32", {}),
    ("uniform", "float32", {}),
    ("cauchy", "float32", {}),
    ("normal", "bfloat16", {}),
    ("normal", "float16", {}),
    ("normal", "float64", {}),
    ("bernoulli", "float32", {}),
    ("bernoulli", "bool", {}),
    ("randint", "int64", {"high": 2**40}),
    ("normal", "float32", {"mean": "tensor", "std": "tensor"}),
)


def check_seconds(op, dtype, params, device, samples):
    sampler, sampling_s = TORCH.load(OPERATIONS[op]), 0.0
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None

    def timed(out, **params):
        nonlocal sampling_s
        wait()
        start = time.perf_counter()
        sampler(out, **params)
        wait()
        sampling_s += time.perf_counter() - start

    start = time.perf_counter()
    randviz.check(timed, op, params, dtype, device, samples)
    return time.perf_counter() - start - sampling_s


def peak_gb(device):
    if device == "cuda":
        return torch.cuda.max_memory_allocated() / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def kstest_rate(samples):
    values = np.random.default_rng(0).standard_normal(samples, dtype=np.float32)
    start = time.perf_counter()
    stats.kstest(values, "norm")
    return samples / (time.perf_counter() - start)


def main(device):
    usual, large = (2**30, 2**32) if device == "cuda" else (2**26, 2**28)
    print(
        torch.cuda.get_device_name() if device == "cuda" else f"{torch.get_num_threads()} threads"
    )
    for power in (20, 26) if device == "cpu" else ():
        with ProcessPoolExecutor(1) as apart:  # so that its memory is not counted as the check's
            rate = apart.submit(kstest_rate, 2**power).result()
        print(f"scipy.stats.kstest, 2^{power}: {rate / 1e6:.1f} M/s")
    print(f"first check in the process: {check_seconds(*CASES[0], device, usual):.2f} s")
    for case, samples in [(CASES[0], large), *((case, usual) for case in CASES)]:
        if device == "cuda":
            torch.cuda.reset_peak_memory_stats()
        seconds = statistics.median(check_seconds(*case, device, samples) for _ in range(3))
        print(
            f"{case!s:65} 2^{samples.bit_length() - 1} {seconds:6.3f} s "
            f"{samples / seconds / 1e6:8.0f} M/s, peak {peak_gb(device):.2f} GB"
        )


if __name__ == "__main__":
    main(sys.argv[1])
