"""Medians and their intervals, from order statistics: timings follow no particular law."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

CONFIDENCE = 0.99
FEWEST_SAMPLES = 8  # below this not even the whole range of the samples reaches CONFIDENCE


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def within(self, tolerance: float) -> bool:
        """Whether the interval is no wider than plus or minus this fraction."""
        return self.high - self.low <= 2 * tolerance * self.value

    def widened(self, factor: float) -> "Estimate":
        return Estimate(self.value, self.low / factor, self.high * factor)


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


@cache
def _outside(count: int) -> int:
    """How many samples may lie beyond each end of the interval (the sign test)."""
    tails = bdtr(np.arange(count), count, 0.5)
    return int(np.searchsorted(tails, (1 - CONFIDENCE) / 2, side="right")) - 1


def median_estimate(samples: Sequence[float]) -> Estimate:
    if not samples:
        return UNKNOWN
    ordered = sorted(samples)
    outside = _outside(len(ordered))
    if outside < 0:
        return Estimate(median(ordered), 0.0, math.inf)
    return Estimate(median(ordered), ordered[outside], ordered[-1 - outside])


def count_outliers(samples: Sequence[float]) -> int:
    """Samples at over twice the median. They are flagged, never dropped."""
    limit = 2 * median(samples) if samples else 0
    return sum(sample > limit for sample in samples)
