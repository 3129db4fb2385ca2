"""Logarithm, sine, cosine and exponential over a limited range, without branches.

Those that take random bits reduce their argument as an integer, so values near zero keep all the
resolution of the bits. The polynomials are Chebyshev fits (`mpmath.chebyfit`).
"""

import math

import torch
from torch import float32, float64, int32, uint32, uint64

from .lanes import Lanes, floor, fma, polynomial, portable, sqrt, where

# fmt: off
# log2(1 + f) / f, for 1 + f between sqrt(1/2) and sqrt(2)
LOG1P = (1.442695, -0.72134745, 0.48091075, -0.36069328, 0.28790325, -0.23916988, 0.21607822,
         -0.20586188, 0.12310968)
# log2(1 + f) / s in s^2, for s = f / (2 + f)
ATANH = (2.8853900817779268, 0.9617966939259898, 0.5770780163455203, 0.4121985858409005,
         0.32059853491395984, 0.262334352504183, 0.2209130842311768, 0.2136589569431927)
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
# tan(t) / t in t^2: convergents of Lambert's continued fraction, by the size of the result
TANGENT = {
    2: ((105, -10), (105, -45, 1)),
    4: ((945, -105, 1), (945, -420, 15)),
    8: ((34459425, -4729725, 135135, -990, 1), (34459425, -16216200, 945945, -13860, 45)),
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
TANGENT_SIZE = 256
LN2 = math.log(2)
REAL = {32: float32, 64: float64}
FRACTION_BITS = {32: 23, 64: 52}
_EXPONENT_BIAS = {32: 127, 64: 1023}


def unit(bits: Lanes) -> Lanes:
    """The middle of the bits' share of (0, 1), to the nearest float."""
    return fma(bits.to(REAL[bits.width]), 2.0**-bits.width, 2.0 ** -(bits.width + 1))


def unit_less_one(bits: Lanes) -> Lanes:
    """unit(bits) - 1 for the upper half of the bits, without the rounding of `unit` near 1."""
    return fma(bits.signed().to(REAL[bits.width]), 2.0**-bits.width, 2.0 ** -(bits.width + 1))


@portable
def log2_unit(bits: Lanes, dtype: torch.dtype) -> Lanes:
    """log2(unit(bits)), with a small relative error for a result of this dtype."""
    has_bits_to_spare = bits.width == 64 and dtype.itemsize < 8
    return log2_normal(unit(bits), None if has_bits_to_spare else unit_less_one(bits))


def log2_normal(x: Lanes, less_one: Lanes | None = None) -> Lanes:
    """log2 of a positive normal float. `less_one` is x - 1, where that is known more exactly."""
    shift = FRACTION_BITS[x.width]
    exponent = (x.signed() - x.like(math.sqrt(0.5)).signed()) >> shift
    f = (x.signed() - (exponent << shift)).view(x.dtype) - 1
    if less_one is not None:
        f = where(exponent.equals(0), less_one, f)
    if x.dtype == float64:
        f = f * reciprocal(f + 2)
    series = polynomial(f * f, ATANH) if x.dtype == float64 else polynomial(f, LOG1P)
    return fma(f, series, exponent.to(int32).to(x.dtype))


@portable
def log2_rough(x: Lanes) -> Lanes:
    """`log2_normal` where a small absolute error is enough."""
    return log2_normal(x)


def tangent(bits: Lanes, dtype: torch.dtype) -> tuple[Lanes, Lanes]:
    """The tangent of an angle that is uniform between -pi/4 and pi/4, as a ratio."""
    t, step = bits.signed().to(REAL[bits.width]), _quarter_turn_step(bits)
    if dtype.itemsize > 2:
        t, step = t * step, 1
    # A short series takes the step into its coefficients. A common factor keeps them normal.
    rise, run = (
        polynomial(
            t * t,
            [c / terms[0] * TANGENT_SIZE * step ** (2 * i + odd) for i, c in enumerate(terms)],
        )
        for odd, terms in zip((1, 0), TANGENT[dtype.itemsize], strict=True)
    )
    return t * rise, run


def _quarter_turn_step(bits: Lanes) -> float:
    return math.pi / 2 * 2.0**-bits.width


@portable
def radius(bits: Lanes, dtype: torch.dtype) -> Lanes:
    """sqrt(-log2(unit(bits))), for a result of this dtype."""
    return root(-log2_unit(bits, dtype))


def full_turn(bits: Lanes, dtype: torch.dtype) -> tuple[Lanes, Lanes]:
    """A uniform point on the unit circle: two bits reflect a quarter turn into the other three."""
    t = ((bits << 2) | 2).signed().to(REAL[bits.width]) * _quarter_turn_step(bits)
    x, y = cosine(t, dtype), sine(t, dtype)
    x = (x.view(bits.dtype) | (bits & 1 << bits.width - 1)).view(x.dtype)
    return by_second_bit(bits, y, x), by_second_bit(bits, x, y)


@portable
def by_second_bit(bits: Lanes, if_set: Lanes, if_clear: Lanes) -> Lanes:
    return where((bits << 1).signed() < 0, if_set, if_clear)


@portable
def cosine(t: Lanes, dtype: torch.dtype) -> Lanes:
    """For |t| up to pi / 4, and a result of this dtype."""
    return fma(square := t * t, polynomial(square, COSINE[t.dtype]), 1)


@portable
def sine(t: Lanes, dtype: torch.dtype) -> Lanes:
    """For |t| up to pi / 4, and a result of this dtype."""
    return fma(t * (square := t * t), polynomial(square, SINE[t.dtype]), t)


def exp2_clamped(y: Lanes) -> Lanes:
    """2^y for y that cannot overflow. Far below 0, and for NaN, it is the least normal float."""
    return exp2(y.at_least(math.log2(torch.finfo(y.dtype).tiny)))


@portable
def exp2(y: Lanes) -> Lanes:
    """2^y, where that is a normal float."""
    shift = FRACTION_BITS[y.width]
    # Adding this rounds y to a whole number, and leaves that number in the low bits.
    rounded = y + 1.5 * 2.0**shift
    f = y - (rounded - 1.5 * 2.0**shift)
    power = fma(f, polynomial(f, EXP2[y.dtype]), 1)
    return (power.signed() + (rounded.signed() << shift)).view(y.dtype)


@portable
def exp2_to_zero(y: Lanes) -> Lanes:
    """2^y for y <= 0, and exactly 0 below the normal floats. NaN stays."""
    bias = _EXPONENT_BIAS[y.width]
    power, scale = _split_power(where(y < -bias, -bias, y), 1)
    return power * scale


@portable
def add_decay(x: Lanes, total: Lanes) -> Lanes:
    """total + e^-|x|. The term is exactly 0 below the normal floats, and NaN stays."""
    size = size_at_most(x, _EXPONENT_BIAS[x.width] * LN2)
    return fma(*_split_power(size, -1 / LN2), total)


@portable
def size_at_most(x: Lanes, limit: float) -> Lanes:
    """The lesser of |x| and the limit. NaN stays."""
    return where(abs(x) > limit, limit, abs(x))


def _split_power(x: Lanes, factor: float) -> tuple[Lanes, Lanes]:
    """2^(x * factor), as a value near 1 and a power of two."""
    shift = FRACTION_BITS[x.width]
    large = 1.5 * 2.0**shift + _EXPONENT_BIAS[x.width]
    rounded = fma(x, factor, large)  # its low bits are the exponent field of the power of two
    f = fma(x, factor, large - rounded)
    return fma(f, polynomial(f, EXP2[x.dtype]), 1), (rounded.signed() << shift).view(x.dtype)


@portable
def reciprocal(x: Lanes) -> Lanes:
    """1 / x, for x far from overflow and underflow."""
    return 1 / x


@portable
def root(x: Lanes) -> Lanes:
    """The square root of a positive x far from overflow and underflow."""
    return sqrt(x)


@portable
def round_down(x: Lanes, dtype: torch.dtype) -> Lanes:
    """The greatest value of a narrower dtype that is not above x."""
    if dtype == torch.bfloat16:  # the upper half of a float32
        bits = x.signed()
        return ((bits + ((bits >> 31) & 0xFFFF)) >> 16).to(torch.int16).view(dtype)
    nearest = x.to(dtype)
    return step_down(nearest, x < nearest.to(x.dtype))


def truncate(x: Lanes, dtype: torch.dtype) -> Lanes:
    """`round_down` for x that is not negative."""
    if dtype == torch.bfloat16:
        return (x.signed() >> 16).to(torch.int16).view(dtype)
    return x if dtype == x.dtype else round_down(x, dtype)


def step_down(x: Lanes, condition: Lanes) -> Lanes:
    """The next float below x where the condition holds; x must not be +0 there."""
    bits = x.signed()
    return where(condition, bits - ((bits >> (x.width - 1)) | 1), bits).view(x.dtype)


@portable
def float_below(bits: Lanes) -> Lanes:
    """The greatest float that is not above an unsigned integer."""
    # Clearing the first bit that does not fit makes rounding to nearest round down.
    return (bits & ~(bits >> (FRACTION_BITS[bits.width] + 1))).to(REAL[bits.width])


@portable
def less_as_byte(a: Lanes, b: Lanes) -> Lanes:
    return (a < b).to(torch.uint8)


@portable
def sign_bit(x: Lanes) -> Lanes:
    """1 where x is below zero and otherwise 0, as a uint32. For -0 and NaN it may be either."""
    return (x < 0).to(uint32)


def is_below(bits: Lanes, p: Lanes) -> Lanes:
    """True with probability p. Rounding the bits down keeps the comparison exact."""
    return float_below(bits) < fma(p, 2.0**bits.width, -0.5)


@portable
def round_at_random(x: Lanes, bits: Lanes) -> Lanes:
    """A small x that is not negative, rounded up with a probability of its fraction, or else down.

    It comes added to a float that is too large to have a fraction, which leaves it in the low bits.
    """
    whole = floor(x)
    up = float_below(bits) < (x - whole) * 2.0**bits.width
    return where(up, whole + 1, whole) + 1.5 * 2.0 ** FRACTION_BITS[x.width]


def scaled_down(count: Lanes, bits: Lanes, spare: Lanes | None) -> Lanes:
    """floor(count * u), where u is the fraction made of the bits followed by the spare bits."""
    index = multiply_high(bits, count)
    if spare is None:
        return index
    fraction = bits * count
    return index + (fraction + multiply_high(spare, count) < fraction).to(index.dtype)


def multiply_high(a: Lanes, b: Lanes) -> Lanes:
    """The upper half of the product of two unsigned integers."""
    if a.width == 32:
        return ((a.to(uint64) * b.to(uint64)) >> 32).to(uint32)
    (a0, a1), (b0, b1) = ((x & 0xFFFFFFFF, x >> 32) for x in (a, b))
    middle = a1 * b0 + ((a0 * b0) >> 32)
    return a1 * b1 + (middle >> 32) + ((a0 * b1 + (middle & 0xFFFFFFFF)) >> 32)
