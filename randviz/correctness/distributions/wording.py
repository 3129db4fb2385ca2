"""Figures for findings, with just enough digits to show the difference that they report."""

import math

from randviz.correctness.distributions.cells import Cells

_LEAST_DIGITS = 3


def pair(a: float, b: float) -> tuple[str, str]:
    """Two numbers, to the digit after the first in which they differ."""
    if isinstance(a, int) and isinstance(b, int):
        return f"{a:,}", f"{b:,}"
    apart = next((d for d in range(1, 17) if f"{a:.{d}g}" != f"{b:.{d}g}"), 0)
    digits = max(_LEAST_DIGITS, apart + 1)
    return f"{a + 0.0:.{digits}g}", f"{b + 0.0:.{digits}g}"


def number(x: float, digits: int = 9) -> str:
    return f"{x:,}" if isinstance(x, int) else f"{x + 0.0:.{digits}g}"


def against(hits: int, trials: int, p: float, claim: str, noun: str = "values") -> str:
    """As in "0.195% of values are exactly 0; expected none". Rare events are given as counts."""
    expected = trials * p
    if max(hits / trials, p) >= 1e-4 and trials >= 10_000:
        seen, due = pair(100 * hits / trials, 100 * p)
        share, due = f"{seen}% of" if hits else "No", f"{due}%"
    else:
        share = f"{hits:,} of {trials:,}" if hits else f"None of {trials:,}"
        due = f"{expected:,.0f}" if expected >= 10 else f"{expected:.2g}"
    return f"{share} {noun} {claim}; expected {due if expected >= 0.005 else 'none'}."


def prefixed(clause: str, sentence: str) -> str:
    """As in "From row 3, none of 100 values..."."""
    return f"{clause}, {sentence[0].lower()}{sentence[1:]}"


def labelled(label: str, sentence: str) -> str:
    """A finding about the elements that `label` describes. An empty label means all of them."""
    return prefixed(f"Where {label}", sentence) if label else sentence


def _value(cells: Cells, index: int) -> str:
    """With the digits that tell a dtype's values apart."""
    return number(
        cells.shown(cells.least[index]), math.ceil(cells.format.digits * math.log10(2)) + 1
    )


def edge(cells: Cells, index: int) -> str:
    """The first value of a bin, told apart from its neighbours'."""
    x = cells.shown(cells.least[index])
    if cells.single[index] and cells.format.bits <= 16:
        return _value(cells, index)
    return pair(x, cells.shown(cells.least[index - 1 if index else -1]))[0]


def where(cells: Cells, start: int, stop: int) -> str:
    """What is true of the values in bins start to stop - 1."""
    if stop - start == 1 and cells.single[start]:
        return f"are exactly {_value(cells, start)}"
    if stop == len(cells.starts):
        return f"are {edge(cells, start)} or more"
    if start == 0:
        return f"are below {edge(cells, stop)}"
    return f"lie in [{edge(cells, start)}, {edge(cells, stop)})"
