"""Mean, spread, skewness and kurtosis, from the histogram: the sharpest tests of a smooth error."""

import math
from collections.abc import Iterator

import numpy as np

from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.band import Band
from randviz.correctness.distributions.bounds import Evidence, bernstein
from randviz.correctness.distributions.wording import pair

_NAMES = ("mean", "standard deviation", "skewness", "kurtosis")
_PARTS = 16  # of the kept values, whose scatter gives a figure's noise


def moments(band: Band, counts: Ints, kept: Floats, threshold: float) -> Iterator[Evidence]:
    """Each value stands at its bin's middle, and the hundred or so furthest are pulled in. That
    bounds every term, as Bernstein's inequality needs.

    Gives those that are rejected, the lowest order first.
    """
    cells, mass, trials = band.cells, band.mass, int(counts.sum())
    pulled = min(max(100 / trials, 1e-7), 0.01)
    first, last = np.searchsorted(band.cdf[1:-1], [pulled, 1 - pulled])
    inner = np.clip(np.arange(len(mass)), first, last)
    x = cells.least[inner] / 2 + cells.greatest[inner] / 2
    # The variance of a moment's estimate must exist too.
    orders = int(min(len(_NAMES), cells.law.tail_index / 2, last - first))
    if orders < 1 or not np.isfinite(x).all() or x[0] == x[-1]:
        return
    centre, unit = float(x[np.searchsorted(band.cdf[1:-1], 0.5)]), float(x[-1] / 2 - x[0] / 2)
    z = x / unit - centre / unit
    power = np.ones_like(z)
    scores = [power]
    for order in range(1, orders + 1):
        score = power = power * z
        for earlier in scores:  # so that a wrong mean is not also reported as a wrong skewness
            score = score - earlier * (mass @ (score * earlier))
        if (variance := mass @ score**2) < 1e-24:
            return
        scores.append(score := score / np.sqrt(variance))
        allowance = (
            np.abs(np.diff(score)) @ np.maximum(band.high - band.exact, band.exact - band.low)[1:-1]
        )
        largest = float(np.abs(score).max())
        excess = abs(counts @ score) - trials * allowance
        log_p = bernstein(excess, trials * (1 + 2 * largest * allowance), largest)
        if log_p + math.log(orders) < threshold:
            seen, due = (
                _moment(z, weights, order, centre + cells.law.origin, unit)
                for weights in (counts / trials, mass)
            )
            seen = _own_figure(seen, kept - cells.law.origin, order, centre, unit, cells.law.origin)
            sentence = "The {} is {}; expected {}.".format(_NAMES[order - 1], *_rounded(seen, due))
            yield Evidence(log_p, sentence).among(orders)


def _moment(z: Floats, weights: Floats, order: int, centre: float, unit: float) -> float:
    mean = float(weights @ z)
    spread = float(np.sqrt(weights @ (z - mean) ** 2))
    if order <= 2:
        return centre + unit * mean if order == 1 else unit * spread
    return float(weights @ ((z - mean) / (spread or 1)) ** order)


def _own_figure(
    binned: float, kept: Floats, order: int, centre: float, unit: float, origin: int
) -> float:
    """The histogram's figure is the more precise, but only where the kept values bear it out.

    Far from the law, most values fall in a few wide bins whose middles say little.
    """
    with np.errstate(all="ignore"):
        z = kept[np.isfinite(kept)] / unit - centre / unit
        if len(z) < _PARTS * 4:
            return binned
        whole, *parts = (
            _moment(part, np.full(len(part), 1 / len(part)), order, centre + origin, unit)
            for part in (z, *(z[start::_PARTS] for start in range(_PARTS)))
        )
        noise = np.std(parts) / np.sqrt(_PARTS)
    natural = max(abs(whole), unit if order <= 2 else 1)
    return binned if abs(binned - whole) <= 4 * noise < 0.1 * natural else whole


def _rounded(seen: float, due: float) -> tuple[str, str]:
    """The binned law's figure is good to a fraction of the difference, so a near 0 is 0."""
    return pair(seen, 0.0 if abs(due) < 0.01 * abs(seen - due) else due)
