"""The mathematics that a formula may use, as `rk.math`. Each function also takes plain numbers.

Infinities and NaN behave as in torch. docs/formulas.md lists each function's accuracy.
"""

import math
from collections.abc import Callable
from functools import wraps
from math import e, inf, nan, pi
from typing import Any, TypeVar

import torch
from torch import float32, float64

from ..dtypes import dtype_name
from . import elementary, lanes, series
from .elementary import FRACTION_BITS, LN2
from .lanes import FormulaError, Lanes, constant, polynomial
from .rng import Uniform
from .tracing import Trace

__all__ = [
    "acos", "asin", "atan", "ceil", "copysign", "cos", "e", "erf", "erfc", "erfinv", "exp", "exp2",
    "expm1", "floor", "fma", "inf", "isnan", "lgamma", "log", "log1p", "log2", "maximum", "minimum",
    "nan", "pi", "pow", "round", "sin", "sqrt", "tan", "tanh", "where",
]  # fmt: skip

# log(2) and pi / 2 as sums of floats, so that multiples of them can be subtracted exactly.
_LN2_PARTS = {float32: (0.6931471824645996, -1.9046542e-09), float64: (LN2, 2.3190468138462996e-17)}
_QUARTER_TURN_PARTS = pi / 2, 6.123233995736766e-17, -1.4973849048591698e-33
# Up to here, those parts find an angle's place in the turn to float64's precision.
_LARGEST_ANGLE = 2.0**45
# Beyond these, 2^x is 0 or infinite and erfc(x) is 0.
_LARGEST_POWER = {float32: 160, float64: 1100}
_ERFC_END = {float32: 10.5, float64: 27.5}

F = TypeVar("F", bound=Callable[..., Lanes])


def _public(on_tensors: Callable[..., Any], floats_only: bool = True) -> Callable[[F], Any]:
    """Numbers alone are computed at once, by torch. Among lanes they become constants."""

    def decorate(function: F) -> Callable[..., Any]:
        @wraps(function)
        def call(*arguments: Any) -> Any:
            model = next((x for x in arguments if isinstance(x, Lanes)), None)
            if model is None:
                if any(isinstance(x, torch.Tensor) for x in arguments):
                    return on_tensors(*map(torch.as_tensor, arguments))
                numbers = (torch.tensor(x, dtype=float64, device="cpu") for x in arguments)
                return on_tensors(*numbers).item()
            if floats_only and model.dtype not in (float32, float64):
                raise FormulaError(
                    f"rk.math.{function.__name__} takes float32 or float64, not "
                    f"{dtype_name(model.dtype)}; convert the value with .to(rng.real)"
                )
            return function(*map(model.like, arguments))

        return call

    return decorate


sqrt = _public(torch.sqrt)(lanes.sqrt)
floor = _public(torch.floor)(lanes.floor)
ceil = _public(torch.ceil)(lanes.ceil)
fma = _public(lambda a, b, c: a * b + c)(lanes.fma)


def where(condition: Any, a: Any, b: Any) -> Any:
    """a where the condition holds, and otherwise b. Both are computed."""
    if isinstance(condition, torch.Tensor):
        return torch.where(condition, a, b)
    if not isinstance(condition, Lanes):
        return a if condition else b
    if not (isinstance(a, Lanes) or isinstance(b, Lanes)):
        assert isinstance(condition.target, Trace)
        a = constant(condition.target, a, condition.target.real)
    return lanes.where(condition, a, b)


@_public(torch.isnan)
def isnan(x: Lanes) -> Lanes:
    return x != x


@_public(torch.minimum, floats_only=False)
def minimum(a: Lanes, b: Lanes) -> Lanes:
    return lanes.where((a < b) | (a != a), a, b)


@_public(torch.maximum, floats_only=False)
def maximum(a: Lanes, b: Lanes) -> Lanes:
    return lanes.where((a > b) | (a != a), a, b)


