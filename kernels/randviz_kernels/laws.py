"""Each law's declaration: its dtypes, the parameters it accepts, and the formula that draws it.

A parameter is a number or, where a tensor is allowed, that tensor's dtype. Complex tensors
are filled through their real view, so their recipes have a real dtype.
"""

import inspect
import math
from collections.abc import Callable
from typing import NamedTuple

import torch

from . import dtypes
from .dtypes import COMPLEX, FLOATS, INTEGERS, WIDE_UNSIGNED, dtype_name, natural_width, working
from .formulas import distributions
from .formulas.elementary import TANGENT_SIZE
from .recipes import Domain, Parameter, Recipe, Scalar, recipe

Declaration = Callable[..., Recipe]


class Law(NamedTuple):
    declaration: Declaration
    dtypes: tuple[torch.dtype, ...]
    takes_tensors: bool
    parameters: tuple[str, ...]


LAWS: dict[str, Law] = {}

# Below this p, the 24 bits of a float32 exponential would favour some numbers of trials.
SMALL_P = 2.0**-8
# The largest standard normal from each width of draw, and standard exponential in each precision.
FURTHEST_NORMAL = {16: 6.8, 32: 6.8, 64: 9.6}
FURTHEST_EXPONENTIAL = {torch.float32: 23, torch.float64: 46}
LN2 = math.log(2)
_WORD = {16: torch.uint32, 32: torch.uint32, 64: torch.uint64}


def law(*allowed: torch.dtype, takes_tensors: bool = False) -> Callable[[Declaration], Declaration]:
    def register(declaration: Declaration) -> Declaration:
        parameters = tuple(inspect.signature(declaration).parameters)[1:]
        LAWS[declaration.__name__] = Law(declaration, allowed, takes_tensors, parameters)
        return declaration

    return register


def require(condition: bool, name: str, value: float, needed: str) -> None:
    if not condition:
        raise ValueError(f"{name} must be {needed}, not {value}")


def real(name: str, value: float, dtype: torch.dtype, share: float = 1) -> Scalar:
    """A parameter in the dtype's working precision, within a share of that type's range."""
    limit = dtypes.largest(working(dtype)) * share
    require(abs(value) <= limit, name, value, f"a number from {-limit:.4g} to {limit:.4g}")
    return Scalar(value, working(dtype))


@law(*FLOATS, *COMPLEX)
def uniform(dtype: torch.dtype, low: float, high: float) -> Recipe:
    dtype = dtype.to_real()
    width, limit = natural_width(dtype), dtypes.largest(dtype)
    for name, bound in ("low", low), ("high", high):
        require(abs(bound) <= limit, name, bound, f"within ±{limit:.5g} for {dtype_name(dtype)}")
    require(low <= high, "high", high, f"at least low ({low})")
    if low == 0 and math.frexp(high)[0] == 0.5 and high >= 2**-60:
        step = Scalar(high / 2 ** max(32, width), working(dtype))
        return recipe(distributions.uniform_from_zero, dtype, width, step)
    least = dtypes.round_up(low, dtype)
    most = least if low == high else dtypes.below(high, dtype)
    require(least <= most, "high", high, f"above the first {dtype_name(dtype)} from low ({least})")
    wider = torch.float32 if width == 16 else torch.float64
    line = Scalar(low, wider), Scalar(high / 2 - low / 2, wider)
    ends = Scalar(least, working(dtype)), Scalar(most, working(dtype))
    if dtype == wider and high - low < 2**44 * math.ulp(max(-low, high)):
        return recipe(distributions.uniform_narrow, dtype, width, *line, ends[1])
    return recipe(distributions.uniform, dtype, width, *line, *ends)


@law(*FLOATS, *COMPLEX, takes_tensors=True)
def normal(dtype: torch.dtype, mean: float | torch.dtype, std: float | torch.dtype) -> Recipe:
    formula = distributions.complex_normal if dtype.is_complex else distributions.normal
    if dtype.is_complex and isinstance(mean, torch.dtype) and not mean.is_complex:
        formula = distributions.complex_normal_about_real
    dtype = dtype.to_real()

    def argument(name: str, value: float | torch.dtype, least: float | None) -> Scalar | Parameter:
        if isinstance(value, torch.dtype):
            domain = None if least is None else Domain(name, least, math.inf)
            return Parameter(working(dtype), value.to_real(), domain)
        require(least is None or value >= least, name, value, f"at least {least}")
        return real(name, value, dtype, 1 if least is None else 1 / FURTHEST_NORMAL[64])

    arguments = argument("mean", mean, None), argument("std", std, 0)
    return recipe(formula, dtype, natural_width(dtype), *arguments)


