"""Finding the last of several programs to finish, by counting them.

Clearing a counter would take another launch, so the last program sets it back to 0 instead.
Launches that may run at the same time never share one: each stream has its own, and so has each
launch in a CUDA graph, which may be replayed on any stream.
"""
# mypy: ignore-errors
# (Triton evaluates annotations, and its functions take no Python types.)

import threading

import torch
import triton
import triton.language as tl

from ...runtime import internals, keys
from . import driver

# The most counters that a launch uses. Each is an int64.
MOST_COUNTERS = 4096
# The driver hands out memory in pages of this size.
_PAGE_BYTES = 2**21
# CUDA's handle for a default stream that is a different one in each thread.
_PER_THREAD = 2

_lock = threading.Lock()
_of_streams: dict[tuple[int, ...], int] = {}
_unused: dict[int, range] = {}


@triton.jit
def is_last(counter, programs):
    """Whether all the others have arrived. If so, their stores can be read."""
    tl.debug_barrier()  # one thread counts for the program, after every thread's stores
    last = tl.atomic_add(counter, 1, sem="acq_rel") == programs - 1
    if last:
        tl.store(counter, 0)
    return last


def counters(device: int, count: int) -> int:
    """The address of so many counters, for one launch on that GPU's current stream."""
    stream = internals.current_stream(device)
    if stream and keys.capturing(device):
        return _new(device, count)
    owner = (device, stream, threading.get_ident()) if stream == _PER_THREAD else (device, stream)
    return _of_streams.get(owner) or _of_streams.setdefault(owner, _new(device, MOST_COUNTERS))


def _new(device: int, count: int) -> int:
    with _lock:
        if len(unused := _unused.get(device, ())) < count:
            with torch.cuda.device(device):
                start = driver.zeros(device, _PAGE_BYTES)
            unused = range(start, start + _PAGE_BYTES, 8)
        _unused[device] = unused[count:]
    return unused[0]
