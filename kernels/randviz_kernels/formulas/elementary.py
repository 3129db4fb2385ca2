"""Logarithm, sine, cosine and exponential, without branches.

Those that take random bits reduce their argument as an integer, so values near zero keep all the
resolution of the bits. The polynomials are Chebyshev fits (`mpmath.chebyfit`).
"""

import math

import torch
from torch import float32, float64, int32, uint32, uint64

from .lanes import Lanes, floor, fma, polynomial, portable, sqrt, where

# fmt: off
# (log(1 + f) - f) / f^2, for 1 + f between sqrt(1/2) and sqrt(2)
LOG1P = (-0.49999997, 0.3333367, -0.25001147, 0.1997205, -0.16588488, 0.14834787, -0.14159647,
         0.087872654)
# (2 atanh(s) - 2 s) / s^3 in s^2, for s = f / (2 + f)
ATANH = (0.666666666666667, 0.39999999999899505, 0.28571428625975487, 0.2222221113479508,
         0.18182889125261723, 0.15331721600556036, 0.1461644968504345)
# (sin(t) - t) / t^3 and (cos(t) - 1) / t^2 in t^2, for |t| up to pi / 4
SINE = {
    float32: (-0.16666664, 0.008332748, -0.0001958789),
    float64: (-0.16666666666666666, 0.008333333333330948, -0.00019841269836758574,
              2.755731610255244e-06, -2.5051131845003624e-08, 1.5918129294866608e-10),
}
COSINE = {
    float32: (-0.49999982, 0.04166141, -0.0013661167),
    float64: (-0.5, 0.04166666666666664, -0.0013888888888880775, 2.480158729369346e-05,
              -2.7557315566341895e-07, 2.0875886738047052e-09, -1.1367998654022494e-11),
}
# (2^f - 1) / f, for |f| up to 1/2
EXP2 = {
    float32: (0.6931472, 0.2402265, 0.05550357, 0.009618083, 0.0013390863, 0.00015453163),
    float64: (0.6931471805599453, 0.24022650695910097, 0.0555041086648216, 0.009618129107606888,
              0.0013333558146416936, 0.0001540353044173605, 1.525273382983612e-05,
              1.321544258792169e-06, 1.0178062445845774e-07, 7.072585949269223e-09,
              4.4549605981865186e-10),
}
# fmt: on
REAL = {32: float32, 64: float64}
FRACTION_BITS = {32: 23, 64: 52}


def unit(bits: Lanes) -> Lanes:
    """The middle of the bits' share of (0, 1), to the nearest float."""
    return fma(bits.to(REAL[bits.width]), 2.0**-bits.width, 2.0 ** -(bits.width + 1))


def minus_log(bits: Lanes) -> Lanes:
    """-log(unit(bits)), to a few units in the last place: a standard exponential."""
    u, shift = unit(bits), FRACTION_BITS[bits.width]
    exponent = (u.signed() - u.like(math.sqrt(0.5)).signed()) >> shift
    mantissa = (u.signed() - (exponent << shift)).view(u.dtype)
    # Near 1, u has lost its low bits to rounding; 1 - u, from the complement, has not.
    f = where(exponent.equals(0), -unit(~bits), mantissa - 1)
    if u.dtype == float32:
        log1p = fma(f * f, polynomial(f, LOG1P), f)
    else:
        s = f * reciprocal(f + 2)
        log1p = fma(s, fma(s * s, polynomial(s * s, ATANH), -f), f)  # 2 s = f - s f
    return fma(exponent.to(int32).to(u.dtype), -math.log(2), -log1p)


@portable
def rough_minus_log(bits: Lanes) -> Lanes:
    """`minus_log`, where 20 good bits will do."""
    return minus_log(bits)


def quarter_turn(bits: Lanes) -> tuple[Lanes, Lanes]:
    """The cosine and sine of an angle that is uniform between -pi/4 and pi/4."""
    real = REAL[bits.width]
    t = bits.signed().to(real) * (math.pi / 2 * 2.0**-bits.width)
    square = t * t
    cosine = fma(square, polynomial(square, COSINE[real]), 1)
    return cosine, fma(t * square, polynomial(square, SINE[real]), t)


def full_turn(bits: Lanes) -> tuple[Lanes, Lanes]:
    """A uniform point on the unit circle: two bits reflect a quarter turn into the other three."""
    x, y = quarter_turn((bits << 2) | 2)
    x = (x.view(bits.dtype) | (bits & 2 ** (bits.width - 1))).view(x.dtype)
    swap = (bits << 1).signed() < 0
    return where(swap, y, x), where(swap, x, y)


@portable
def exp2(y: Lanes) -> Lanes:
    """2^y, with gradual underflow and overflow to infinity."""
    shift = FRACTION_BITS[y.width]
    bias = 2 ** (y.width - shift - 2) - 1
    y = y.at_least(2 - 2 * bias).at_most(2 * bias)
    # Adding this rounds y to a whole number, and leaves that plus twice the bias in the low bits.
    magic = 1.5 * 2**shift + 2 * bias
    rounded = y + magic
    f = y - (rounded - magic)
    # Two factors, because one exponent field cannot hold the whole range.
    whole = rounded.view(uint32 if y.width == 32 else uint64)
    first = whole >> 1
    power = fma(f, polynomial(f, EXP2[y.dtype]), 1)
    return power * (first << shift).view(y.dtype) * ((whole - first) << shift).view(y.dtype)


@portable
def reciprocal(x: Lanes) -> Lanes:
    """1 / x, for x far from overflow and underflow."""
    return 1 / x


@portable
def root(x: Lanes) -> Lanes:
    """The square root of a positive x far from overflow and underflow."""
    return sqrt(x)


@portable
def whole_part(x: Lanes, dtype: torch.dtype) -> Lanes:
    """floor(x) as this dtype, for x that is not negative."""
    return (floor(x) if dtype.is_floating_point else x).to(dtype)


@portable
def round_down(x: Lanes, dtype: torch.dtype) -> Lanes:
    """The greatest value of a narrower dtype that is not above x."""
    if dtype == torch.bfloat16:  # the upper half of a float32
        bits = x.signed()
        return ((bits + ((bits >> 31) & 0xFFFF)) >> 16).to(torch.int16).view(dtype)
    nearest = x.to(dtype)
    return step_down(nearest, x < nearest.to(x.dtype))


def step_down(x: Lanes, condition: Lanes) -> Lanes:
    """The next float below x where the condition holds; x must not be +0 there."""
    bits = x.signed()
    return where(condition, bits - ((bits >> (x.width - 1)) | 1), bits).view(x.dtype)


@portable
def float_below(bits: Lanes) -> Lanes:
    """The greatest float that is not above an unsigned integer."""
    # Clearing the first bit that does not fit makes rounding to nearest round down.
    return (bits & ~(bits >> (FRACTION_BITS[bits.width] + 1))).to(REAL[bits.width])


def multiply_high(a: Lanes, b: Lanes) -> Lanes:
    """The upper half of the product of two unsigned integers."""
    if a.width == 32:
        return ((a.to(uint64) * b.to(uint64)) >> 32).to(uint32)
    (a0, a1), (b0, b1) = ((x & 0xFFFFFFFF, x >> 32) for x in (a, b))
    middle = a1 * b0 + ((a0 * b0) >> 32)
    return a1 * b1 + (middle >> 32) + ((a0 * b1 + (middle & 0xFFFFFFFF)) >> 32)