@law(*FLOATS)
def log_normal(dtype: torch.dtype, mean: float, std: float) -> Recipe:
    require(std > 0, "std", std, "positive")
    width, least = natural_width(dtype), Scalar(dtypes.least_positive(dtype), working(dtype))
    given = real("mean", mean, dtype, 1 / 2), real("std", std, dtype, 1 / 16)
    mean2, std2 = (Scalar(x.value / LN2, x.dtype) for x in given)
    reach, ceiling = std * FURTHEST_NORMAL[width], math.log(dtypes.largest(least.dtype)) - 3
    if mean - reach < math.log(least.value) + 1 or abs(mean) + reach > ceiling:
        return recipe(distributions.log_normal_extreme, dtype, width, mean2, std2, least)
    return recipe(distributions.log_normal, dtype, width, std2, Scalar(math.exp(mean), least.dtype))


@law(*FLOATS)
def exponential(dtype: torch.dtype, lambd: float) -> Recipe:
    slowest = 1 / dtypes.largest(working(dtype))
    require(lambd > slowest, "lambd", lambd, f"positive (above {slowest:.2g})")
    width, least = natural_width(dtype), dtypes.least_positive(dtype)
    floor = [Scalar(least, working(dtype))] if 2.0 ** -(max(32, width) + 2) / lambd < least else []
    return recipe(
        distributions.exponential, dtype, width, Scalar(LN2 / lambd, working(dtype)), *floor
    )


@law(*FLOATS)
def cauchy(dtype: torch.dtype, median: float, sigma: float) -> Recipe:
    require(sigma > 0, "sigma", sigma, "positive")
    arguments = real("median", median, dtype), real("sigma", sigma, dtype, 1 / TANGENT_SIZE)
    return recipe(distributions.cauchy, dtype, natural_width(dtype), *arguments)


@law(*FLOATS, *INTEGERS)
def geometric(dtype: torch.dtype, p: float) -> Recipe:
    require(0 < p <= 1, "p", p, "above 0 and at most 1")
    if dtype == torch.float64 or (p < SMALL_P and dtype.itemsize > 1):
        width, precision = max(32, natural_width(dtype)), torch.float64
    else:
        width, precision = min(32, natural_width(dtype)), torch.float32
    scale = min(-1 / math.log1p(-p), dtypes.largest(precision)) if p < 1 else 2.0**-10
    limit = dtypes.largest(dtype)
    if scale * FURTHEST_EXPONENTIAL[precision] < limit - 1:
        return recipe(distributions.geometric, dtype, width, Scalar(scale * LN2, precision))
    limit = limit if dtype.is_floating_point else min(limit, dtypes.below(2.0**63, precision))
    arguments = Scalar(scale * LN2, precision), Scalar(limit, precision)
    return recipe(distributions.geometric, dtype, width, *arguments)


@law(*FLOATS, *INTEGERS, torch.bool, takes_tensors=True)
def bernoulli(dtype: torch.dtype, p: float | torch.dtype) -> Recipe:
    if isinstance(p, torch.dtype):
        each = Parameter(working(p) if p in FLOATS else torch.float32, p, Domain("p", 0, 1))
        return recipe(distributions.bernoulli_each, dtype, 64 if p == torch.float64 else 16, each)
    require(0 <= p <= 1, "p", p, "from 0 to 1")
    threshold = math.ceil(p * 2**32 - 0.5)
    if threshold == 2**32:
        return recipe(distributions.bernoulli_certain, dtype, 16)
    # A byte of its own decides an element 255 times in 256, unless ones or zeros are rare.
    width = 8 if dtype.itemsize == 1 and 1 / 16 <= p <= 15 / 16 else 16
    return recipe(distributions.bernoulli, dtype, width, Scalar(threshold, torch.uint32))


@law(*FLOATS, *INTEGERS, *WIDE_UNSIGNED, torch.bool)
def randint(dtype: torch.dtype, low: float, high: float) -> Recipe:
    least, most = dtypes.whole_numbers(dtype)
    high = most + 1 if high == math.inf else high
    kind = f"(where {dtype_name(dtype)} holds every one)"
    fits = least <= low <= most and low == int(low)
    require(fits, "low", low, f"an integer from {least} to {most} {kind}")
    fits = low < high <= most + 1 and high == int(high)
    require(fits, "high", high, f"an integer above low ({low}) and at most {most + 1} {kind}")
    low, count = int(low), int(high) - int(low)
    # With its spare bits, a draw then has at least 24 bits more than the count.
    width = 16 if count <= 2**8 else 32 if count <= 2**32 else 64
    narrow = dtype.itemsize < 8 or (width < 64 and low >= -(2**31) and high <= 2**31)
    start = Scalar(low, torch.int32 if narrow else torch.int64)
    if count > 1 and count.bit_count() == 1:
        shift = Scalar(max(32, width) + 1 - count.bit_length(), _WORD[width])
        return recipe(distributions.integers_power_of_two, dtype, width, start, shift)
    return recipe(distributions.integers, dtype, width, start, Scalar(count, _WORD[width]))