@_public(torch.copysign)
def copysign(x: Lanes, sign: Lanes) -> Lanes:
    return (abs(x).signed() | (sign.signed() & -(1 << x.width - 1))).view(x.dtype)


@_public(torch.round)
def round(x: Lanes) -> Lanes:
    """To the nearest whole number, and to the even one of two."""
    whole = 2.0 ** FRACTION_BITS[x.width]  # from here on, every float is whole
    return where(abs(x) < whole, copysign(abs(x) + whole - whole, x), x)  # type: ignore[no-any-return]


@_public(torch.log2)
def log2(x: Lanes) -> Lanes:
    if isinstance(x, Uniform):  # its bits resolve what its rounding has lost near 1
        return elementary.log2_unit(x.bits, x.dtype)
    subnormal = x < torch.finfo(x.dtype).tiny
    result = elementary.log2_normal(lanes.where(subnormal, x * 2.0**64, x))
    return _at_ends_of_log(x, lanes.where(subnormal, result - 64, result))


@_public(torch.log)
def log(x: Lanes) -> Any:
    return log2(x) * LN2


@_public(torch.log1p)
def log1p(x: Lanes) -> Lanes:
    return _at_ends_of_log(x + 1, elementary.log2_normal(x + 1, x) * LN2)


def _at_ends_of_log(x: Lanes, result: Lanes) -> Lanes:
    otherwise = lanes.where(x.equals(0), x.like(-inf), nan)
    return lanes.where(x > 0, lanes.where(x < inf, result, inf), otherwise)


@_public(torch.exp2)
def exp2(x: Lanes) -> Lanes:
    held = _within(x, _LARGEST_POWER[x.dtype])
    whole = _nearest(held)
    return _scaled_power(held - whole, whole, x)


@_public(torch.exp)
def exp(x: Lanes) -> Lanes:
    rest = _within(x, _LARGEST_POWER[x.dtype] * LN2)
    whole = _nearest(rest * (1 / LN2))
    for part in _LN2_PARTS[x.dtype]:
        rest = lanes.fma(whole, -part, rest)
    return _scaled_power(rest * (1 / LN2), whole, x)


def _within(x: Lanes, limit: float) -> Lanes:
    return x.at_least(-limit).at_most(limit)


def _nearest(x: Lanes) -> Lanes:
    """`round` for a small x."""
    large = 1.5 * 2.0 ** FRACTION_BITS[x.width]
    return x + large - large


def _scaled_power(fraction: Lanes, whole: Lanes, x: Lanes) -> Lanes:
    """2^(fraction + whole), or NaN where x is. Two factors reach subnormals and infinity."""
    result, shift = elementary.exp2(fraction), FRACTION_BITS[x.width]
    count = whole.to(torch.int32).to(x.signed().dtype)
    for part in count >> 1, count - (count >> 1):
        result = result * (x.like(1).signed() + (part << shift)).view(x.dtype)
    return lanes.where(x.equals(x), result, x)


@_public(torch.expm1)
def expm1(x: Lanes) -> Lanes:
    power = x * (1 / LN2)
    near_zero = power * polynomial(power, elementary.EXP2[x.dtype])
    return lanes.where(abs(power) <= 0.5, near_zero, exp(x) - 1)


