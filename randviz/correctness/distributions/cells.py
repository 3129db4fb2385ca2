"""Where a law's bins go: equal masses in the body, a ladder down each tail, and one bin for each
value that is common enough to be counted by itself."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.law import Law
from randviz.correctness.distributions.levels import COARSE, full_level
from randviz.correctness.formats import Format
from randviz.errors import InputError

_BODY = np.arange(4, 513) / 1024
_LADDER = 2.0 ** -np.arange(40, 8, -0.25)
_TAILS = np.concatenate([_LADDER, _BODY])
_BEYOND = np.array([1.1, 1.25, 1.5, 2, 4, 16, 2**8, 2**16])  # times the last rung: for outliers
_GAP_CUTS = np.concatenate([2.0 ** np.arange(-12, 0), 1 - 2.0 ** np.arange(-12, -1)])
_NEARBY = np.array([1, 2, 16])  # keys from the median
_COMMON = 2.0**-16  # a value this likely has its own bin, so there are at most 65,536 such
_CDF_NOISE = 0.1  # how far outside [0, 1] quadrature may take a sound law's CDF


@dataclass(frozen=True)
class Cells:
    """The bins of the values that a law allows. Bin i starts at key `starts[i]`."""

    law: Law
    format: Format
    starts: Ints
    last: int  # the greatest key allowed

    @cached_property
    def ends(self) -> Ints:
        """Each bin's greatest key."""
        return np.append(self.starts[1:] - 1, self.last)

    @cached_property
    def least(self) -> Floats:
        return self.format.values(self.starts, self.law.origin)

    @cached_property
    def greatest(self) -> Floats:
        values = self.format.values(self.ends, self.law.origin)
        return np.floor(values) if self.law.whole else values

    @cached_property
    def single(self) -> np.typing.NDArray[np.bool]:
        """Which bins hold one value only."""
        one_integer = self.law.whole & (self.least == self.greatest)
        return np.asarray((self.starts == self.ends) | one_integer)

    def shown(self, x: float) -> float:
        """A value as the user knows it."""
        return int(x) + self.law.origin if self.law.whole and abs(x) < 2**64 else float(x)


def allowed_keys(law: Law, format: Format) -> tuple[int, int]:
    """The support, rounded outwards, except that an open upper end is never reached."""
    first, last = format.ceil_key(law.low), format.ceil_key(law.high)
    first -= format.value(first) > law.low and first > format.valid[0]
    return first, max(first, last - (law.open_high and format.value(last) >= law.high))


def lay_cells(law: Law, format: Format, unwritten: int) -> Cells:
    first, last = allowed_keys(law, format)
    lower, upper = law.quantiles(_TAILS)
    with np.errstate(all="ignore"):
        beyond = law.median + np.outer(_BEYOND, [lower[0] - law.median, upper[0] - law.median])
    x = np.concatenate([lower, upper, beyond.ravel(), _near_zero(law, lower, upper)])
    x = np.append(x, _in_gaps(law, np.append(lower[len(_LADDER) :], upper[len(_LADDER) :])))
    x = x[~np.isnan(x)]
    if law.whole:
        x = np.ceil(np.concatenate([x, [law.low - law.origin + 1, law.high - law.origin]]))
    if law.atoms:  # edges just past the allowances tell an atom from the values between atoms
        x = x[np.isfinite(x)]
        reach = 2 * np.array([level.shift(law, x) for level in (full_level(format), COARSE)])
        x = np.concatenate([x, *(x - reach), *(x + reach)])
    keys = format.ceil_keys(x, law.origin)
    if format.floating and not law.whole:  # the whole law may round to a few values
        middle = format.ceil_key(law.median)
        keys = np.concatenate([keys, middle - _NEARBY, [middle], middle + _NEARBY])
    own = {first, last, unwritten, 0}
    if law.whole and format.floating:
        alone = np.array([last] * math.isinf(law.high) + [first + 1] * math.isinf(law.low), int)
    else:
        alone = np.array([k for key in own for k in (key, key + 1) if first < k <= last], int)
    if law.atoms:  # an atom may have been rounded either way
        keys = np.concatenate([keys - 1, keys, keys + 1])
    starts = _within(np.concatenate([keys, alone]), first, last)
    coarse = Cells(law, format, _known(law, format, starts), last)
    return Cells(law, format, _within(np.append(coarse.starts, _common(coarse)), first, last), last)


def _within(keys: Ints, first: int, last: int) -> Ints:
    return np.unique(np.append(keys[(keys > first) & (keys <= last)], first))


def _known(law: Law, format: Format, starts: Ints) -> Ints:
    """Drops the edges at which SciPy cannot evaluate the law."""
    x = np.clip(format.values(starts, law.origin), -format.dtype.largest, format.dtype.largest)
    cdf = law.below(x)
    if len(wild := np.flatnonzero(np.abs(cdf[1:] - 0.5) > 0.5 + _CDF_NOISE) + 1):
        at = wild[np.abs(x[wild] - law.median).argmin()]
        raise InputError(
            f"this law's cdf is {cdf[at]:.3g} at {x[at]:.3g}; give one whose cdf stays within "
            "[0, 1], such as vonmises_line in place of the circular vonmises"
        )
    usable = ~np.isnan(cdf)
    usable[0] = True
    return starts[usable]


def _near_zero(law: Law, lower: Floats, upper: Floats) -> Floats:
    """Floats crowd around 0, so edges at powers of two resolve what happens there."""
    spread = upper[len(_LADDER)] - lower[len(_LADDER)]
    if law.discrete or not (lower[0] < 0 < upper[0] and 0 < spread < math.inf):
        return np.zeros(0)
    powers = 2.0 ** (math.floor(math.log2(spread)) - np.arange(8, 36))
    return np.concatenate([-powers, powers])


def _in_gaps(law: Law, quantiles: Floats) -> Floats:
    """A bin far wider than both neighbours may hide a gap in the support, so it is cut up."""
    x = np.unique(quantiles[np.isfinite(quantiles)])
    with np.errstate(over="ignore", invalid="ignore"):
        widths = np.diff(x)
        beside = np.pad(widths, 1, constant_values=0)
        wide = widths > 4 * np.maximum(beside[:-2], beside[2:])
        inside = x[:-1][wide, None] + widths[wide, None] * _GAP_CUTS
    common = law.whole and len(x) < len(_BODY)  # then each has a bin of its own
    return np.append(inside, x + 1 if common else [])


def _common(cells: Cells) -> Ints:
    """Every key in the bins whose values are common."""
    law, format = cells.law, cells.format
    if law.atoms:
        return cells.starts
    with np.errstate(invalid="ignore", over="ignore"):
        mass = np.diff(law.below(cells.least[1:] - 0.5 * law.whole), prepend=0, append=1)
        keys = cells.ends.astype(np.float64) - cells.starts + 1
        integers = cells.greatest - cells.least + 1 if law.whole else np.full_like(keys, np.inf)
    found = [cells.starts]
    for i in np.flatnonzero(~cells.single & (mass >= _COMMON * np.fmin(keys, integers))):
        if integers[i] <= keys[i] or not format.floating:
            found.append(format.ceil_keys(cells.least[i] + np.arange(integers[i]), law.origin))
        else:
            found.append(np.arange(cells.starts[i], cells.ends[i] + 1))
    return np.concatenate(found)
