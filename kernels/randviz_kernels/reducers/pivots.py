"""Summaries about a pivot, for the reductions that square their inputs.

`total` is the sum of the values' deviations from the pivot, and `squares` the sum of the squared
deviations. With a pivot near the mean, the variance loses little to cancellation, however large
the mean.
"""

from ..language.lanes import Lanes, fma, where

# Between these magnitudes no float64 deviation can overflow or vanish when squared and summed.
SMALL, LARGE = 2.0**-400, 2.0**400
RESCALE = 2.0**600


def scale_for(pivot: Lanes, squares: Lanes) -> tuple[Lanes]:
    """The power of two that brings the values behind an unscaled summary into the safe range."""
    small = (abs(pivot) < SMALL) & (squares < SMALL**2)
    not_large = (abs(pivot) < LARGE) & (squares < LARGE**2)
    return (where(not_large, where(small, pivot.like(RESCALE), 1), 1 / RESCALE),)


def unit_of(scale: Lanes) -> Lanes:
    """1 / scale. For a power of two that mirrors the exponent, which is cheaper than dividing."""
    return ((2046 << 52) - scale.signed()).view(scale.dtype)


def move(
    count: Lanes, pivot: Lanes, total: Lanes, squares: Lanes, ratio: Lanes, to: Lanes
) -> tuple[Lanes, Lanes]:
    """The total and squares of the same values, multiplied by `ratio`, about another pivot."""
    gap, total = pivot * ratio - to, total * ratio
    moved = fma(count, gap, total)
    return moved, fma(gap, total + moved, squares * ratio * ratio)
