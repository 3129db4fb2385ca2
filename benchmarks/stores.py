"""What writing past the cache gains for large CPU outputs, alone and with the next read counted.

python benchmarks/stores.py [THREADS ...]

Rates are GB/s of float32 output. The streaming rate is that of a formula that draws nothing.
"""

import math
import statistics
import sys
import timeit
from functools import partial
from unittest import mock

import torch
from tabulate import tabulate

import randviz_kernels as rk
from randviz_kernels.backends.cpu import sample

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


def rates(fill):
    alone = [rate(fill, size) for size in (CACHED_BYTES * torch.get_num_threads(), LARGE_BYTES[-1])]
    return alone + [rate(fill, size, True) for size in LARGE_BYTES]


def rows(threads):
    torch.set_num_threads(threads)
    streaming = rate(FILLS["constant"], LARGE_BYTES[-1])
    for name, fill in FILLS.items():
        cached, large, *read = rates(fill)
        with mock.patch.object(sample, "STREAMED_BYTES", math.inf):
            _, ordinary, *read_after_ordinary = rates(fill)
        row = {"threads": threads, "kernel": name, "in cache": cached, "1 GiB": large}
        row |= {"ordinary stores": ordinary, "of target": large / min(cached, 0.85 * streaming)}
        for size, ours, other in zip(LARGE_BYTES, read, read_after_ordinary, strict=True):
            row[f"gain with a read, {size >> 20} MiB"] = ours / other
        yield row


def main(thread_counts):
    table = [row for threads in thread_counts for row in rows(threads)]
    print(tabulate(table, "keys", "pipe", floatfmt=".3g"))


if __name__ == "__main__":
    main([int(n) for n in sys.argv[1:]] or [1, torch.get_num_threads()])
