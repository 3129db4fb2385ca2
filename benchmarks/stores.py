"""What writing past the cache gains for large CPU outputs, alone and with the next read counted.

python benchmarks/stores.py [THREADS ...]

Rates are GB/s of float32 output. The streaming rate is that of a formula that draws nothing.
"""

import os
import statistics
import sys
import tempfile
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import torch
from tabulate import tabulate

import randviz_kernels as rk
from randviz_kernels.backends.cpu import sample_loop

# For each thread, this fits in the second-level cache.
CACHED_BYTES = 2**20
LARGE_BYTES = 2**25, 2**27, 2**30


@rk.sampler
def constant(rng, value):
    return value


FILLS = {
    "constant": lambda x: constant(x, 1.0),
    "uniform": rk.uniform_,
    "normal": rk.normal_,
    "exponential": rk.exponential_,
}


def rate(fill, size, then_read=False):
    x = torch.zeros(size // 4)
    call = (lambda: fill(x).sum()) if then_read else partial(fill, x)
    call()
    times = timeit.repeat(call, number=1, repeat=max(3, min(50, 2**29 // size)))
    return size / statistics.median(times) / 1e9


def measure(thread_counts, streams):
    """Runs in a new process, with a code cache of its own: the threshold is compiled in."""
    if not streams:
        sample_loop.STREAMED_BYTES = 2**62
    rates = {}
    with tempfile.TemporaryDirectory() as os.environ["RANDVIZ_CACHE_DIR"]:
        for threads in thread_counts:
            torch.set_num_threads(threads)
            for name, fill in FILLS.items():
                alone = [rate(fill, size) for size in (CACHED_BYTES * threads, LARGE_BYTES[-1])]
                rates[threads, name] = alone + [rate(fill, size, True) for size in LARGE_BYTES]
    return rates


def main(thread_counts):
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        streamed, plain = pool.map(partial(measure, thread_counts), (True, False))
    rows = []
    for (threads, name), (cached, large, *read) in streamed.items():
        _, ordinary, *read_after_ordinary = plain[threads, name]
        limit = min(cached, 0.85 * streamed[threads, "constant"][1])
        row = {"threads": threads, "kernel": name, "in cache": cached, "1 GiB": large}
        row |= {"ordinary stores": ordinary, "of target": large / limit}
        for size, ours, other in zip(LARGE_BYTES, read, read_after_ordinary, strict=True):
            row[f"gain with a read, {size >> 20} MiB"] = ours / other
        rows.append(row)
    print(tabulate(rows, "keys", "pipe", floatfmt=".3g"))


if __name__ == "__main__":
    main([int(n) for n in sys.argv[1:]] or [1, torch.get_num_threads()])
