"""Stand-ins for the methods that SciPy falls back on where a law has no formula for them.

Its generic quantile is a root search for each point, and its generic discrete CDF sums the whole
support up to each point, which exhausts memory in a long tail such as Zipf's.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from randviz.correctness.counting.counts import Floats

_TABULATED = 2**20  # values; the mass beyond them is known, but not where it lies
_KNOTS = np.concatenate([2.0 ** np.arange(-30, -4, 2), np.arange(1, 9) / 16])


def quickened(frozen: Any) -> Any:
    family = type(frozen.dist)
    if family._cdf is stats.rv_discrete._cdf and np.isfinite(frozen.support()[0]):
        return _Tabulated.of(frozen)
    if family._ppf is stats.rv_continuous._ppf:
        with np.errstate(all="ignore"):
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

    def ppf(self, tails: Floats) -> Floats:
        return np.interp(np.log(tails), np.log(_KNOTS), self.lower)

    def isf(self, tails: Floats) -> Floats:
        return np.interp(np.log(tails), np.log(_KNOTS), self.upper)


@dataclass(frozen=True)
class _Tabulated:
    values: Floats
    cumulative: Floats  # from 0, before the first value

    @staticmethod
    def of(frozen: Any) -> "_Tabulated":
        low, high = frozen.support()
        values = low + np.arange(min(high - low + 1, _TABULATED), dtype=np.float64)
        with np.errstate(all="ignore"):
            mass = np.nan_to_num(frozen.pmf(values))
        return _Tabulated(values, np.minimum(np.cumsum(np.append(0, mass)), 1))

    def cdf(self, x: Floats) -> Floats:
        known = self.cumulative[np.searchsorted(self.values, x, side="right")]
        return np.where(x > self.values[-1], np.nan, known)

    def sf(self, x: Floats) -> Floats:
        return 1 - self.cdf(x)

    def ppf(self, tails: Floats) -> Floats:
        return self.values[np.searchsorted(self.cumulative[1:-1], tails)]

    def isf(self, tails: Floats) -> Floats:
        return self.ppf(1 - tails)
