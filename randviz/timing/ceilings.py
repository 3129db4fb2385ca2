"""The memory ceilings: the rates of a plain fill, sum and copy."""

from functools import partial

import torch

from randviz.timing.blocker import blocker_for
from randviz.timing.buffers import Call, cold_bytes
from randviz.timing.timer import run_batch

GPU_BYTES = 2**30  # a launch's fixed cost is then under 1%


def measure_ceilings(device: str) -> tuple[float, float, float]:
    """The best write, read and copy rates, in GB/s. A copy counts both directions."""
    if device == "cpu":
        size = 2 * cold_bytes(device)
    else:
        size = min(GPU_BYTES, torch.cuda.mem_get_info()[0] // 2)
    flat = torch.full((size // 1024 * 256,), 1.5, device=device)
    first, second = flat.chunk(2)
    write, read, copy = (
        flat.nbytes / min(_seconds(call, device) for _ in range(3)) / 1e9
        for call in (partial(flat.fill_, 1.5), partial(flat.sum), partial(first.copy_, second))
    )
    return write, read, copy


def _seconds(call: Call, device: str) -> float:
    if device == "cpu":
        return run_batch([call])
    blocker = blocker_for(torch.cuda.current_device())
    return blocker.latency_s(blocker.run([call] * 2, 200e-6), 2)
