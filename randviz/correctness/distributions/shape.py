"""Tests of a histogram against its band: ranges of bins, the CDF, both tails, and all at once."""

import math
from collections.abc import Iterator

import numpy as np

from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.band import Band, per_band
from randviz.correctness.distributions.bounds import Evidence, chi_square, sigmas, worst_binomial
from randviz.correctness.distributions.wording import against, edge, where

_TAIL = 0.01
_FEW_EDGES = np.concatenate([2.0 ** np.arange(-16, -4), np.arange(1, 9) / 16])


def _running(counts: Ints) -> Ints:
    return np.append(0, np.cumsum(counts))


def _worst(band: Band, counts: Ints, start: Ints, stop: Ints, noun: str = "values") -> Evidence:
    running = _running(counts)
    hits, trials = running[stop] - running[start], int(running[-1])
    low, exact, high = band.masses(start, stop)
    i, log_p = worst_binomial(hits, trials, low, high)
    claim = where(band.cells, int(start[i]), int(stop[i]))
    return Evidence(log_p, against(int(hits[i]), trials, float(exact[i]), claim, noun))


def _beyond(band: Band, edges: Ints) -> tuple[Ints, Ints]:
    """The bins on the far side of each edge from the median."""
    upper = band.upper[edges]
    return np.where(upper, edges, 0), np.where(upper, len(band.mass), edges)


def single_values(band: Band, counts: Ints) -> Iterator[Evidence]:
    """A pile on one value, or a value that is missed."""
    bins = np.flatnonzero(band.cells.single)
    if len(bins := bins[-1:] if len(counts) == 2 else bins):  # of two, either says it all
        yield _worst(band, counts, bins, bins + 1)


@per_band
def _runs(band: Band) -> tuple[Ints, Ints]:
    bins = len(band.mass)
    widths = [2**k for k in range((bins - 1).bit_length())]
    starts = [np.arange(0, bins - width + 1, max(1, width // 2)) for width in widths]
    stops = [start + width for start, width in zip(starts, widths, strict=True)]
    return np.concatenate(starts), np.concatenate(stops)


def ranges(band: Band, counts: Ints) -> Iterator[Evidence]:
    """Piles and holes: every bin, and overlapping runs of 2, 4, 8... bins."""
    yield _worst(band, counts, *_runs(band))


def cdf_distance(band: Band, counts: Ints) -> Iterator[Evidence]:
    """The CDF at every edge, each by its own exact test, so that tails weigh as the body does."""
    yield _worst(band, counts, *_beyond(band, np.arange(1, len(counts))))


@per_band
def _tail_pairs(band: Band) -> tuple[Ints, Ints, Floats]:
    """The edges that cut off equal masses on both sides, and the masses of each pair of tails."""
    tails = 2.0 ** np.arange(-40, math.log2(_TAIL), 0.25)
    above = band.upper.sum()
    tails *= 1 - 1e-3  # the edges lie at these masses, give or take their rounding
    left = np.searchsorted(band.exact[:-above], tails)
    right = len(band.x) - above + np.searchsorted(band.exact[-above:], -tails, "right") - 1
    left, right = np.unique([left, right], axis=1)
    inner = (left > 0) & ~band.upper[left] & band.upper[right] & (right < len(band.mass))
    left, right = left[inner], right[inner]
    both = np.add(band.masses(*_beyond(band, left)), band.masses(*_beyond(band, right)))
    return left, right, np.minimum(both, 1)


def both_tails(band: Band, counts: Ints) -> Iterator[Evidence]:
    """The two tails together: a clip takes from both."""
    left, right, (low, exact, high) = _tail_pairs(band)
    if not len(left):
        return
    running = _running(counts)
    trials = int(running[-1])
    hits = running[left] + trials - running[right]
    i, log_p = worst_binomial(hits, trials, low, high)
    claim = f"lie outside [{edge(band.cells, left[i])}, {edge(band.cells, right[i])})"
    yield Evidence(log_p, against(int(hits[i]), trials, float(exact[i]), claim))


PLACES = (both_tails, cdf_distance, ranges)


@per_band
def _halvings(band: Band) -> tuple[Ints, Ints, Floats, Floats]:
    """Every split of a tree: its depth, its three edges, and the masses of its two sides."""
    bins, splits = len(band.mass), []
    for depth in range(1, (bins - 1).bit_length() + 1):
        cuts = np.arange(2**depth + 1) * bins >> depth
        splits.append([np.full(2 ** (depth - 1), depth), cuts[:-1:2], cuts[1::2], cuts[2::2]])
    depths, start, middle, stop = np.hstack(splits)
    left, right = np.array(band.masses(start, middle)), np.array(band.masses(middle, stop))
    return depths, np.array([start, middle, stop]), left, right


def goodness_of_fit(band: Band, counts: Ints) -> Iterator[Evidence]:
    """Small errors spread over many bins. Halving the bins again and again turns the histogram
    into independent binomials, whose squared scores sum to no more than a chi-square variable."""
    running = _running(counts)
    depths, edges, left, right = _halvings(band)
    used = np.minimum(left[1], right[1]) * running[-1] >= 8
    (start, middle, stop), left, right = running[edges[:, used]], left[:, used], right[:, used]
    low, high = left[0] / (left[0] + right[2]), left[2] / (left[2] + right[0])
    squares = sigmas(middle - start, stop - start, low, high) ** 2
    found = []
    for freedom in np.searchsorted(depths[used], np.arange(depths[-1]) + 1, "right").tolist():
        statistic = float(squares[:freedom].sum())
        sentence = (
            f"Counts in {freedom + 1:,} bins scatter too widely about the law: chi-square is "
            f"{statistic:,.0f}; expected about {freedom:,}."
        )
        found.append(Evidence(chi_square(statistic, freedom), sentence))
    yield min(found).among(len(found))


def misfits(band: Band, counts: Ints) -> int:
    """How many bins stand out by themselves."""
    edges = np.arange(len(band.x))
    low, _, high = band.masses(edges[:-1], edges[1:])
    return int((np.abs(sigmas(counts, int(counts.sum()), low, high)) > 5).sum())


def part(band: Band, counts: Ints, noun: str) -> Iterator[Evidence]:
    """The CDF of a few elements, whose fault the whole histogram would drown."""
    edges = band.edges_near(np.concatenate([_FEW_EDGES, 1 - _FEW_EDGES]))
    edges = np.union1d(edges, [1, len(counts) - 1])
    if counts.any():
        yield _worst(band, counts, *_beyond(band, edges), noun)
