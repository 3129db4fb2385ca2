"""One row's draws against its law, by rank."""

import numpy as np

from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.bounds import sigmas
from randviz.correctness.distributions.picture import residual_band, shortened
from randviz.correctness.fit import Picture, Tail

_MOST_BARS = 64
_QUANTILES = 32
_PAST_THE_CUT = 3  # ranks that are shown, at least


def draw_row(counts: Ints, mass: Floats, low: Floats, high: Floats, caption: str) -> Picture:
    """The arrays start at the likeliest outcome. A sound sampler's chances are from low to high."""
    samples, kept = int(counts.sum()), int(np.count_nonzero(mass))
    reach = max(kept, int(np.flatnonzero(counts).max(initial=0)) + 1)
    shown = min(len(mass), reach + max(_PAST_THE_CUT, reach // 8))
    grouped = shown > _MOST_BARS
    ends = np.arange(shown + 1)
    if grouped:
        ends = np.unique([0, kept, *np.geomspace(1, shown, _MOST_BARS - 2).round().astype(int)])
    observed, expected, least, most = (
        np.add.reduceat(column[:shown], ends[:-1]) for column in (counts, mass, low, high)
    )
    seen, law = observed.cumsum() / max(samples, 1), expected.cumsum()
    shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    return Picture(
        caption=caption,
        samples=samples,
        discrete=not grouped,
        log_x=grouped,
        heavy=False,
        edges=tuple((ends + 0.5).tolist()),
        observed=tuple(observed.tolist()),
        expected=shortened(expected * samples, 5),
        residuals=shortened(sigmas(observed, samples, least, np.minimum(most, 1)), 2),
        band=residual_band(len(observed)),
        law_quantiles=tuple(ends[1:][np.searchsorted(law[:-1], shares)].tolist()),
        sample_quantiles=tuple(ends[1:][np.searchsorted(seen[:-1], shares)].tolist()),
        lower_tail=Tail(x=(), observed=(), expected=()),
        upper_tail=Tail(
            x=tuple((ends[1:] + 0.5).tolist()),
            observed=shortened(np.clip(1 - seen, 0, 1), 3),
            expected=shortened(np.clip(1 - law, 0, 1), 3),
        ),
        cut=kept + 0.5 if kept < len(mass) else None,
    )
