"""The most memory that a call holds at once, from torch's allocator and from NumPy's."""

import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch

_PYTHON_BYTES = 2**14  # tracemalloc sees Python's own objects too; less than this is no array


@dataclass
class Peak:
    bytes: int = 0


@contextmanager
def peak_memory(on_gpu: bool) -> Iterator[Peak]:
    """Above what was held at the start. Its figure is set when the block ends."""
    peak = Peak()
    with _on_gpu(peak) if on_gpu else _on_cpu(peak):
        yield peak


@contextmanager
def _on_gpu(peak: Peak) -> Iterator[None]:
    def requested(which: str) -> int:  # unlike allocated bytes, these are not rounded up
        return int(torch.cuda.memory_stats_as_nested_dict()["requested_bytes"]["all"][which])

    torch.cuda.reset_peak_memory_stats()
    before = requested("current")
    yield
    peak.bytes = requested("peak") - before


@contextmanager
def _on_cpu(peak: Peak) -> Iterator[None]:
    """The allocator keeps no figures. torch's older profiler takes 0.1 ms and needs no CUPTI."""
    autograd: Any = torch.autograd
    options = torch._C._profiler._ExperimentalConfig()
    memory_only = False, True, False, False, False  # shapes, memory, stacks, flops, modules
    autograd._enable_profiler_legacy(
        autograd.ProfilerConfig(autograd.ProfilerState.CPU, *memory_only, options)
    )
    tracemalloc.start()
    try:
        yield
    finally:
        traced = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        threads = autograd._disable_profiler_legacy()
    changes = [
        e.cpu_memory_usage() for events in threads for e in events if e.kind() == "memory_alloc"
    ]
    peak.bytes = max(accumulate(changes, initial=0)) + traced * (traced > _PYTHON_BYTES)
