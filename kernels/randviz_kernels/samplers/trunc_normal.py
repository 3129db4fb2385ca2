"""The normal law, restricted to [a, b]."""

import math
from array import array
from typing import Any

import torch
from torch import Generator, Tensor

from ..dtypes import natural_width
from ..language import math as functions
from ..language.elementary import LN2, exp2, exp2_clamped, log2_normal, log2_rough, reciprocal, unit
from ..language.lanes import Lanes, fma, polynomial, sqrt, where
from ..language.rng import Rng
from ..language.rules import Rule, finite, positive
from ..language.series import erfinv_ratio
from ..runtime.filling import fill
from ..runtime.recipes import Fixed, TensorParameter, invertible, real
from ..runtime.sampler import sampler
from .normal import FURTHEST_NORMAL

# In standard deviations: an interval that is narrower than this, or starts further out than this,
# takes an exponential proposal. It is then accepted at least 96 times in 100.
NARROW, FAR = 0.5, 3
# Up to this many on both sides, rounding the CDF moves a value by only a few last places.
SYMMETRIC = 2.25
# How much wider the proposal's interval is. It covers the blur and the error of `_LOG2_TAIL`.
MARGIN = 2.0**-13
# The widths of the two blurs, in last places.
BLUR, SMALL_BLUR = 256, 8
# log2 of twice a standard normal's upper tail up to `_TAIL_END`, as if z were off by 3e-5 at most.
_TAIL_END = 9.5
_LOG2_TAIL = (
    -2.98e-05, -1.1506058, -0.46026677, -0.05219148, 0.007717603, -0.00075459434, 4.2554217e-05,
    -1.0347758e-06,
)  # fmt: skip


def trunc_normal_(
    x: Tensor,
    mean: float | Tensor = 0,
    std: float | Tensor = 1,
    a: float | Tensor = -2,
    b: float | Tensor = 2,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
    validate: bool = True,
) -> Tensor:
    """Fill x with normal values that lie from a to b. As in torch, those are values, not stds."""
    return fill(law, x, (mean, std, a, b), generator, seed, validate)


def _is_central(low: Any, high: Any) -> Any:
    """For bounds in standard deviations from the mean."""
    return (low < FAR) & (high > -FAR) & (high - low > NARROW)


def _prepare(dtype: torch.dtype, mean: Any, std: Any, a: Any, b: Any) -> tuple[Any, ...]:
    given = real("mean", mean, dtype), invertible("std", std, dtype), a, b
    if any(isinstance(value, TensorParameter) for value in given):
        return Fixed(_by_rejection), *given, None
    # A bound may be beyond the dtype's range on its own side, where it acts as an infinite one.
    real("a", max(a, 0), dtype)
    real("b", min(b, 0), dtype)
    # The kernel sees its parameters rounded, which may move a narrow law by many std.
    centre, start, end = array("d" if dtype == torch.float64 else "f", (mean, a, b))
    low, high = (start - centre) / std, (end - centre) / std
    if min(-low, high) > FURTHEST_NORMAL[natural_width(dtype)]:
        return Fixed(_unbounded), mean, std
    if (
        math.isclose(-low, high, rel_tol=1e-15)
        and NARROW < high <= SYMMETRIC
        and min(abs(a), abs(b)) >= (b - a) / 4
    ):
        return Fixed(_symmetric), *given, math.erf(high / math.sqrt(2))
    return Fixed(_by_rejection), *given, _is_central(low, high)


@sampler(
    name="trunc_normal",
    rules=[
        finite("mean"),
        positive("std"),
        Rule("a", "below infinity", lambda a: a < math.inf),
        Rule("b", "at least a, and above -infinity", lambda a, b: (b >= a) & (b > -math.inf)),
    ],
    prepare=_prepare,
)
def law(rng: Rng, method: Any, *arguments: Any) -> Any:
    return method(rng, *arguments)


def _unbounded(rng: Rng, mean: Lanes, std: Lanes) -> Lanes:
    """No normal value can reach the bounds."""
    return rng.normal(mean, std)


def _symmetric(rng: Rng, mean: Lanes, std: Lanes, a: Lanes, b: Lanes, mass: Lanes) -> Lanes:
    """The inverse CDF, for bounds that are near the mean and far from zero."""
    bits, spare = rng.draw()
    unit_step, scale = 2.0**-bits.width, std * math.sqrt(2)
    erf = fma(bits.signed().to(rng.real), mass * (2 * unit_step), mass * unit_step)
    if spare is not None:  # rounding erf leaves gaps of a few last places, which this blur fills
        width = scale * (SMALL_BLUR * torch.finfo(rng.real).eps)
        scale = fma(spare.signed().to(rng.real), width * unit_step, scale)
    z = erf * erfinv_ratio(-log2_rough(fma(-erf, erf, 1)))
    return fma(z, scale, mean).at_least(a).at_most(b)


