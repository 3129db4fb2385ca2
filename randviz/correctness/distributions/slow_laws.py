"""Stand-ins for the methods that SciPy falls back on where a law has no formula for them.

Its generic quantile is a root search for each point, and its generic discrete CDF sums the whole
support up to each point, which exhausts memory in a long tail such as Zipf's.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from randviz.correctness.counting.counts import Floats
from randviz.correctness.distributions.law import density_of, evaluating

_TABULATED = 2**20  # values; the mass beyond them is known, but not where it lies
_KNOTS = np.concatenate([2.0 ** np.arange(-30, -4, 2), np.arange(1, 9) / 16])


def quickened(frozen: Any) -> Any:
    family = type(frozen.dist)
    if hasattr(frozen.dist, "xk"):  # given as a list of values
        shift = frozen.support()[0] - frozen.dist.xk[0]
        return Tabulated.listing(frozen.dist.xk + shift, frozen.dist.pk)
    if family._cdf is stats.rv_discrete._cdf and np.isfinite(frozen.support()[0]):
        return Tabulated.of(frozen)
    if family._ppf is stats.rv_continuous._ppf:
        with evaluating("ppf"):
            return _Interpolated(frozen, frozen.ppf(_KNOTS), frozen.isf(_KNOTS))
    return frozen


@dataclass(frozen=True)
class _Interpolated:
    """Quantiles only place the bins, so they need not be exact. The CDF stays SciPy's own."""

    frozen: Any
    lower: Floats
    upper: Floats

    def cdf(self, x: Floats) -> Any:
        return self.frozen.cdf(x)

    def sf(self, x: Floats) -> Any:
        return self.frozen.sf(x)

    def pdf(self, x: Floats) -> Floats:
        return density_of(self.frozen, x)

    def ppf(self, tails: Floats) -> Floats:
        lower = np.interp(np.log(tails), np.log(_KNOTS), self.lower)
        return np.where(tails > 0.5, self.isf(1 - tails), lower)

    def isf(self, tails: Floats) -> Floats:
        return np.interp(np.log(tails), np.log(_KNOTS), self.upper)


@dataclass(frozen=True)
class Tabulated:
    values: Floats
    cumulative: Floats  # from 0, before the first value
    complete: bool = False  # no mass lies past the last value

    @staticmethod
    def listing(values: Floats, mass: Floats) -> "Tabulated":
        running = np.cumsum(np.append(0, mass[mass > 0]))
        return Tabulated(np.asarray(values, np.float64)[mass > 0], running / running[-1], True)

    @staticmethod
    def of(frozen: Any) -> "Tabulated":
        low, high = frozen.support()
        values = low + np.arange(min(high - low + 1, _TABULATED), dtype=np.float64)
        with np.errstate(all="ignore"):
            mass = np.nan_to_num(frozen.pmf(values))
        return Tabulated(values, np.minimum(np.cumsum(np.append(0, mass)), 1))

    def support(self) -> tuple[float, float]:
        return self.values[0], self.values[-1]

    def cdf(self, x: Floats) -> Floats:
        known = self.cumulative[np.searchsorted(self.values, x, side="right")]
        return known if self.complete else np.where(x > self.values[-1], np.nan, known)

    def sf(self, x: Floats) -> Floats:
        return 1 - self.cdf(x)

    def ppf(self, tails: Floats) -> Floats:
        return self.values[np.searchsorted(self.cumulative[1:-1], tails)]

    def isf(self, tails: Floats) -> Floats:
        return self.ppf(1 - tails)
