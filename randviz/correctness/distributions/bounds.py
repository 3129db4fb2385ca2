"""Tail probabilities that hold at any depth: exact, or proven upper bounds. Never asymptotic."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from randviz.correctness.counting.counts import Floats, Ints

_LEAST = 1e-300  # in place of an impossible event's 0, so that the commoner one still ranks first


@dataclass(frozen=True, order=True)
class Evidence:
    log_p: float  # already multiplied by the number of tests that this was the worst of
    sentence: str

    def among(self, tests: float) -> "Evidence":
        return Evidence(self.log_p + math.log(tests), self.sentence)


def divergence(hits: Floats | Ints, trials: int | Ints, p: Floats) -> Floats:
    """Trials times the relative entropy of hits / trials from p: Chernoff's exponent."""
    mean = np.maximum(trials * p, _LEAST)
    rest = np.maximum(trials * (1 - p), _LEAST)
    with np.errstate(over="ignore"):
        total = special.kl_div(hits, mean) + special.kl_div(trials - hits, rest)
    return np.asarray(np.clip(total, 0, 1e3 * np.maximum(trials, 1)))


def sigmas(hits: Ints, trials: int | Ints, low: Floats, high: Floats) -> Floats:
    """A signed score whose size is stochastically below a standard normal's, for a binomial with
    any p from low to high. Zubkov and Serov (2013) prove this once a count is moved one step
    towards its mean."""
    over, under = hits - 1 > trials * high, hits + 1 < trials * low
    sign = over.astype(np.int64) - under
    size = np.sqrt(2 * divergence(hits - sign, trials, np.where(over, high, low)))
    return np.where(over, size, np.where(under, -size, 0))


def worst_binomial(hits: Ints, trials: int | Ints, low: Floats, high: Floats) -> tuple[int, float]:
    """Which count strays furthest, and its exact two-sided log p times the number of counts."""
    p = np.clip(hits / np.maximum(trials, 1), low, high)
    exponents = divergence(hits, trials, p)
    i = int(exponents.argmax())
    k, n = int(hits[i]), int(np.broadcast_to(trials, hits.shape)[i])
    if exponents[i] < 1:
        return i, 0.0
    tail = (
        special.betainc(k, n - k + 1, p[i])
        if k > n * p[i]
        else special.betaincc(k + 1, n - k, p[i])
    )
    return i, (math.log(tail) if tail > _LEAST else -float(exponents[i])) + math.log(2 * len(hits))


def chi_square(statistic: float, freedom: int) -> float:
    if statistic <= freedom or not freedom:
        return 0.0
    tail = special.chdtrc(freedom, statistic)
    chernoff = (freedom * (1 + math.log(statistic / freedom)) - statistic) / 2
    return math.log(tail) if tail > _LEAST else chernoff


def bernstein(excess: float, variance: float, largest: float) -> float:
    """The two-sided log p of a sum of bounded, centred terms, independent or a martingale's."""
    if excess <= 0 or largest <= 0:
        return 0.0
    return math.log(2) - excess**2 / (2 * (variance + largest * excess / 3))
