"""Values on a coarser grid than the dtype: stuck low bits, parity, and values that recur."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.band import Band, per_band
from randviz.correctness.distributions.bounds import Evidence, worst_binomial
from randviz.correctness.distributions.levels import COARSE, Level, Sides
from randviz.correctness.distributions.wording import against, where

_REGIONS = np.concatenate([2.0 ** np.arange(-16, -2, 2), [0.25, 0.5]])  # tail masses
# Past this a bit may be constant by right. Ties to even alone can set one in only 1 of 8 values.
_MOST_BIAS = 0.45


@dataclass(frozen=True)
class _Spacing:
    """For each bin, in units of the gap between its values."""

    span: Floats  # its width, less where the density is uneven
    grid: Floats  # the widest spacing that the level allows


@per_band
def _spacing(band: Band, level: Level) -> _Spacing:
    cells, law = band.cells, band.cells.law
    with np.errstate(all="ignore"):
        width = np.diff(band.x)
        sizes = np.abs([cells.least, cells.greatest])
        gaps = cells.format.ulp(sizes) if cells.format.floating else np.ones_like(sizes)
        gaps = np.maximum(gaps, float(law.whole))
        density = np.pad(band.mass / width, 1, mode="edge")
        uneven = np.fmax(np.fmax(density[:-2], density[2:]) / density[1:-1], 1)
        tail = np.maximum(np.abs(band.exact[:-1]), np.abs(band.exact[1:]))
        upper = band.upper[1:]
        atom = 4 * level.rounded_mass(law, tail, upper) + level.steps(law, upper)
        grid = atom / density[1:-1] + level.flushed
        grid += 2 * np.maximum(level.grid(law, cells.least), level.grid(law, cells.greatest))
        if law.whole and law.bounded:  # every integer of a range must be within reach
            grid = np.minimum(level.step / density[1:-1], 0.5)
        span = np.nan_to_num(width / gaps.max(0) / uneven, posinf=0)
        grid = np.nan_to_num(grid / gaps.min(0), nan=np.inf, posinf=np.inf)
    rounded = law.whole & (gaps.max(0) > 1)  # their low bits, as integers, are 0 by right
    return _Spacing(np.where(cells.single | rounded, 0, span), grid)


class _Regions:
    """The whole range, each tail at several depths, and the slices between those."""

    def __init__(self, band: Band) -> None:
        bins = len(band.mass)
        cuts = band.edges_near(np.concatenate([_REGIONS, 1 - _REGIONS]))
        self._edges = edges = np.concatenate([[0], cuts, [bins]])
        self.start = np.concatenate([[0], np.where(band.upper[cuts], cuts, 0), edges[:-1]])
        self.stop = np.concatenate([[bins], np.where(band.upper[cuts], bins, cuts), edges[1:]])
        self._holds = (self.start[:, None] <= edges[:-1]) & (edges[1:] <= self.stop[:, None])

    def sums(self, by_bin: Floats | Ints) -> Floats:
        """A row for each region."""
        by_slice = np.add.reduceat(by_bin, self._edges[:-1], axis=0, dtype=np.float64)
        return np.asarray(self._holds @ by_slice)


_regions = per_band(_Regions)


def _noun(band: Band, start: int, stop: int) -> str:
    whole = stop - start == len(band.mass)
    return "values" if whole else f"values that {where(band.cells, start, stop)}"


@per_band
def _allowed_bias(band: Band, level: Level, bits: int) -> list[tuple[Sides, Floats]]:
    """By bin and bit: whether it is tested, and its allowance. For the whole range, then a part."""
    spacing = _spacing(band, level)
    weights = 2.0 ** np.arange(bits)
    with np.errstate(divide="ignore", over="ignore"):
        ragged = weights / spacing.span[:, None]
        bias = ragged + spacing.grid[:, None] / (2 * weights)
    if level != COARSE and band.cells.format.bits == 32 and _spread_out(band):
        # float32 arithmetic may skew the lowest bits, but it does not pin them in every binade.
        pooled = np.minimum(bias, ragged + 7 / 16)
    else:
        pooled = bias
    return [(one < _MOST_BIAS, np.where(one < _MOST_BIAS, one, 0)) for one in (pooled, bias)]


def low_bits(band: Band, level: Level, seen: Ints, ones: Ints) -> Iterator[Evidence]:
    """Each bit is set half of the time, give or take what the allowed grid and the bin's ends
    explain. Hoeffding (1956): unequal chances scatter less than a binomial with their mean."""
    regions = _regions(band)
    whole, parts = (
        [regions.sums(term) for term in (ones * used, seen[:, None] * used, seen[:, None] * bias)]
        for used, bias in _allowed_bias(band, level, ones.shape[1])
    )
    hits, trials, slack = (np.vstack([a[:1], b[1:]]) for a, b in zip(whole, parts, strict=True))
    region, bit = np.nonzero(trials)
    if not len(bit):
        return
    set_in, tested = hits[region, bit].astype(np.int64), trials[region, bit].astype(np.int64)
    margin = slack[region, bit] / tested
    i, log_p = worst_binomial(set_in, tested, 0.5 - margin, 0.5 + margin)
    first, last = int(regions.start[region[i]]), int(regions.stop[region[i]])
    yield Evidence(log_p, _stuck(band, seen, ones, first, last, int(bit[i]), set_in[i], tested[i]))


def _spread_out(band: Band) -> bool:
    """Whether nearly all of a continuous law lies in bins of many values."""
    cells = band.cells
    return not cells.law.whole and bool(band.mass[cells.ends - cells.starts >= 1024].sum() > 0.99)


def _stuck(
    band: Band, seen: Ints, ones: Ints, start: int, stop: int, bit: int, hits: int, trials: int
) -> str:
    noun, count = _noun(band, start, stop), int(seen[start:stop].sum())
    dead = int(np.argmax(np.append(ones[start:stop].sum(0), 1) > 0))
    if band.cells.law.whole and dead > 1:
        return against(count, count, 2.0**-dead, f"are multiples of {2**dead:,}", noun)
    if dead > bit:
        bits = f"lowest {dead} bits are" if dead > 1 else "lowest bit is"
        return (
            f"The {bits} 0 in all {count:,} sampled {noun}; expected in 1 of {2**dead:,}: they lie "
            f"on a coarser grid than {band.cells.format.dtype.name}'s."
        )
    claim = "are odd" if band.cells.law.whole and bit == 0 else f"have bit {bit} set"
    return against(int(hits), int(trials), 0.5, claim, noun)


def recurrences(band: Band, level: Level, seen: Ints, repeats: Ints) -> Iterator[Evidence]:
    """A birthday test, for grids that are no power of two. A bin's i-th value matches an earlier
    one with at most i times the likeliest value's chance, so Chernoff's Poisson bound applies."""
    spacing = _spacing(band, level)
    used = spacing.span / 4 > 1 + spacing.grid
    pairs = np.where(used, seen * (seen - 1.0) / 2 / np.maximum(spacing.span, 1), 0)
    regions = _regions(band)
    hits, exact, most = (
        regions.sums(term)
        for term in (repeats * used, pairs, pairs * (1 + np.where(used, spacing.grid, 0)))
    )
    exponents = np.where(hits > most, special.kl_div(hits, np.maximum(most, 1e-30)), 0)
    i = int(exponents.argmax())
    if trials := int(regions.sums(seen * used)[i]):
        noun = "sampled " + _noun(band, int(regions.start[i]), int(regions.stop[i]))
        sentence = against(int(hits[i]), trials, exact[i] / trials, "equal an earlier one", noun)
        sentence = f"{sentence[:-1]}: too few distinct values are in use."
        yield Evidence(-float(exponents[i]), sentence).among(len(regions.start))
