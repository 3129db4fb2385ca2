"""A distribution as the checks see it: its two tails, its quantiles and its exact support."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from randviz.correctness.counting.counts import Floats
from randviz.correctness.distributions.slow_laws import quickened
from randviz.errors import InputError
from randviz.operations.dtypes import DType
from randviz.operations.operation import Operation
from randviz.operations.parameters import Params

_EXACT_INTEGERS = 2**52  # float64 holds every half-integer below this


@dataclass(frozen=True)
class Law:
    frozen: Any  # of the values less `origin`
    discrete: bool
    low: float  # Python integers where the law is of integers, so that they are exact
    high: float
    open_low: bool = False
    open_high: bool = False
    origin: int = 0

    def below(self, x: Floats) -> Floats:
        return self._evaluate("cdf", np.floor(x) if self.whole else x)

    def above(self, x: Floats) -> Floats:
        return self._evaluate("sf", np.floor(x) if self.whole else x)

    def quantiles(self, tails: Floats) -> tuple[Floats, Floats]:
        """The values with this much mass below them, and those with this much above."""
        return self._evaluate("ppf", tails), self._evaluate("isf", tails)

    def _evaluate(self, method: str, x: Floats) -> Floats:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):  # far tails
            return np.asarray(getattr(self.frozen, method)(x), dtype=np.float64)

    @cached_property
    def median(self) -> float:
        return float(self._evaluate("ppf", np.array([0.5]))[0])

    @cached_property
    def whole(self) -> bool:
        """Whether it gives only integers."""
        atoms = getattr(getattr(self.frozen, "dist", None), "xk", np.zeros(1))
        return self.discrete and self.median.is_integer() and bool(np.all(atoms % 1 == 0))

    @property
    def atoms(self) -> bool:
        """Whether it is discrete, with values that are not all integers and so get rounded."""
        return self.discrete and not self.whole

    @property
    def bounded(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    @cached_property
    def tail_index(self) -> float:
        """Roughly, the order from which moments cease to exist: 1 for Cauchy."""
        near, far = np.abs(np.array(self.quantiles(np.array([1e-4, 1e-8]))) - self.median).max(0)
        return math.log(1e4) / math.log(far / near) if far > near > 0 else math.inf


def spelling(frozen: Any) -> str:
    """As the user would write it: gamma(2, scale=3)."""
    given = [*map(str, frozen.args), *(f"{name}={value}" for name, value in frozen.kwds.items())]
    return f"{frozen.dist.name}({', '.join(given)})"


def scipy_law(frozen: Any) -> Law:
    """Takes a frozen one-dimensional scipy.stats distribution."""
    with np.errstate(all="ignore"):
        ends = frozen.support()
    if np.ndim(ends[0]) or np.ndim(ends[1]) or math.isnan(ends[0]):
        raise InputError(
            f"{spelling(frozen)} is not one valid law; give each argument as a single finite "
            "number within the range that SciPy documents"
        )
    low, high = (np.asarray(end).item() for end in ends)
    discrete = isinstance(frozen.dist, stats.rv_discrete)
    if discrete and high - low == 1 and not (mass := frozen.pmf([low, high])).all():
        low = high = high if mass[1] else low  # a certainty, such as Bernoulli with p = 0
    law = Law(quickened(frozen), discrete, low, high)
    if not math.isfinite(law.median):
        raise InputError(
            f"this {frozen.dist.name} law is too wide to evaluate in float64; use a smaller scale"
        )
    return law


def operation_law(operation: Operation, dtype: DType, params: Params) -> Law:
    """Takes checked scalar parameters."""
    assert operation.law
    if not operation.half_open:
        law = scipy_law(operation.law(stats, dtype, **params))
        return Law(law.frozen, law.discrete, law.low, law.high, open_low=operation.positive)
    low, high = (params[name] for name in operation.half_open)
    far = dtype.kind == "int" and abs(low) > _EXACT_INTEGERS > high - low
    origin = math.ceil(low) if far else 0
    shifted = {name: math.ceil(params[name]) - origin for name in operation.half_open if far}
    law = scipy_law(operation.law(stats, dtype, **{**params, **shifted}))
    if law.discrete:
        return Law(law.frozen, True, math.ceil(low), math.ceil(high) - 1, origin=origin)
    return Law(law.frozen, False, low, high, open_high=True)
