"""Times a function on a GPU: its device time and its host cost, apart."""

import torch

from randviz.timing.blocker import Batch, blocker_for
from randviz.timing.timer import MakeCalls, Sample, run_batch

BATCH_S = 200e-6  # long enough to hide the events' jitter, short enough to fit the launch queue
MOST_CALLS = 16
SLACK_S = 60e-6  # for recording the two events


class DeviceTimer:
    def __init__(self, make_calls: MakeCalls) -> None:
        self._make_calls = make_calls
        self._blocker = blocker_for(torch.cuda.current_device())
        self._blocker.run(make_calls(1), 0)  # compiles, loads and fills the allocator's cache
        self._host_s = self._blocker.run(make_calls(1), 0).host_s
        batch = self._queued(1)
        self._synchronises = batch.overtaken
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

    def _queued(self, count: int) -> Batch:
        """A batch that the host finished queueing in time, if a longer hold can achieve that."""
        hold_s = 1.3 * count * self._host_s + SLACK_S
        for extra_s in (0, hold_s + 500e-6, 2 * hold_s + 20e-3):
            batch = self._blocker.run(self._make_calls(count), hold_s + extra_s)
            if not batch.overtaken:
                break
        return batch
