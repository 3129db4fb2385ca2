"""Times a function on a GPU: its device time and its host cost, apart."""

from time import perf_counter

import torch

from randviz.errors import InputError
from randviz.timing.blocker import Batch, blocker_for
from randviz.timing.sample import Sample
from randviz.timing.timer import MakeCalls, run_batch

BATCH_S = 200e-6  # long enough to hide the events' jitter, short enough to fit the launch queue
MOST_CALLS = 16
SLACK_S = 60e-6  # for recording the two events


class DeviceTimer:
    def __init__(self, make_calls: MakeCalls, host_s: float) -> None:
        """`host_s` is what one call has been seen to cost the host."""
        self._make_calls = make_calls
        self._blocker = blocker_for(torch.cuda.current_device())
        self._host_s = host_s
        batch = self._queued(1)
        self._synchronises = batch.overtaken
        if not self._blocker.sees_every_stream:
            self._refuse_other_streams(batch)
        longest_s = max(batch.device_s, batch.host_s)
        self.calls = max(1, min(MOST_CALLS, round(BATCH_S / longest_s)))

    def sample(self, count: int) -> Sample:
        if not self._synchronises:
            batch = self._queued(count)
            if not batch.overtaken:
                self._host_s = batch.host_s
                return Sample(self._blocker.latency_s(batch, count), batch.host_s, count)
        # It waits for the GPU, so nothing can queue behind it. One call behind the blocker gives
        # the device's time, stalls included; another without it gives the host's.
        batch = self._blocker.run(self._make_calls(1), min(self._host_s, 1e-3) + SLACK_S)
        host_s = run_batch(self._make_calls(1))
        torch.cuda.synchronize()
        return Sample(self._blocker.latency_s(batch, 1), host_s, 1, synchronises=True)

    def _refuse_other_streams(self, batch: Batch) -> None:
        """Work that the events missed leaves the stream empty, or goes on after the stream's."""
        for _ in range(3):
            run_batch(self._make_calls(1))
            torch.cuda.current_stream().synchronize()
            start = perf_counter()
            torch.cuda.synchronize()
            if perf_counter() - start < SLACK_S and not self._blocker.saw_nothing(batch):
                return
        raise InputError(
            "its work is not on the current CUDA stream, and only a driver for CUDA 12.5 or later "
            "can time other streams; join them with wait_stream before returning"
        )

    def _queued(self, count: int) -> Batch:
        """A batch that the host finished queueing in time, if a longer hold can achieve that."""
        hold_s = 1.3 * count * self._host_s + SLACK_S
        for extra_s in (0, hold_s + 500e-6, 2 * hold_s + 20e-3):
            batch = self._blocker.run(self._make_calls(count), hold_s + extra_s)
            if not batch.overtaken:
                break
        return batch