def _by_rejection(
    rng: Rng, mean: Lanes, std: Lanes, a: Lanes, b: Lanes, is_central: bool | None
) -> Any:
    """Propose from a slightly wider interval, blur the proposal, and reject what lies outside.

    The blur fills the gaps between the values that a proposal can take. They would otherwise show
    beside a bound near zero, where floats are much denser.
    """
    std = std.at_least(4 * torch.finfo(rng.real).tiny)
    inverse = _inverse(std)
    low, high = (a - mean) * inverse, (b - mean) * inverse
    bits, spare = rng.draw(mean.width)

    def finish(origin: Lanes, scale: Lanes, step: Lanes, size: Lanes) -> Any:
        """origin + scale * step, blurred in proportion to `size`."""
        assert spare is not None
        width = size * (BLUR * torch.finfo(rng.real).eps / 2**bits.width)
        blur = spare.signed().to(rng.real) * width
        # Measured from each bound, so that rounding the value cannot move mass across it.
        above_a = fma(step, scale, origin - a) >= -blur
        below_b = fma(step, scale, origin - b) <= -blur
        rng.reject(~(above_a & below_b))
        return (fma(step, scale, origin) + blur).at_least(a).at_most(b)

    return rng.branch(
        _is_central(low, high) if is_central is None else is_central,
        lambda: finish(mean, std * math.sqrt(0.5), _by_inversion(bits, low, high), std),
        lambda: finish(*_from_nearer_bound(rng, bits, std, a, b, low, high)),
    )


def _inverse(std: Lanes) -> Lanes:
    """Quicker than dividing. A quarter keeps the reciprocal of the largest std a normal float."""
    return reciprocal(std * 0.25) * 0.25


def _by_inversion(bits: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """A standard normal between the bounds, times sqrt(2). Each tail is counted from its end."""
    (below, not_below), (above, not_above) = _twice_outside(-low), _twice_outside(high)
    step = where(low > 0, not_below - above, not_above - below) * 2.0**-bits.width
    # These are 1 + erf and 1 - erf of the result.
    lower = fma(bits.to(step.dtype), step, fma(step, 0.5, below))
    upper = fma((~bits).to(step.dtype), step, fma(step, 0.5, above))
    return (lower - upper) * erfinv_ratio(-log2_rough(lower * upper))


def _twice_outside(z: Lanes) -> tuple[Lanes, Lanes]:
    """A little less than twice a standard normal's mass above z, and twice the rest."""
    z = z + MARGIN
    tail = exp2(polynomial(abs(z).at_most(_TAIL_END).to(torch.float32), _LOG2_TAIL)).to(z.dtype)
    return where(z > 0, tail, 2 - tail), where(z > 0, 2 - tail, tail)


def _from_nearer_bound(
    rng: Rng, bits: Lanes, std: Lanes, a: Lanes, b: Lanes, low: Lanes, high: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """An exponential proposal, cut off at the other bound.

    The best rate for one bound is from Robert, "Simulation of truncated normal variables", 1995.
    """
    info, from_a = torch.finfo(rng.real), high > -low
    from_a |= low > 0  # both may have overflowed
    start, length = where(from_a, low, -high).at_most(info.max / 8), (b - a) * (1 + MARGIN)
    width = (length * _inverse(std)).at_most(info.max)
    # The proposal touches the density this far from the bound, and its rate is z there.
    touch = (2 / (start + sqrt(fma(start, start, 4)))).at_most(width / 2)
    rate = (start + touch).at_least(info.eps**2)
    # The proposal's density falls by exp(-fall) along the interval.
    fall = (rate * width).at_least(info.eps**2)
    scale = where(fall < 1, length, std / rate)
    cut = -functions.expm1(-fall)
    left = fma(unit(~bits), cut, functions.exp(-fall))
    step = log2_normal(left, unit(bits) * -cut) * (reciprocal(fall.at_most(1)) * -LN2)
    miss = fma(step, scale * _inverse(std), -touch)
    chance = exp2_clamped(miss * miss * (-0.5 / LN2))
    rng.reject(unit(rng.draw(bits.width).bits) > chance)
    return where(from_a, a, b), where(from_a, scale, -scale), step, step * scale
