"""Each distribution as a function of random bits. The caller converts the result to the dtype."""

import math

import torch

from .elementary import (
    REAL,
    exp2,
    float_below,
    full_turn,
    less_as_byte,
    log2_unit,
    multiply_high,
    reciprocal,
    root,
    round_down,
    step_down,
    tangent,
    truncate,
)
from .lanes import Lanes, ceil, fma, interleave, pairs, where
from .philox import Draw


def uniform(draw: Draw, low: Lanes, half_width: Lanes, least: Lanes, most: Lanes) -> Lanes:
    """low + width * u rounded down, so that a value's probability is the gap above it.

    The width comes halved because it may overflow. u is never rounded, since that would leave
    values near zero unreachable.
    """
    if draw.dtype == torch.float32:
        # With this exponent the bits are a float64's units, which is cheaper than converting.
        offset = (draw.bits.to(torch.uint64) | 0x4330 << 48).view(torch.float64)
        x = fma(fma(offset, 2.0**-31, 2.0**-32 - 2.0**21), half_width, low)
        return round_down(x, draw.dtype).at_least(least).at_most(most)
    upper, lower = _twice_u(draw.bits)
    x = fma(lower, half_width, fma(upper, half_width, low))
    if x.dtype == draw.dtype:
        return where(x < most, x, most)
    return round_down(x.at_least(least).at_most(most), draw.dtype)


def uniform_narrow(draw: Draw, low: Lanes, half_width: Lanes, most: Lanes) -> Lanes:
    """`uniform` over few float64 values. No type is wider, so each rounding error is recovered."""
    upper, lower = _twice_u(draw.bits)
    start = fma(upper, half_width, low)
    rest = fma(lower, half_width, fma(upper, half_width, low - start))
    x = start + rest
    return step_down(x, rest < x - start).at_least(low).at_most(most)


def _twice_u(bits: Lanes) -> tuple[Lanes, Lanes]:
    """Two floats whose exact sum is uniform between 0 and 2."""
    split, real = bits.width // 2, REAL[bits.width]
    upper, lower = (x.to(torch.uint32).to(real) for x in (bits >> split, bits & (2**split - 1)))
    return upper * 2.0 ** (1 - split), fma(lower, 2.0 ** (1 - bits.width), 2.0**-bits.width)


def uniform_from_zero(draw: Draw, step: Lanes) -> Lanes:
    """`uniform` up to a power of two, where nothing but the conversion rounds."""
    return truncate(float_below(draw.bits) * step, draw.dtype)


def normal(draw: Draw, mean: Lanes, std: Lanes) -> Lanes:
    """Box and Muller's transform: two neighbouring elements share a radius and an angle."""
    radius_bits, angle_bits = pairs(draw.bits)
    radius = root(-log2_unit(radius_bits, draw.dtype))
    size = interleave(radius, radius) * (std * math.sqrt(2 * math.log(2)))
    return fma(size, interleave(*full_turn(angle_bits)), mean)


def complex_normal(draw: Draw, mean: Lanes, std: Lanes) -> Lanes:
    """One part of a complex normal, which has half the variance."""
    return normal(draw, mean, std * math.sqrt(0.5))


def complex_normal_about_real(draw: Draw, mean: Lanes, std: Lanes) -> Lanes:
    """`complex_normal` with a real mean, which arrives in the lanes of both parts."""
    real, _ = pairs(mean)
    return complex_normal(draw, interleave(real, (real.signed() & 0).view(real.dtype)), std)


def log_normal(draw: Draw, std2: Lanes, median: Lanes) -> Lanes:
    """std2 is in powers of two. Outside the exponent, a large mean cannot swamp a small std."""
    return median * exp2(normal(draw, std2.like(0), std2))


def log_normal_extreme(draw: Draw, mean2: Lanes, std2: Lanes, least: Lanes) -> Lanes:
    """`log_normal` where a value may overflow or underflow, which its square root cannot."""
    limit = math.log2(torch.finfo(mean2.dtype).max) - 4
    half = exp2((normal(draw, mean2, std2) * 0.5).at_least(-limit).at_most(limit))
    return (half * half).at_least(least)


def exponential(draw: Draw, scale2: Lanes, least: Lanes | None = None) -> Lanes:
    x = log2_unit(draw.bits, draw.dtype) * -scale2
    return x if least is None else x.at_least(least)


def cauchy(draw: Draw, median: Lanes, sigma: Lanes) -> Lanes:
    """The tangent of a uniform angle. One bit picks the tangent or cotangent of a quarter turn."""
    rise, run = tangent((draw.bits << 1) | 1, draw.dtype)
    tail = draw.bits.signed() < 0
    return fma(sigma * where(tail, run, rise), reciprocal(where(tail, rise, run)), median)


def geometric(draw: Draw, scale2: Lanes, limit: Lanes | None = None) -> Lanes:
    """An exponential rounded up. From `limit`, if it can be reached, the result saturates."""
    x = exponential(draw.widened() if scale2.width > draw.bits.width else draw, scale2)
    held = x if limit is None else x.at_most(limit)
    if draw.dtype.is_floating_point:
        return ceil(held)
    trials = held.to(torch.int64 if x.width == 64 else torch.int32) + 1
    return trials if limit is None else where(x < limit, trials, torch.iinfo(draw.dtype).max)


def bernoulli(draw: Draw, threshold: Lanes) -> Lanes:
    return less_as_byte(draw.bits, threshold) if draw.dtype.itemsize == 1 else draw.bits < threshold


def bernoulli_certain(draw: Draw) -> Lanes:
    """Bernoulli with p = 1, whose threshold would not fit in a word."""
    return draw.bits >= 0


def bernoulli_each(draw: Draw, p: Lanes) -> Lanes:
    """`bernoulli` with a p for each element. Rounding the bits down keeps the comparison exact."""
    p = p.to(REAL[draw.bits.width])
    return float_below(draw.bits) < fma(p, 2.0**draw.bits.width, -0.5)


def integers(draw: Draw, low: Lanes, count: Lanes) -> Lanes:
    """low + floor(count * u), where u is the bits followed by the spare bits."""
    index = multiply_high(draw.bits, count)
    if draw.spare is not None:
        fraction = draw.bits * count
        carry = fraction + multiply_high(draw.spare, count) < fraction
        index = index + carry.to(index.dtype)
    return low + index.to(low.dtype)


def integers_power_of_two(draw: Draw, low: Lanes, shift: Lanes) -> Lanes:
    """`integers` where the count is a power of two, which may be too large for a word."""
    return low + (draw.bits >> shift).to(low.dtype)
