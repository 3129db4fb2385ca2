"""Thins a histogram of thousands of bins to the few hundred numbers that its figure needs."""

import math

import numpy as np
from scipy import special

from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.band import Band
from randviz.correctness.distributions.bounds import sigmas
from randviz.correctness.fit import Picture, Tail

_BARS = 48
_MOST_VALUES = 128  # drawn with a bar each
_QUANTILES = 32  # even: at exactly one half, a fair coin's quantile could be either face
_TAIL_POINTS = 20
_HEAVY = 2  # a tail index below this would squeeze the body of a linear plot into one bar


@np.errstate(over="ignore", invalid="ignore")  # a law may fill float64's whole range
def draw_picture(band: Band, counts: Ints, kept: Floats, caption: str) -> Picture:
    law, samples = band.cells.law, int(counts.sum())
    running = np.append(0, np.cumsum(counts))
    x = band.x.copy()
    if law.whole:
        x[[0, -1]] += [-0.5, 0.5]
    else:  # an end bin also takes the mass out to the end of the support
        x[[0, -1]] = min(x[0], law.low), max(x[-1], law.high)
    finite = x[np.isfinite(x)]
    x = np.clip(x, finite.min(), finite.max()) if len(finite) else np.zeros_like(x)
    cuts, discrete, log_x = _bars(band, x)
    low, exact, high = band.masses(cuts[:-1], cuts[1:])
    observed = np.diff(running[cuts])
    span = x[cuts[-1]] / 2 - x[cuts[0]] / 2

    def places(values: Floats) -> tuple[float, ...]:
        """Five digits, and more where the law is narrow beside its distance from 0."""
        values = values + law.origin
        size = abs(x[cuts[0]] + law.origin)
        return shortened(
            values, min(17, 5 + max(0, int(math.log10(size / span + 1)))) if span else 9
        )

    rarest = min(10 / max(samples, 1), 0.1)
    heavy = law.tail_index < _HEAVY and not log_x
    # The Q-Q plot shows values that were drawn, so it reaches as far as those that were kept.
    kept = np.sort(kept[~np.isnan(kept)]) - law.origin
    outermost = max(min(5 / max(len(kept), 1), 0.1), 0.005 * heavy)
    ranks = special.ndtr(np.linspace(1, -1, _QUANTILES) * special.ndtri(outermost))
    seen = running / max(samples, 1)
    return Picture(
        caption=caption,
        samples=samples,
        discrete=discrete,
        log_x=log_x,
        heavy=heavy,
        cut=None,
        edges=places(x[cuts]),
        observed=tuple(observed.tolist()),
        expected=shortened(exact * samples, 5),
        residuals=shortened(sigmas(observed, samples, low, high), 2),
        band=residual_band(len(observed)),
        law_quantiles=places(_quantiles(band, x, ranks)),
        sample_quantiles=places(
            kept[(ranks * len(kept)).astype(int)] if len(kept) else ranks * np.nan
        ),
        **{
            name: Tail(
                x=places(x[edges]),
                observed=shortened(share[edges], 3),
                expected=shortened(np.abs(band.exact[edges]), 3),
            )
            for name, edges, share in (
                ("lower_tail", _tail_edges(band, False, rarest, seen), seen),
                ("upper_tail", _tail_edges(band, True, rarest, 1 - seen), 1 - seen),
            )
        },
    )


def residual_band(bars: int) -> float:
    """In sigmas. A sound sampler keeps all its bars within this, 99 times in 100."""
    return round(float(-special.ndtri(0.005 / bars)), 2)


def shortened(values: Floats, digits: int) -> tuple[float, ...]:
    return tuple(float(f"{value:.{digits}g}") for value in values)


def _bars(band: Band, x: Floats) -> tuple[Ints, bool, bool]:
    """The edges that bound the bars: as evenly spaced as the bins allow."""
    law = band.cells.law
    hidden = 0.04 if law.tail_index < _HEAVY and not law.open_low else 5e-4
    first, stop = np.searchsorted(band.cdf[1:-1], [hidden, 1 - hidden]) + np.array([0, 1])
    margin = (x[stop] - x[first]) / 8 + law.whole  # an end of the support this near is shown too
    first *= not (math.isfinite(law.low) and not law.open_low and x[first] - x[0] <= margin)
    stop = len(x) - 1 if math.isfinite(law.high) and x[-1] - x[stop] <= margin else stop
    if law.discrete and stop - first <= _MOST_VALUES and band.cells.single[first:stop].all():
        return np.arange(first, stop + 1), law.whole, False
    log_x = bool(x[first] > 0 and law.open_low and x[stop] > 50 * law.median)
    targets = (np.geomspace if log_x else np.linspace)(x[first] / 4, x[stop] / 4, _BARS + 1) * 4
    nearest = np.searchsorted(x[:-1] / 2 + x[1:] / 2, targets)
    return np.unique(np.concatenate([[first, stop], np.clip(nearest, first, stop)])), False, log_x


def _quantiles(band: Band, x: Floats, ranks: Floats) -> Floats:
    cdf = band.cdf
    bins = np.searchsorted(cdf[1:-1], ranks)
    cells = band.cells
    within = np.clip((ranks - cdf[bins]) / np.maximum(np.diff(cdf)[bins], 1e-300), 0, 1)
    between = x[bins] * (1 - within) + x[bins + 1] * within
    return np.where(cells.single[bins] & np.isfinite(cells.least[bins]), cells.least[bins], between)


def _tail_edges(band: Band, upper: bool, rarest: float, seen: Floats) -> Ints:
    """Out to where a tenth of a value is expected, and to the last one seen if that is further."""
    edges = np.flatnonzero(band.upper[1:-1] == upper) + 1
    edges = edges if upper else edges[::-1]
    if not len(edges):
        return edges
    wanted = np.geomspace(0.5, rarest / 100, _TAIL_POINTS)
    steps = np.searchsorted(-np.abs(band.exact[edges]), -wanted)
    furthest = max(int((seen[edges] > 1e-15).sum()) - 1, 0)
    chosen: Ints = np.unique(np.minimum(np.append(steps, [0, furthest]), len(edges) - 1))
    return edges[chosen]
