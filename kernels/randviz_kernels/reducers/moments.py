"""The float64 arithmetic of the reductions.

Values are summarised about a pivot near their mean: `total` is the sum of their deviations from
it and `squares` the sum of the squared deviations. The variance then loses little to
cancellation, however large the mean.
"""

import math

from ..language.lanes import Lanes, fma, sqrt, where

# Between these magnitudes no float64 deviation can overflow or vanish when squared and summed.
SMALL, LARGE = 2.0**-400, 2.0**400
RESCALE = 2.0**600


def accumulate(x: Lanes, pivot: Lanes, total: Lanes, squares: Lanes) -> tuple[Lanes, Lanes]:
    deviation = x - pivot
    return total + deviation, fma(deviation, deviation, squares)


def as_pivot(x: Lanes) -> tuple[Lanes]:
    """An infinite pivot would turn an infinite mean into NaN."""
    return (where(abs(x) < math.inf, x, 0),)


def scale_for(pivot: Lanes, squares: Lanes) -> tuple[Lanes]:
    """The power of two that brings the values behind an unscaled summary into the safe range."""
    small = (abs(pivot) < SMALL) & (squares < SMALL**2)
    not_large = (abs(pivot) < LARGE) & (squares < LARGE**2)
    return (where(not_large, where(small, pivot.like(RESCALE), 1), 1 / RESCALE),)


def move(
    count: Lanes, pivot: Lanes, total: Lanes, squares: Lanes, ratio: Lanes, to: Lanes
) -> tuple[Lanes, Lanes]:
    """The total and squares of the same values, multiplied by `ratio`, about another pivot."""
    gap, total = pivot * ratio - to, total * ratio
    moved = fma(count, gap, total)
    return moved, fma(gap, total + moved, squares * ratio * ratio)


def finish(
    op: str, pivot: Lanes, total: Lanes, squares: Lanes, scale: Lanes, count: Lanes, divisor: Lanes
) -> tuple[Lanes, ...]:
    """The results of a reduction. A sum or a mean is taken about a pivot of zero."""
    if op in ("sum", "mean"):
        return (total if op == "sum" else total / count,)
    # The reciprocal of a power of two mirrors its exponent, which is cheaper than dividing.
    unit, offset = ((2046 << 52) - scale.signed()).view(scale.dtype), total / count
    deviations = fma(-total, offset, squares)
    variance = where(deviations < 0, deviations.like(0), deviations) / divisor
    spread = sqrt(variance) * unit if op.startswith("std") else variance * unit * unit
    return (spread, (pivot + offset) * unit) if op.endswith("_mean") else (spread,)
