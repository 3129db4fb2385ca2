"""What the Poisson and binomial laws share: a search for small means, and rejection for others.

A count is `start + offset`, in two floats, so that its last digit survives a huge mean.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import float32, float64, int32, int64, uint32, uint64

from ..language.elementary import LN2, REAL, exp2_clamped, log2_rough, reciprocal, root, sign_bit
from ..language.lanes import Lanes, floor, fma, polynomial, where
from ..language.rng import Rng
from ..language.series import stirling_error
from ..language.tracing import Variable

# Below this mean, the search is faster than rejection.
SMALL_MEAN = 16
# Up to this mean, float32 misplaces the edge between two counts by under 1e-4 of a count.
FLOAT32_MEAN = 2**16
# The most that a count or a rate may be, so that a few of them can be added up.
LARGEST = 1e300
# Rounding may leave the sum of all probabilities this far short of 1. The search stops there.
_SHORTFALL = 2.0**-44
_STEPS_A_TURN = 4
# A larger mean is given this one's spread. Both spreads are far below the mean's last place.
_MEAN_LIMIT = {float32: 2.0**100, float64: 2.0**800}
_BEYOND_INT64 = 1.5 * 2.0**63
# Where |v| is below this, the series of atanh(v) reaches the dtype's precision in so many terms.
_SERIES_END, _TERMS = 0.17, {float32: 4, float64: 9}


class Methods(NamedTuple):
    """Whether the mean is small, and whether it needs float64; or None where elements differ."""

    is_small: bool | None
    is_huge: bool | None


def methods_for(mean: float | None, dtype: torch.dtype) -> Methods:
    if mean is None:
        return Methods(None, True if dtype == float64 else None)
    return Methods(mean < SMALL_MEAN, mean > FLOAT32_MEAN or dtype == float64)


def choose(
    rng: Rng,
    mean: Lanes,
    methods: Methods,
    search: Callable[[Lanes], Lanes],
    reject: Callable[[Lanes], Lanes],
) -> Any:
    """`search(uniform float64)` for a small mean, and otherwise `reject(bits)`."""
    is_small, is_huge = methods
    if is_small is False and is_huge:
        return reject(rng.draw(64).bits)
    draw = rng.draw(32)

    def large() -> Any:
        huge = mean > FLOAT32_MEAN if is_huge is None else is_huge
        if is_huge is None and not rng.is_retry:
            # Such means are rare. Left to the retries, they cost the other elements no registers.
            rng.reject(huge)
            huge = False
        return rng.branch(huge, lambda: reject(rng.draw(64).bits), lambda: reject(draw.bits))

    def small() -> Lanes:
        one_to_two = (draw.widened() >> 12 | 0x3FF << 52).view(float64)
        return search(fma(one_to_two, 1 - _SHORTFALL, _SHORTFALL - 1))

    if rng.is_retry:  # the search rejects nothing
        return large()
    return rng.branch(mean < SMALL_MEAN if is_small is None else is_small, small, large)


def search(rng: Rng, u: Lanes, first: Lanes, factor: Callable[[Lanes], Lanes]) -> Lanes:
    """The least count whose CDF exceeds u, as an int32.

    `first` is P(0), and `factor(k)` is (k + 1) P(k + 1) / P(k). Both the probability and the CDF's
    excess over u are kept multiplied by k!, which saves a division at each step.
    """
    trace = rng.trace
    k, mass = (Variable(trace, x, by_element=False) for x in (first.like(0), first))
    excess, count = Variable(trace, first - u), Variable(trace, rng.constant(0, uint32))

    def turn() -> Lanes:
        # A lane that has its count goes on with the others, and its excess only grows.
        for _ in range(_STEPS_A_TURN):
            count.write(count.read() + sign_bit(excess.read()))
            mass.write(mass.read() * factor(k.read()))
            k.write(k.read() + 1)
            excess.write(fma(excess.read(), k.read(), mass.read()))
        return rng.active_where(excess.read() < 0)

    trace.repeat(turn)
    return count.read().view(int32)


def by_rejection(
    rng: Rng, bits: Lanes, mean: Lanes, p: Lanes | None = None, trials: Lanes | None = None
) -> tuple[Lanes, Lanes]:
    """floor(mean), and a count's offset from it. A binomial has p <= 1/2, and its number of trials.

    The proposal is that of Hörmann, "The generation of binomial random variates", 1993, with p = 0
    for Poisson. A binomial is two Poisson counts with a fixed sum, so one test serves both.
    """
    precise = REAL[bits.width]
    # The chance of acceptance needs only a small relative error, however large the mean.
    real = float64 if rng.dtype == float64 else float32
    start = floor(mean)
    base = start.at_most(_MEAN_LIMIT[real]) if precise == float64 else start
    base, fraction = base.to(precise), (mean - start).to(precise)
    share = base.like(0) if p is None else p.to(precise)
    a, b, height = proposal(root((base + fraction) * (1 - share)), share)

    u = fma(bits.signed().to(precise), 2.0**-bits.width, 2.0 ** -(bits.width + 1))
    steepness = reciprocal((0.5 - abs(u)).at_least(2.0**-32))
    offset = floor(fma(fma(steepness, a * 2, b), u, fraction + 0.5))
    slope = fma(steepness * steepness, a, b).to(real)  # the proposal's density is 1 / slope

    # Each side is a count plus 1, and its deviation from its share of the trials plus 2.
    step = offset.to(real)
    deviation = step + (1 - fraction - 2 * share).to(real)
    sides = [(step + (base + 1).to(real), deviation)]
    if trials is not None:
        failures = (trials - start).at_most(_MEAN_LIMIT[real]) + 1
        sides.append((failures.to(real) - step, -deviation))
    inside = sides[0][0].at_most(sides[-1][0]) >= 1
    chance = exp2_clamped(fma(_log_shape(sides), 1 / LN2, 32)) * slope
    bar = fma(rng.draw(32).bits.to(real), height.to(real), height.to(real) * 0.5)
    rng.reject(~(inside & (bar < chance)))
    return start, offset


def proposal(std: Any, p: Any) -> tuple[Any, Any, Any]:
    """Hörmann's a and b, and a height that covers `_log_shape` from `SMALL_MEAN` on."""
    b = std * 2.53 + 1.15
    return b * 0.0248 + (p * 0.01 - 0.0873), b, (4.2 / b + 2.83) * std


