"""Looks for a plain cause of a failed check: a shift, a scale, sorted or rounded values.

A cause is offered only after the tests have rejected the samples, so it has no part in the verdict.
Every figure in it is that of the values that were kept.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.band import Band
from randviz.correctness.distributions.law import Law
from randviz.correctness.distributions.shape import misfits
from randviz.correctness.distributions.wording import pair
from randviz.correctness.formats import Format
from randviz.operations.dtypes import DTYPES

_FEWEST = 200  # values
_COMPARED = 257  # places at which two CDFs are compared
_GRID = (np.arange(4096) + 0.5) / 4096
_LIGHT_TAILS = 6  # below this tail index a sample's standard deviation is too unsteady to quote
_UNREACHED = 1e-20  # the mass of a tail
_MANY_MISFITS = 8  # single values that are too common or too rare


def plain_cause(band: Band, histogram: Ints, kept: Floats, strays: bool) -> str | None:
    """`strays` says that some values lie outside the law altogether."""
    law, format = band.cells.law, band.cells.format
    if len(kept) < _FEWEST or not np.isfinite(kept).all() or law.origin or not np.ptp(kept / 2):
        return None
    with np.errstate(all="ignore"):
        sample = _Sample(np.sort(kept), law, format)
        shapely = sample.distance(law.frozen) <= sample.noise
        found = [
            *_sorted(kept),
            *(() if shapely else _other_arguments(sample)),
            *(() if shapely else _moved(sample)),
            *(() if law.discrete else _rounded(sample)),
        ]
    narrow = format.floating and format.bits <= 16 and not law.discrete
    tails = np.maximum(np.abs(band.exact[:-1]), np.abs(band.exact[1:]))
    strays = strays or bool(histogram[(tails < _UNREACHED) & (band.mass < _UNREACHED)].any())
    narrow = narrow and not strays
    if narrow and sample.distance(law.frozen) < 0.02 and misfits(band, histogram) >= _MANY_MISFITS:
        name = format.dtype.name
        found.append(
            f"The shape is right, but neighbouring {name} values are used unevenly. That is double "
            f"rounding, from arithmetic on {name} values: compute in float32, and round once."
        )
    return found[0] if found else None


class _Sample:
    def __init__(self, ordered: Floats, law: Law, format: Format) -> None:
        self.ordered, self.law, self.format = ordered, law, format
        self.noise = 2.5 / math.sqrt(len(ordered))  # Kolmogorov's distance stays below this
        self._at = np.unique(ordered[np.linspace(0, len(ordered) - 1, _COMPARED).astype(int)])
        self._below, self._up_to = (
            np.searchsorted(ordered, self._at, side) / len(ordered) for side in ("left", "right")
        )

    def distance(self, frozen: Any, shift: float = 0, scale: float = 1) -> float:
        """Between the sample's CDF and that of shift + scale * law, beyond what rounding gives."""
        gap = self.format.ulp(np.abs(self._at)) if self.format.floating else 0
        gap = np.maximum(gap, 0.25 * self.law.whole)
        low, high = (frozen.cdf((self._at + side * gap - shift) / scale) for side in (-1, 1))
        return float(np.max([low - self._below, self._up_to - high]))  # NaN compares false

    def figures(self) -> tuple[str, str]:
        """Clauses on its centre and on its spread, each beside the law's."""
        values, due = self.ordered, self.law.quantiles(_GRID)[0]
        if self.law.tail_index < _LIGHT_TAILS:
            names = "median", "interquartile range"
            both = [(np.median(x), np.ptp(np.quantile(x, [0.25, 0.75]))) for x in (values, due)]
        else:
            names = "mean", "standard deviation"
            both = [(x.mean(), x.std()) for x in (values, due)]
        (centre, spread), (due_centre, due_spread) = both
        due_centre *= abs(due_centre) > 1e-6 * due_spread
        return (
            "their {} is {}, and should be {}".format(names[0], *pair(centre, due_centre)),
            "their {} is {}, and should be {}".format(names[1], *pair(spread, due_spread)),
        )


def _sorted(kept: Floats) -> Iterator[str]:
    steps = np.sign(np.diff(kept))
    moves = np.count_nonzero(steps)
    if moves >= 50 and abs(steps.sum()) > 0.7 * moves:
        order = "rising" if steps.sum() > 0 else "falling"
        yield f"The values are sorted, in {order} order; give them as they were drawn."


def _other_arguments(sample: _Sample) -> Iterator[str]:
    """The same family with an argument misread, in the ways that people do misread them."""
    written = sample.law.written
    arguments = {} if written is None else written.arguments
    for name, value in arguments.items():
        if not isinstance(value, int | float) or value <= 0 or name in ("loc", "row"):
            continue
        tried = [(1 / value, "a rate and a scale are swapped")]
        if name in ("scale", "s"):
            squares = (value**2, math.sqrt(value))
            tried += [
                (other, "a variance and a standard deviation are swapped") for other in squares
            ]
        if name == "p":
            tried = [(1 - value, "success and failure are swapped")]
        for other, cause in tried:
            if sample.distance(written.frozen(**{name: other})) <= sample.noise:
                centre, spread = sample.figures()
                yield (
                    f"The values follow the law with {name}={other:.4g} in place of {value:.4g}, "
                    f"as if {cause}: {spread if name in ('scale', 's') else centre}."
                )


def _moved(sample: _Sample) -> Iterator[str]:
    law, tails = sample.law, np.linspace(0.02, 0.98, 49)
    seen, due = np.quantile(sample.ordered, tails), law.quantiles(tails)[0]
    if not np.ptp(due) or not np.isfinite(due).all():
        return
    scale, shift = np.polyfit(due, seen, 1)
    alone = float(np.median(seen - due))
    centre, spread = sample.figures()
    tried: list[tuple[float, float, str]] = [
        (alone, 1.0, f"shifted by {alone:.3g}: {centre}"),
        (0.0, (ratio := float(seen @ due / (due @ due))), f"scaled by {ratio:.3g}: {spread}"),
        (law.median * (1 - scale), scale, f"spread {scale:.3g} times as widely: {spread}"),
        (shift, scale, f"shifted and scaled: {centre}; {spread}"),
    ]
    for offset, factor, claim in tried:
        if factor > 0 and sample.distance(law.frozen, offset, factor) <= sample.noise:
            yield f"The values are {claim}."


def _rounded(sample: _Sample) -> Iterator[str]:
    values, format = sample.ordered, sample.format
    if not format.floating:
        return
    gaps = format.ulp(np.abs(values))
    for decimals in range(10):
        scaled = values * 10.0**decimals
        off = np.abs(scaled - np.round(scaled)) / 10.0**decimals
        if np.median(gaps) < 0.05 / 10**decimals and (off <= 2 * gaps).all():
            places = f"{decimals} decimal place{'s' * (decimals != 1)}"
            yield f"The values are rounded to {places if decimals else 'whole numbers'}."
    for name in ("bfloat16", "float16", "float32"):
        other = Format(DTYPES[name])
        if other.bits < format.bits and (other.values(other.ceil_keys(values)) == values).all():
            yield (
                f"The values are all {name} numbers, held in {format.dtype.name}. If they were "
                f"saved from {name}, check them with dtype={name}; if not, precision was lost."
            )
