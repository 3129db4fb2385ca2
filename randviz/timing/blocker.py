"""Holds the GPU with a spinning kernel while the host queues a batch behind it.

The batch then runs back to back, so the events around it see none of the host's cost. The spin
ends by itself: a function that waits for the GPU, or loads a kernel, cannot deadlock.

The events span the whole CUDA context, so work on any stream is held back and timed alike.
"""

import ctypes
from functools import cache, partial
from statistics import median
from typing import NamedTuple

import torch

from randviz.timing.timer import Call, run_batch

EVENT_RESOLUTION_S = 32e-9
# Back to back, an empty kernel takes a fixed period. CUPTI counts about half of that as the
# kernel; the rest is the gap between launches. benchmarks/timer.py shows both.
GAP_SHARE = 0.5


class Batch(NamedTuple):
    device_s: float  # between the events, for the whole batch
    host_s: float  # per call
    overtaken: bool  # the spin ended before the host had queued everything


class Blocker:
    def __init__(self) -> None:
        self._start = torch.cuda.Event(enable_timing=True)
        self._end = torch.cuda.Event(enable_timing=True)
        self._start.record()  # an event has no handle until it is first recorded
        self._end.record()
        self._driver, self._context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        self._driver.cuCtxGetCurrent(ctypes.byref(self._context))
        self.sees_every_stream = hasattr(self._driver, "cuCtxRecordEvent")  # from CUDA 12.5 on
        self._cycles_per_s = 2e9
        for _ in range(3):  # also brings the clocks up from idle
            spin = self.run([partial(torch.cuda._sleep, 10**7)], 0)
        self._cycles_per_s = 10**7 / spin.device_s
        one, many = (self._empty_batch_s(count) for count in (1, 33))
        self.period_s = (many - one) / 32
        self._events_s = one - self.period_s

    def run(self, calls: list[Call], hold_s: float) -> Batch:
        torch.cuda._sleep(int(hold_s * self._cycles_per_s))
        self._start.record()
        if self.sees_every_stream:
            self._for_context("cuCtxWaitEvent", self._start)
            host_s = run_batch(calls)
            self._for_context("cuCtxRecordEvent", self._end)
        else:
            host_s = run_batch(calls)
            self._end.record()
        overtaken = self._start.query()
        torch.cuda.synchronize()  # of the device, so that any stream's fault lands on this case
        return Batch(self._start.elapsed_time(self._end) / 1e3, host_s, overtaken)

    def latency_s(self, batch: Batch, calls: int) -> float:
        """Device time per call, less the cost of the events and of one gap between launches."""
        latency_s = (batch.device_s - self._events_s) / calls - GAP_SHARE * self.period_s
        return max(latency_s, EVENT_RESOLUTION_S)

    def saw_nothing(self, batch: Batch) -> bool:
        """Whether a single call took less than an empty kernel does."""
        return batch.device_s < self._events_s + GAP_SHARE * self.period_s

    def _for_context(self, routine: str, event: torch.cuda.Event) -> None:
        handle = ctypes.c_void_p(event.cuda_event)
        if status := getattr(self._driver, routine)(self._context, handle):
            torch.cuda.synchronize()  # raises the fault itself, if a kernel caused one
            raise RuntimeError(f"CUDA's {routine} returned error {status}")

    def _empty_batch_s(self, count: int) -> float:
        calls: list[Call] = [partial(torch.cuda._sleep, 0)] * count
        return median(self.run(calls, 1e-3).device_s for _ in range(9))


@cache
def blocker_for(index: int) -> Blocker:
    with torch.cuda.device(index):
        return Blocker()
