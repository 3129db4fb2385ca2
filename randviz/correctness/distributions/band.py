"""The null hypothesis: at each bin edge, the range of CDF values that a sound sampler may have."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, TypeAlias

import numpy as np

from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.cells import Cells
from randviz.correctness.distributions.levels import COARSE, DOUBLE, Level, Sides
from randviz.correctness.formats import Format

Mode: TypeAlias = Literal["nearest", "down", "zero", "up"]

# In float64 and integer types, float32 arithmetic excuses no more than this error in the CDF.
_MOST_EXCUSED = 0.01


def rounding_modes(format: Format) -> tuple[Mode, ...]:
    """In wider types the allowance for arithmetic already covers every mode."""
    return (
        ("nearest", "down", "zero", "up") if format.floating and format.bits <= 16 else ("nearest",)
    )


# For what follows from a band alone: each timed case of a series is judged against the same ones.
per_band = lru_cache(maxsize=32)


@dataclass(frozen=True, eq=False)
class Band:
    """Bin i lies between edges i and i + 1. Above the median the CDF is held less 1, as minus the
    upper tail, so that both tails keep their precision."""

    cells: Cells
    x: Floats  # the real number at which rounding passes from one bin to the next
    upper: Sides
    low: Floats
    exact: Floats
    high: Floats

    def masses(self, start: Ints, stop: Ints) -> tuple[Floats, Floats, Floats]:
        """The least, exact and greatest probability of bins start to stop - 1."""
        across = self.upper[stop] & ~self.upper[start]
        low, exact, high = (
            np.clip(end[stop] - begin[start] + across, 0, 1)
            for begin, end in ((self.high, self.low), (self.exact,) * 2, (self.low, self.high))
        )
        return low, exact, high

    @cached_property
    def mass(self) -> Floats:
        edges = np.arange(len(self.x))
        return self.masses(edges[:-1], edges[1:])[1]

    @cached_property
    def impossible(self) -> Ints:
        """The bins to which the law gives no mass, even with the allowance for arithmetic."""
        law, cells = self.cells.law, self.cells
        with np.errstate(over="ignore", invalid="ignore"):
            reach = 0.5 if law.whole else COARSE.shift(law, self.x)
            starts, stops = (self.x - reach)[:-1], (self.x + reach)[1:]
        # In a far tail, a mass of 0 may be underflow or cancellation. The tails' tests cover those.
        inner = np.minimum(self.cdf[1:], 1 - self.cdf[:-1]) > 1e-9
        bins = np.flatnonzero((self.mass == 0) & inner)
        if law.whole:
            exact = np.abs(self.x[bins]) < min(2.0**40, cells.format.dtype.integers[1] / 2)
            return bins[exact & (cells.least[bins] <= cells.greatest[bins])]
        if cells.format.bits <= 16:  # a neighbour's value may have been rounded into it
            starts, stops = (
                x + s * cells.format.ulp(np.abs(x)) for x, s in ((starts, -1), (stops, 1))
            )
        # Around 0 a bin may be so narrow that its mass is lost in the CDF's last digit.
        spread = float(np.subtract(*law.quantiles(np.array([0.1]))[::-1])[0])
        bins = bins[np.diff(self.x)[bins] > 1e-6 * spread]
        return np.compress(law.below(starts[bins]) == law.below(stops[bins]), bins)

    @cached_property
    def cdf(self) -> Floats:
        return self.exact + self.upper

    @property
    def slack(self) -> float:
        """The error in the CDF that the allowances hide at any count."""
        if self.cells.law.atoms:  # either side of an edge is fair for the one atom beside it
            return float(np.minimum(self.high - self.exact, self.exact - self.low).max())
        return float((self.high - self.low)[~self._beside_an_end()].max(initial=0)) / 2

    def _beside_an_end(self) -> Sides:
        """A gamma or beta law may hold much of its mass within a rounding of an end. That mass is
        counted as a whole, and how it is spread there is no error that the dtype could show."""
        law, format = self.cells.law, self.cells.format
        found = np.zeros(len(self.x), bool)
        for end in filter(np.isfinite, (float(law.low), float(law.high))):
            reach = max(2.0**-120, format.value(1), abs(end) * 2.0**-17)
            if format.floating and law.high - law.low > 2**10 * reach:
                found |= np.abs(self.x - end) <= reach
        return found

    def edges_near(self, cdf: Floats) -> Ints:
        """The inner edges at which the CDF first reaches these values."""
        found = np.unique(np.searchsorted(self.cdf, cdf - 1e-5 * np.minimum(cdf, 1 - cdf)))
        return found[(found > 0) & (found < len(self.x) - 1)]


def build_band(cells: Cells, level: Level, mode: Mode = "nearest") -> Band:
    law = cells.law
    with np.errstate(over="ignore", invalid="ignore"):
        x = _thresholds(cells, mode)
        upper = x > law.median
        exact = _tail(cells, x, upper)
        least, most = _shifted_tails(cells, level, x, upper)
        finer = (cells.format.bits == 64 or not cells.format.floating) and not law.atoms
        if finer and (most - least > _MOST_EXCUSED).any():
            floor, ceiling = _shifted_tails(cells, DOUBLE, x, upper)
            least = np.maximum(least, floor - _MOST_EXCUSED)
            most = np.minimum(most, ceiling + _MOST_EXCUSED)
    least = level.least_tail(law, np.minimum(least, exact), upper)
    most = level.most_tail(law, np.maximum(most, exact), upper)
    for end in _optional(cells):
        if upper[end] == (end == -1):
            least[end] = 0
        else:  # the end bin holds the median
            most[end] = 1

    def signed(below: Floats, above: Floats) -> Floats:
        return np.concatenate([[0], np.where(upper, -above, below), [0]])

    return Band(
        cells,
        np.concatenate([cells.least[:1], x, cells.greatest[-1:]]),
        np.concatenate([[False], upper, [True]]),
        signed(least, most),
        signed(exact, exact),
        signed(most, least),
    )


def _thresholds(cells: Cells, mode: Mode) -> Floats:
    format, law = cells.format, cells.law
    largest = float(format.dtype.largest)
    after = cells.least[1:]
    if not format.floating:
        return after - 0.5
    after = np.minimum(after, largest)
    before = np.maximum(format.values(cells.starts[1:] - 1), -largest)
    down, up = after - 0.5 * law.whole, before + 0.5 * law.whole
    x = {
        "nearest": before / 2 + after / 2,
        "down": down,
        "zero": np.where(after > 0, down, up),
        "up": up,
    }[mode]
    unrounded = law.whole & (after - before <= 1) & (before < after)
    return np.where(unrounded, np.ceil(after) - 0.5, x)


def _shifted_tails(cells: Cells, level: Level, x: Floats, upper: Sides) -> tuple[Floats, Floats]:
    """The least and the most mass that arithmetic may leave beyond each x."""
    shift = level.shift(cells.law, x) + 0.25 * cells.law.whole  # a tie may go either way
    outwards = np.where(upper, shift, -shift)
    return _tail(cells, x + outwards, upper), _tail(cells, x - outwards, upper)


def _tail(cells: Cells, x: Floats, upper: Sides) -> Floats:
    """Made to fall away from the median, as a CDF found by quadrature may not."""
    below, above = cells.law.below(x[~upper]), cells.law.above(x[upper])
    falling = np.fmin.accumulate(below[::-1])[::-1], np.fmin.accumulate(above)
    return np.asarray(np.clip(np.nan_to_num(np.concatenate(falling), nan=0.5), 0, 1))


def _optional(cells: Cells) -> list[int]:
    """The inner edges of end bins that a sampler may avoid by clamping: an infinity, a 0 reached
    by underflow, or a value just outside a bound that the dtype cannot hold."""
    if len(cells.starts) < 2 or not cells.format.floating:
        return []
    law, first, last = cells.law, cells.least[0], cells.greatest[-1]
    lowest = first < law.low or np.isinf(first) or (first == 0 and not law.discrete)
    return [0] * bool(lowest) + [-1] * bool(last > law.high or np.isinf(last))
