"""Axes whose ticks read naturally: 2^20 elements, 100 µs, 2×."""

import html
import math
from collections.abc import Callable, Collection, Iterable
from itertools import pairwise
from typing import Any, TypeAlias

from randviz.views.colours import MUTED

Spec: TypeAlias = dict[str, Any]

MOST_TICKS = 7


def plain(text: str) -> str:
    """plotly reads its own subset of HTML in every label."""
    return html.escape(text, quote=False)


def size_axis(sizes: Collection[int]) -> Spec:
    """Ticks at the sizes themselves where they are few, and at powers of two otherwise."""
    ticks = sorted(set(sizes))
    low, high = math.log10(ticks[0]), math.log10(ticks[-1])
    crowded = any(b / a < 10 ** ((high - low) / 12) for a, b in pairwise(ticks))
    if crowded or len(ticks) > MOST_TICKS + 1:
        powers = [2**k for k in range(41) if ticks[0] <= 2**k <= ticks[-1]]
        powers = ticks if set(ticks) <= set(powers) else powers
        step = math.ceil(len(powers) / MOST_TICKS)
        ticks = powers[::step] if len(powers) > 1 else [ticks[0], ticks[-1]]
    margin = 0.04 * (high - low)
    axis = _ticked(ticks, map(_size, ticks), low - margin, high + margin)
    return axis | {"title": {"text": "elements"}, "showgrid": False, "tickangle": 0}


def _size(size: int) -> str:
    if size >= 1024 and size.bit_count() == 1:
        return f"2<sup>{size.bit_length() - 1}</sup>"
    scale, suffix = next(p for p in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")) if size >= p[0])
    return f"{size / scale:.4g}{suffix}"


def log_axis(values: Iterable[float], label: Callable[[float], str]) -> Spec:
    """Fits the values; intervals may run off it. Ticks are as fine as the span needs."""
    logs = [math.log10(value) for value in values]
    margin = max(0.08 * (max(logs) - min(logs)), 0.045)
    low, high = min(logs) - margin, max(logs) + margin
    decades = range(math.floor(low), math.ceil(high) + 1)
    for steps in ((1,), (1, 2, 5), (1, 1.5, 2, 3, 5, 7), (1, 1.1, 1.2, 1.5, 2, 2.5, *range(3, 10))):
        ticks = [s * 10.0**d for d in decades for s in steps if low <= math.log10(s) + d <= high]
        if len(ticks) >= 3:
            break
    return _ticked([float(f"{tick:.3g}") for tick in ticks], map(label, ticks), low, high)


def _ticked(ticks: list[Any], labels: Iterable[str], low: float, high: float) -> Spec:
    span = [round(low, 4), round(high, 4)]
    return {"type": "log", "tickvals": ticks, "ticktext": list(labels), "range": span}


def rule(axis: str, at: float, text: str = "", dash: str = "dash", under: bool = False) -> Spec:
    """A line right across the plot at one value of the "x" or the "y" axis."""
    across = "y" if axis == "x" else "x"
    label = {
        "text": f" {plain(text)}",
        "font": {"size": 10, "color": MUTED},
        "textangle": 0,
        "textposition": "end" if axis == "x" else "start",
        "xanchor": "center" if axis == "x" else "left",
        "yanchor": "top" if under else "bottom",
        "padding": 3,
    }
    return {
        "type": "line",
        "layer": "above" if dash == "solid" else "below",
        "line": {"color": MUTED, "width": 1, "dash": dash},
        f"{axis}0": at,
        f"{axis}1": at,
        f"{across}ref": "paper",
        f"{across}0": 0,
        f"{across}1": 1,
        "label": label,
    }


def heading(axis: str, text: str) -> Spec:
    """A small title over the panel whose axes end in `axis`: "", "2" and so on."""
    place = {"xref": f"x{axis} domain", "x": 0, "yref": f"y{axis} domain", "y": 1}
    look = {"showarrow": False, "font": {"size": 10, "color": MUTED}}
    return place | look | {"text": text, "xanchor": "left", "yanchor": "bottom"}
