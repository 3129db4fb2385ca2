"""Each distribution as a function of random bits. The caller converts the result to the dtype."""

import math

import torch

from .elementary import (
    REAL,
    exp2,
    float_below,
    full_turn,
    minus_log,
    multiply_high,
    quarter_turn,
    reciprocal,
    root,
    rough_minus_log,
    round_down,
    step_down,
    whole_part,
)
from .lanes import Lanes, fma, interleave, pairs, where
from .philox import Draw


def uniform(draw: Draw, low: Lanes, half_width: Lanes, least: Lanes, most: Lanes) -> Lanes:
    """low + width * u rounded down, so that a value's probability is the gap above it.

    The width comes halved because it may overflow. u comes in two exact parts because a rounded
    u would leave values near zero unreachable.
    """
    bits, split = draw.bits, draw.bits.width // 2
    if low.width > bits.width:
        x = fma(fma(bits.to(low.dtype), 2.0**-31, 2.0**-32), half_width, low)
        return round_down(x.at_least(least).at_most(most), draw.dtype)
    upper = (bits >> split).to(torch.uint32).to(low.dtype) * 2.0 ** (1 - split)
    lower = (bits & (2**split - 1)).to(torch.uint32).to(low.dtype)
    lower = fma(lower, 2.0 ** (1 - bits.width), 2.0**-bits.width)
    start = fma(upper, half_width, low)
    if low.dtype != draw.dtype:
        x = fma(lower, half_width, start)
        return round_down(x.at_least(least).at_most(most), draw.dtype)
    # No wider type is at hand, so recover each rounding error instead.
    error = fma(upper, half_width, low - start)
    rest = fma(lower, half_width, where(abs(error) < math.inf, error, 0))
    x = start + rest
    return step_down(x, rest < x - start).at_least(least).at_most(most)


def uniform_from_zero(draw: Draw, step: Lanes) -> Lanes:
    """`uniform` up to a power of two, where nothing but the conversion rounds."""
    x = float_below(draw.bits) * step
    return x if x.dtype == draw.dtype else round_down(x, draw.dtype)


def normal(draw: Draw, mean: Lanes, std: Lanes) -> Lanes:
    """Box and Muller's transform: two neighbouring elements share a radius and an angle."""
    radius_bits, angle_bits = pairs(draw.bits)
    radius = root(2 * rough_minus_log(radius_bits))
    return fma(std * interleave(*full_turn(angle_bits)), interleave(radius, radius), mean)


def complex_normal(draw: Draw, mean: Lanes, std: Lanes) -> Lanes:
    """One part of a complex normal, which has half the variance."""
    return normal(draw, mean, std * math.sqrt(0.5))


def log_normal(draw: Draw, mean2: Lanes, std2: Lanes, factor: Lanes, least: Lanes) -> Lanes:
    return (exp2(normal(draw, mean2, std2)) * factor).at_least(least)


def exponential(draw: Draw, scale: Lanes, least: Lanes) -> Lanes:
    log = rough_minus_log if draw.dtype.itemsize == 2 else minus_log
    return (log(draw.bits) * scale).at_least(least)


def cauchy(draw: Draw, median: Lanes, sigma: Lanes) -> Lanes:
    """The tangent of a uniform angle. One bit picks the tangent or cotangent of a quarter turn."""
    cosine, sine = quarter_turn((draw.bits << 1) | 1)
    tail = draw.bits.signed() < 0
    return fma(sigma * where(tail, cosine, sine), reciprocal(where(tail, sine, cosine)), median)


def geometric(draw: Draw, scale: Lanes, limit: Lanes) -> Lanes:
    """One more than the whole part of an exponential, saturating at the dtype's greatest value."""
    log = rough_minus_log if draw.dtype.itemsize <= 2 else minus_log
    failures = log(draw.bits) * scale
    if draw.dtype.is_floating_point:
        return (whole_part(failures, failures.dtype) + 1).at_most(limit)
    if draw.dtype != torch.int64:
        return whole_part(failures.at_most(limit - 1), torch.int32) + 1
    trials = whole_part(failures.at_most(limit), torch.int64) + 1
    return where(failures < limit, trials, 2**63 - 1)


def bernoulli(draw: Draw, threshold: Lanes) -> Lanes:
    return draw.bits < threshold


def certain(draw: Draw) -> Lanes:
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


def top_bits(draw: Draw, low: Lanes, shift: Lanes) -> Lanes:
    """`integers` where the count is a power of two, which may be too large for a word."""
    return low + (draw.bits >> shift).to(low.dtype)
