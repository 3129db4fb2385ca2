"""Before a sampler is blamed: does the law's CDF, which the tests trust, match its own density?

Only a failing check comes here, since a density may cost as much as a CDF found by quadrature.
"""

import math

import numpy as np
from scipy import special

from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.band import Band
from randviz.correctness.distributions.law import USE_LIKE, Law
from randviz.correctness.distributions.wording import where
from randviz.errors import InputError

_NOISE = 2.0**-50  # a smaller mass may be lost in the last digits of a sound CDF
_LEAST_LOG_RATIO = math.log(10)  # the density must make the counts ten times likelier
_PIECES, _ZOOMS = 16, 6  # a suspect bin is examined down to 16^-6 of its width


def contradiction(band: Band, counts: Ints | None, samples: int) -> InputError | None:
    """The error to raise if the counts follow the density where the CDF departs from it.

    Without counts, it takes those that a sampler of the density would give on average.
    """
    law, by_density = band.cells.law, _bin_masses(band)
    seen = samples * by_density if counts is None else counts
    cdf_misfit, density_misfit = (
        special.kl_div(seen, samples * (mass + _NOISE)) for mass in (band.mass, by_density)
    )
    log_ratios = cdf_misfit - density_misfit
    # Chance leaves a misfit of about 1/2 in each bin. If the density leaves more than it explains,
    # the sampler is wrong by either account.
    if log_ratios.sum() < max(_LEAST_LOG_RATIO, density_misfit.sum() - len(seen)):
        return None
    bin = int(log_ratios.argmax())
    if not law.discrete and not _persists(band, bin, abs(by_density[bin] - band.mass[bin])):
        return None
    return InputError(
        f"this law's cdf is too inaccurate to judge by: it says that a share of "
        f"{band.mass[bin]:.4g} of values {where(band.cells, bin, bin + 1)}, and its own "
        f"{'pmf' if law.discrete else 'pdf'} says {by_density[bin]:.4g}; {USE_LIKE}"
    )


def _bin_masses(band: Band) -> Floats:
    """The CDF's masses, moved as little as the density demands."""
    law, cells = band.cells.law, band.cells
    if law.discrete:
        known = cells.single & (np.diff(band.x) == 1) & law.whole
        pmf = law.density(np.where(known, cells.greatest, np.nan))
        return np.where(known & np.isfinite(pmf), pmf, band.mass)
    # The density may have a pole at an end of the support, so the end bins are left as they are.
    inner = _reconciled(law, band.x[1:-1], band.mass[1:-1])
    return np.concatenate([band.mass[:1], inner, band.mass[1:][-1:]])


def _reconciled(law: Law, edges: Floats, masses: Floats) -> Floats:
    """Clips each mass to lie between the midpoint rule's and the trapezoid rule's. Those enclose
    the integral of a density that is convex, is concave or takes one step between two edges."""
    with np.errstate(all="ignore"):
        at_edges, widths = law.density(edges), np.diff(edges)
        midpoint = widths * law.density(edges[:-1] + widths / 2)
        trapezoid = widths * (at_edges[:-1] + at_edges[1:]) / 2
        clipped = np.clip(masses, np.minimum(midpoint, trapezoid), np.maximum(midpoint, trapezoid))
    return np.where((clipped >= 0) & (clipped <= 1), clipped, masses)


def _persists(band: Band, bin: int, disagreement: float) -> bool:
    """A narrow peak or gap between the points that were sampled looks like a contradiction too,
    but vanishes once the pieces are as narrow as it is."""
    law, ends, cdf = band.cells.law, band.x[bin : bin + 2], band.cdf[bin : bin + 2]
    for _ in range(_ZOOMS):
        edges = np.linspace(ends[0], ends[1], _PIECES + 1)
        cdf = np.concatenate([cdf[:1], law.below(edges[1:-1]), cdf[1:]])
        errors = np.abs(_reconciled(law, edges, np.diff(cdf)) - np.diff(cdf))
        if errors.sum() < disagreement / 2:
            return False
        worst = int(errors.argmax())
        ends, cdf, disagreement = edges[worst : worst + 2], cdf[worst : worst + 2], errors[worst]
    return True
