"""Values that no sound sampler gives, however rarely."""

from collections.abc import Iterator

import numpy as np

from randviz.correctness.counting.counts import UNWRITTEN, Bins, Counts, Ints, Stray
from randviz.correctness.distributions.band import Band
from randviz.correctness.distributions.cells import Cells
from randviz.correctness.distributions.wording import against, number, where

_NAN = "are NaN"


def _interval(cells: Cells) -> str:
    law = cells.law
    opening = "(" if law.open_low or np.isinf(float(law.low)) else "["
    closing = ")" if law.open_high or np.isinf(float(law.high)) else "]"
    low, high = (int(x) if law.whole and np.isfinite(float(x)) else x for x in (law.low, law.high))
    return f"{opening}{number(low)}, {number(high)}{closing}"


def _kinds(cells: Cells, bins: Bins, unwritten: int | None) -> dict[str, Ints]:
    """The bins of each kind of forbidden value, by what is to be said of it."""
    starts = np.append(cells.format.storable[0], bins.edges)
    least, greatest = cells.format.valid
    blank = starts == unwritten if unwritten is not None else np.zeros(len(starts), bool)
    blank &= ~bins.allowed
    invalid = ((starts < least) | (starts > greatest)) & ~blank
    outside = ~bins.allowed & ~blank & ~invalid
    found = {
        UNWRITTEN: blank,
        _NAN if cells.format.floating else "are bytes other than 0 and 1": invalid,
        f"lie below the support, {_interval(cells)}": outside & (starts < cells.starts[0]),
        f"lie above the support, {_interval(cells)}": outside & (starts > cells.last),
    }
    return {claim: np.flatnonzero(chosen) for claim, chosen in found.items()}


def violations(
    cells: Cells, bins: Bins, counts: Ints, strays: dict[int, Stray], unwritten: int | None
) -> Iterator[str]:
    for claim, members in _kinds(cells, bins, unwritten).items():
        if hits := int(counts[members].sum()):
            stray = next(strays[int(member)] for member in members if counts[member])
            yield _sentence(hits, int(counts.sum()), claim, stray)


def _sentence(hits: int, trials: int, claim: str, stray: Stray) -> str:
    value = f"{number(stray.value)} " if claim not in (UNWRITTEN, _NAN) else ""
    return (
        f"{against(hits, trials, 0, claim)} One is {value}at index {stray.place.index:,} of a "
        f"tensor of {stray.place.size:,}."
    )


def impossible(band: Band, counts: Ints) -> Iterator[str]:
    """Values in a gap of the support."""
    for bin in band.impossible[counts[band.impossible] > 0].tolist()[:1]:
        claim = f"{where(band.cells, bin, bin + 1)}, where the law has no mass"
        yield against(int(counts[bin]), int(counts.sum()), 0, claim)


def oddities(counts: Counts) -> Iterator[str]:
    for claim, (hits, stray) in counts.oddities.items():
        yield _sentence(hits, int(counts.totals.sum()), claim, stray)
