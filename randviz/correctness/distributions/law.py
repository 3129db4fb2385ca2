"""A distribution as the checks see it: its two tails, its quantiles and its exact support."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from randviz.correctness.counting.counts import Floats
from randviz.errors import InputError, explain

USE_LIKE = "use an Operation with like= and the law's own sampler, such as its rvs"

# An end of the support is remote if the last 2^-32 of the mass stops short of it by this share of
# that quantile's distance from the median.
_REMOTE_MASS, _REMOTE_SHARE = 2.0**-32, 0.05


@dataclass(frozen=True)
class Law:
    frozen: Any  # has SciPy's cdf, sf, ppf and isf, of the values less `origin`
    discrete: bool
    low: float  # Python integers where the law is of integers, so that they are exact
    high: float
    open_low: bool = False
    open_high: bool = False
    origin: int = 0
    written: Any = None  # the Distribution that it was made from, with its arguments

    def below(self, x: Floats) -> Floats:
        return self._evaluate("cdf", np.floor(x) if self.whole else x)

    def above(self, x: Floats) -> Floats:
        return self._evaluate("sf", np.floor(x) if self.whole else x)

    def density(self, x: Floats) -> Floats:
        """The pdf, or a discrete law's pmf. NaN where the law cannot say."""
        return density_of(self.frozen, x, self.discrete)

    def quantiles(self, tails: Floats) -> tuple[Floats, Floats]:
        """The values with this much mass below them, and those with this much above."""
        return self._evaluate("ppf", tails), self._evaluate("isf", tails)

    def _evaluate(self, method: str, x: Floats) -> Floats:
        with evaluating(method):
            return np.asarray(getattr(self.frozen, method)(x), dtype=np.float64)

    @cached_property
    def median(self) -> float:
        return float(self._evaluate("ppf", np.array([0.5]))[0])

    @cached_property
    def whole(self) -> bool:
        """Whether it gives only integers."""
        atoms = getattr(self.frozen, "values", np.zeros(1))  # listed, where the law is a table
        return self.discrete and self.median.is_integer() and bool(np.all(atoms % 1 == 0))

    @property
    def atoms(self) -> bool:
        """Whether it is discrete, with values that are not all integers and so get rounded."""
        return self.discrete and not self.whole

    @cached_property
    def endless(self) -> tuple[bool, bool]:
        """For the lower and the upper side: whether its tail dies away before the support ends.

        At any other end, a sampler may give the end itself when its uniform is at its least.
        """
        ends = float(self.low - self.origin), float(self.high - self.origin)
        last = [float(x[0]) for x in self.quantiles(np.array([_REMOTE_MASS]))]
        low, high = (
            math.isinf(end) or abs(end - x) > _REMOTE_SHARE * abs(x - self.median) + self.whole
            for end, x in zip(ends, last, strict=True)
        )
        return low or self.open_low, high

    @property
    def bounded(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    @cached_property
    def tail_index(self) -> float:
        """Roughly, the order from which moments cease to exist: 1 for Cauchy."""
        near, far = np.abs(np.array(self.quantiles(np.array([1e-4, 1e-8]))) - self.median).max(0)
        return math.log(1e4) / math.log(far / near) if far > near > 0 else math.inf


@contextmanager
def evaluating(method: str) -> Iterator[None]:
    """Silences the warnings that far tails bring, and refuses a law whose numerics break down."""
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
    except (ArithmeticError, RuntimeError, SystemError, ValueError) as error:
        raise InputError(f"this law's {method} raised {explain(error)}; {USE_LIKE}") from error


def density_of(frozen: Any, x: Floats, discrete: bool = False) -> Floats:
    method = getattr(frozen, "pmf" if discrete else "pdf", None)
    # Without a formula SciPy differentiates the CDF, in steps that ignore the law's width.
    derived = getattr(type(getattr(frozen, "dist", None)), "_pdf", None) is stats.rv_continuous._pdf
    if method and not derived:
        with suppress(InputError), evaluating("density"):  # SciPy's nct overflows in its far tails
            return np.asarray(method(x), dtype=np.float64)
    return np.full(np.shape(x), np.nan)
