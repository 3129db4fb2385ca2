"""The memory ceilings: the best rates at which a device writes, reads and copies."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import Any

import torch

from randviz.timing.blocker import blocker_for
from randviz.timing.buffers import cold_bytes
from randviz.timing.sample import Rates
from randviz.timing.timer import Call

GPU_BYTES = 2**30  # a launch's fixed cost is then under 1%
_SHARE_BYTES = 2**13  # each thread's share is a multiple of this, so its streams stay aligned
_STEADY_S = 0.02  # a pass that takes longer than this is not repeated
_READ_STREAMS = (2, 8)  # AMD's prefetchers do best with few, and Intel's with many


def measure_ceilings(device: str, threads: int) -> Rates:
    return _on_cpu(threads) if device == "cpu" else _on_gpu(device)


def _on_gpu(device: str) -> Rates:
    size = min(GPU_BYTES, torch.cuda.mem_get_info()[0] // 2)
    flat = torch.full((size // 1024 * 256,), 1.5, dtype=torch.float32, device=device)
    first, second = flat.chunk(2)
    blocker = blocker_for(torch.cuda.current_device())

    def rate(call: Call) -> float:
        times = (blocker.latency_s(blocker.run([call] * 2, 200e-6), 2) for _ in range(3))
        return flat.nbytes / min(times) / 1e9

    return Rates(rate(partial(flat.fill_, 1.5)), rate(flat.sum), rate(partial(first.copy_, second)))


def _on_cpu(threads: int) -> Rates:
    from randviz.timing import streaming  # Numba is slow to import

    share = 2 * cold_bytes("cpu") // threads // _SHARE_BYTES * _SHARE_BYTES
    flat = torch.full((share * threads // 4,), 1.5, dtype=torch.float32, device="cpu")
    starts = range(flat.data_ptr(), flat.data_ptr() + flat.nbytes, share)

    def rate(*calls: Call) -> float:
        return max(flat.nbytes / _seconds(call) / 1e9 for call in calls)

    with ThreadPoolExecutor(threads) as pool:

        def everywhere(kernel: Callable[..., Any], *options: int) -> Call:
            kernel(starts[0], _SHARE_BYTES, *options)  # compiles
            return lambda: list(pool.map(lambda start: kernel(start, share, *options), starts))

        read = rate(*(everywhere(streaming.read, streams) for streams in _READ_STREAMS))
        copy = rate(everywhere(streaming.copy))
        write = rate(everywhere(streaming.write))
    # On some cores torch's plain loops do better. Its threads spin on afterwards, so they go last.
    return Rates(max(write, rate(partial(flat.fill_, 1.5))), max(read, rate(flat.sum)), copy)


def _seconds(call: Call) -> float:
    times: list[float] = []
    while len(times) < 2 and sum(times) < _STEADY_S:
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)
