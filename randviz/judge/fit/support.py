"""Values that no sound sampler gives, however rarely."""

from collections.abc import Iterator

import numpy as np

from randviz.judge.fit.cells import Cells
from randviz.judge.fit.wording import against, number
from randviz.measure.counting.counts import Bins, Ints, Stray


def interval(cells: Cells) -> str:
    law = cells.law
    opening = "(" if law.open_low or np.isinf(float(law.low)) else "["
    closing = ")" if law.open_high or np.isinf(float(law.high)) else "]"
    low, high = (int(x) if law.whole and np.isfinite(float(x)) else x for x in (law.low, law.high))
    return f"{opening}{number(low)}, {number(high)}{closing}"


def kinds(cells: Cells, bins: Bins, unwritten: int | None) -> dict[str, Ints]:
    """The bins of each kind of forbidden value, by what is to be said of it."""
    starts = np.append(cells.format.storable[0], bins.edges)
    least, greatest = cells.format.valid
    blank = starts == unwritten if unwritten is not None else np.zeros(len(starts), bool)
    blank &= ~bins.allowed
    invalid = ((starts < least) | (starts > greatest)) & ~blank
    outside = ~bins.allowed & ~blank & ~invalid
    found = {
        "were never written": blank,
        "are NaN" if cells.format.floating else "are bytes other than 0 and 1": invalid,
        f"lie below the support, {interval(cells)}": outside & (starts < cells.starts[0]),
        f"lie above the support, {interval(cells)}": outside & (starts > cells.last),
    }
    return {claim: np.flatnonzero(chosen) for claim, chosen in found.items()}


def violations(
    cells: Cells, bins: Bins, counts: Ints, strays: dict[int, Stray], unwritten: int | None
) -> Iterator[str]:
    for claim, members in kinds(cells, bins, unwritten).items():
        if hits := int(counts[members].sum()):
            stray = next(strays[int(member)] for member in members if counts[member])
            yield stray_sentence(hits, int(counts.sum()), claim, stray, "support" in claim)


def stray_sentence(hits: int, trials: int, claim: str, stray: Stray, with_value: bool) -> str:
    value = f"{number(stray.value)} " if with_value else ""
    return (
        f"{against(hits, trials, 0, claim)} One is {value}at index {stray.place.index:,} of a "
        f"tensor of {stray.place.size:,}."
    )


def inside(cells: Cells, bins: Bins, counts: Ints, unwritten: int | None) -> Ints:
    """The counts of the allowed bins. A value past an end counts as that end, so that one fault
    is not reported twice."""
    *_, below, above = kinds(cells, bins, unwritten).values()
    kept = counts[bins.allowed]
    kept[0] += counts[below].sum()
    kept[-1] += counts[above].sum()
    return kept
