"""Times a function on the CPU."""

from randviz.measure.pace import probe_s, waited_s
from randviz.measure.timer import MakeCalls, Sample, run_batch

# Well under a scheduler's time slice, so that on a busy machine most batches run undisturbed
# and the median ignores the rest.
BATCH_S = 300e-6
MOST_CALLS = 100
WARM_UP_S = 1e-3


class HostTimer:
    def __init__(self, make_calls: MakeCalls) -> None:
        self._make_calls = make_calls
        run_batch(make_calls(1))  # compiles
        times = [run_batch(make_calls(1))]
        while sum(times) < WARM_UP_S and len(times) < 10:
            times.append(run_batch(make_calls(1)))
        self.calls = max(1, min(MOST_CALLS, round(BATCH_S / min(times))))
        self._brief = min(times) < WARM_UP_S

    def sample(self, count: int) -> Sample:
        calls = self._make_calls(count + self._brief)
        waited = waited_s()
        if self._brief:
            calls.pop(0)()  # thread pools have gone to sleep, and other code has run
        latency_s = run_batch(calls)
        pace_s, batch_s = probe_s(), latency_s * count
        running_s = max(batch_s - (waited_s() - waited), batch_s / 10)
        return Sample(latency_s, None, count, pace_s=pace_s * batch_s / running_s)