def pow(x: Any, y: Any) -> Lanes:
    """x ** y. Unless y is a whole number in the source, a negative x gives NaN."""
    if not (isinstance(x, Lanes) and isinstance(y, (int, float)) and y % 1 == 0):
        return _general_power(x, y)  # type: ignore[no-any-return]
    if y < 0:
        return 1 / pow(x, -y)
    if y < 2:
        return x if y else x.like(1)
    half = pow(x, y // 2)
    return half * half * x if y % 2 else half * half


@_public(torch.pow)
def _general_power(x: Lanes, y: Lanes) -> Lanes:
    return lanes.where(y.equals(0) | x.equals(1), 1, exp2(y * log2(x)))


@_public(torch.tanh)
def tanh(x: Lanes) -> Any:
    less_one = expm1(abs(x) * -2)
    return copysign(less_one / (less_one + 2), x)


@_public(torch.sin)
def sin(x: Lanes) -> Lanes:
    return _cos_and_sin(x)[1]


@_public(torch.cos)
def cos(x: Lanes) -> Lanes:
    return _cos_and_sin(x)[0]


@_public(torch.tan)
def tan(x: Lanes) -> Lanes:
    cosine, sine = _cos_and_sin(x)
    return sine / cosine


def _cos_and_sin(x: Lanes) -> tuple[Lanes, Lanes]:
    rest = lanes.where(abs(x) <= _LARGEST_ANGLE, x, nan).to(float64)
    # Adding this rounds to a whole number of quarter turns, and leaves it in the low bits.
    rounded = lanes.fma(rest, 2 / pi, 1.5 * 2.0**52)
    for part in _QUARTER_TURN_PARTS:
        rest = lanes.fma(rounded - 1.5 * 2.0**52, -part, rest)
    quarters = rounded.signed().to(torch.int32)
    cosine, sine = (f(rest.to(x.dtype), x.dtype) for f in (elementary.cosine, elementary.sine))
    odd, opposite = (quarters & 1) > 0, (quarters & 2) > 0
    cosine, sine = lanes.where(odd, -sine, cosine), lanes.where(odd, cosine, sine)
    return lanes.where(opposite, -cosine, cosine), lanes.where(opposite, -sine, sine)


@_public(torch.atan)
def atan(x: Lanes) -> Any:
    steep = abs(x) > 1
    slope = lanes.where(steep, 1 / abs(x), abs(x))
    angle = slope * series.atan_ratio(slope * slope)
    return copysign(lanes.where(steep, pi / 2 - angle, angle), x)


@_public(torch.asin)
def asin(x: Lanes) -> Any:
    return atan(x / sqrt((1 - x) * (1 + x)))


@_public(torch.acos)
def acos(x: Lanes) -> Any:
    return 2 * atan(sqrt((1 - x) / (1 + x)))


@_public(torch.erf)
def erf(x: Lanes) -> Lanes:
    return lanes.where(abs(x) > 0.5, copysign(1 - erfc(abs(x)), x), x * series.erf_ratio(x * x))


@_public(torch.erfc)
def erfc(x: Lanes) -> Lanes:
    size = minimum(abs(x), _ERFC_END[x.dtype])
    square = size * size
    # The square's rounding error would be a large relative error in the exponential.
    corrected = series.scaled_erfc(size) * (1 - lanes.fma(size, size, -square))
    tail = corrected * exp(-square)
    return lanes.where(x < 0, 2 - tail, tail)


@_public(torch.erfinv)
def erfinv(x: Lanes) -> Lanes:
    inside = x * series.erfinv_ratio(-elementary.log2_normal(lanes.fma(-x, x, 1)))
    return lanes.where(abs(x) < 1, inside, lanes.where(abs(x).equals(1), x * inf, nan))


@_public(torch.lgamma)
def lgamma(x: Lanes) -> Lanes:
    """log |gamma(x)|: Stirling's formula with its error, and Euler's reflection below 0."""
    size = abs(x)
    y = lanes.where(size < 1, size + 1, size)
    stirling = lanes.fma(y - 0.5, log(y) - 1, math.log(2 * pi) / 2 - 0.5)
    result = stirling + series.stirling_error(1 / y)
    below_one = lanes.where(size < 1, log(size), 0)
    # gamma(x) gamma(-x) = -pi / (x sin(pi x))
    sine = abs(sin((x - round(x)) * pi))
    reflected = math.log(pi) - log(sine * size.at_least(1)) - result
    return lanes.where(size.equals(inf), inf, lanes.where(x < 0, reflected, result - below_one))
