"""Mean, spread, skewness and kurtosis, from the histogram: the sharpest tests of a smooth error."""

from collections.abc import Iterator

import numpy as np

from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.band import Band
from randviz.correctness.distributions.bounds import Evidence, bernstein
from randviz.correctness.distributions.wording import pair

_NAMES = ("mean", "standard deviation", "skewness", "kurtosis")


def moments(band: Band, counts: Ints) -> Iterator[Evidence]:
    """Each value stands at its bin's middle, and the hundred or so furthest are pulled in. That
    bounds every term, as Bernstein's inequality needs."""
    cells, mass, trials = band.cells, band.mass, int(counts.sum())
    pulled = min(max(100 / trials, 1e-7), 0.01)
    first, last = np.searchsorted(band.cdf[1:-1], [pulled, 1 - pulled])
    kept = np.clip(np.arange(len(mass)), first, last)
    x = cells.least[kept] / 2 + cells.greatest[kept] / 2
    # The variance of a moment's estimate must exist too.
    orders = int(min(len(_NAMES), cells.law.tail_index / 2, last - first))
    if orders < 1 or not np.isfinite(x).all() or x[0] == x[-1]:
        return
    centre, unit = float(x[np.searchsorted(band.cdf[1:-1], 0.5)]), float(x[-1] / 2 - x[0] / 2)
    z = x / unit - centre / unit
    scores = [np.ones_like(z)]
    for order in range(1, orders + 1):
        score = z**order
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
        seen, due = (
            _moment(z, weights, order, centre + cells.law.origin, unit)
            for weights in (counts / trials, mass)
        )
        sentence = "The {} is {}; expected {}.".format(_NAMES[order - 1], *_rounded(seen, due))
        yield Evidence(log_p, sentence).among(orders)


def _moment(z: Floats, weights: Floats, order: int, centre: float, unit: float) -> float:
    mean = float(weights @ z)
    spread = float(np.sqrt(weights @ (z - mean) ** 2))
    if order <= 2:
        return centre + unit * mean if order == 1 else unit * spread
    return float(weights @ ((z - mean) / (spread or 1)) ** order)


def _rounded(seen: float, due: float) -> tuple[str, str]:
    """The binned law's figure is good to a fraction of the difference, so a near 0 is 0."""
    return pair(seen, 0.0 if abs(due) < 0.01 * abs(seen - due) else due)