def _log_shape(sides: Sequence[tuple[Lanes, Lanes]]) -> Lanes:
    """The sum of log(sqrt(2 pi m) m^(n - 1) exp(-m) / (n - 1)!), from each n and n - m.

    Its large terms cancel on paper, as in Loader, "Fast and accurate computation of binomial
    probabilities", 2000.
    """
    logs = []
    for n, deviation in sides:
        m = n - deviation
        v = deviation * reciprocal(n + m)  # log(n / m) is 2 atanh(v)
        series = polynomial(v * v, [1 / (2 * k + 3) for k in range(_TERMS[n.dtype])])
        near = v * fma(fma(n, -2, 1) * v * v, series, 1 - deviation)
        inverse = reciprocal(n)
        far = fma(fma(n, LN2, -LN2 / 2), log2_rough(m * inverse), deviation)
        logs.append(where(abs(v) < _SERIES_END, near, far) - stirling_error(inverse))
    return sum(logs[1:], logs[0])


def as_count(dtype: torch.dtype, offset: Lanes, start: Lanes | None = None) -> Lanes:
    """start + offset in the output's dtype, rounded once. An integer type saturates."""
    if dtype.is_floating_point:
        if start is None:
            return offset.to(dtype)
        wide = torch.promote_types(start.dtype, offset.dtype)
        return (start.to(wide) + offset.to(wide)).to(dtype)
    most = torch.iinfo(dtype).max
    if start is None:
        return offset.at_most(min(most, 2**31 - 1)).to(dtype)
    # Unsigned, the sum has room for any start near the largest int64.
    whole = offset.to(int64 if offset.width == 64 else int32).to(int64).view(uint64)
    total = start.at_most(_BEYOND_INT64).to(uint64) + whole
    return where(start < _BEYOND_INT64, total.at_most(most), most).to(dtype)
