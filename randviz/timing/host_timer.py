"""Times a function on the CPU."""

import torch

from randviz.timing.pace import others_waited_s, probe_s, waited_s
from randviz.timing.sample import Sample
from randviz.timing.timer import MakeCalls, run_batch

# Well under a scheduler's time slice, so that on a busy machine most batches run undisturbed
# and the median ignores the rest.
BATCH_S = 300e-6
MOST_CALLS = 100
WARM_UP_S = 1e-3
# A team is as slow as its last thread. One that waits this long for a core has lost a time slice,
# where waking takes far less; a long batch can lose this share unharmed.
SLICE_S, HARMLESS_SHARE = 1e-3, 0.25


class HostTimer:
    def __init__(self, make_calls: MakeCalls, first_s: float) -> None:
        """`first_s` is what one call has been seen to take at most."""
        self._make_calls = make_calls
        times = [first_s]
        while sum(times) < WARM_UP_S and len(times) < 10:
            times.append(run_batch(make_calls(1)))
        self.calls = max(1, min(MOST_CALLS, round(BATCH_S / min(times))))
        self._brief = min(times) < WARM_UP_S

    def sample(self, count: int) -> Sample:
        calls = self._make_calls(count + self._brief)
        threaded = torch.get_num_threads() > 1
        others_waited, waited = others_waited_s() if threaded else 0, waited_s()
        if self._brief:
            calls.pop(0)()  # thread pools have gone to sleep, and other code has run
        latency_s = run_batch(calls)
        pace_s, batch_s = probe_s(), latency_s * count
        running_s = max(batch_s - (waited_s() - waited), batch_s / 10)
        lost_s = others_waited_s() - others_waited if threaded else 0
        contended = lost_s > max(SLICE_S, HARMLESS_SHARE * batch_s)
        return Sample(latency_s, None, count, False, pace_s * batch_s / running_s, contended)
