"""When a workload has been sampled enough."""

from collections.abc import Sequence

from randviz.timing.intervals import FEWEST_SAMPLES, median_estimate
from randviz.timing.speedup import Noise, paired_speedup, verdict

MOST_SAMPLES = 200
# An undecided comparison may run to this many budgets; to more, if it has had few rounds.
OVERTIME, FEW_ROUNDS, LONG_OVERTIME = 5, 40, 25


def enough(samples: Sequence[Sequence[float]], noise: Noise, budgets_spent: float) -> bool:
    """`samples` holds one list for each implementation, the baseline first."""
    rounds = len(samples[0])
    if rounds < FEWEST_SAMPLES:
        return False
    overtime = LONG_OVERTIME if rounds < FEW_ROUNDS else OVERTIME
    if rounds >= MOST_SAMPLES or budgets_spent >= overtime:
        return True
    if budgets_spent < 1 and not all(median_estimate(s).within(noise.tight) for s in samples):
        return False
    speedups = (paired_speedup(samples[0], other) for other in samples[1:])
    return all(verdict(s, noise.margin, noise.same) != "unclear" for s in speedups)
