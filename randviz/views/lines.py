"""A group's readings as lines: colour is the implementation, and the stroke tells the rest."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from randviz.timing.intervals import Estimate
from randviz.views import units
from randviz.views.axes import Spec, plain
from randviz.views.colours import MUTED, translucent
from randviz.views.sheet import Group, Reading, Sheet

# What a panel plots for a reading, and its words when the pointer is over it.
Measure: TypeAlias = Callable[[Reading], tuple[Estimate, str] | None]

_OVERLAY_SYMBOLS = ("circle-open", "diamond-open", "square-open", "triangle-up-open")
_OVERLAY_GLYPHS = "○◇□△"


class Key(NamedTuple):
    """An entry of the legend."""

    text: str
    colour: str
    stroke: str = "solid"  # a CSS border style
    glyph: str = ""


@dataclass(frozen=True)
class Line:
    name: str
    colour: str
    readings: list[Reading]
    overlay: int | None = None  # which of the overlaid runs it is from
    fewer_threads: bool = False


def lines_of(sheet: Sheet, group: Group) -> Iterator[Line]:
    """Only the least and the most threads: the scaling panel has those in between."""
    runs = [(i, name, group.overlays.get(name, [])) for i, name in enumerate(sheet.overlays)]
    for overlay, run, readings in [*runs, (None, "", group.timed)]:
        found = defaultdict(list)
        for reading in readings:
            found[reading.case.impl, reading.case.threads, reading.point.rank].append(reading)
        counts = group.threads if overlay is None else {threads for _, threads, _ in found}
        for (impl, threads, rank), points in found.items():
            if threads in (min(counts), max(counts)):
                words = [impl, run]
                words += [units.counted(threads, "thread")] * (len(counts | group.threads) > 1)
                words += [f"rank {rank}"] * (len(sheet.record.machines) > 1)
                name, colour = ", ".join(filter(None, words)), sheet.colours[impl]
                yield Line(name, colour, points, overlay, threads < max(counts))


def legend(sheet: Sheet, group: Group) -> list[Key]:
    drawn = {r.case.impl for readings in (group.timed, *group.overlays.values()) for r in readings}
    keys = [Key(label, colour) for label, colour in sheet.colours.items() if label in drawn]
    if len(group.threads) > 1 and not as_bars(group):
        keys.append(Key(units.counted(max(group.threads), "thread"), MUTED))
        keys.append(Key(units.counted(min(group.threads), "thread"), MUTED, "dashed"))
    for index, name in enumerate(sheet.overlays):
        if name in group.overlays:
            glyph = "▨" if as_bars(group) else _OVERLAY_GLYPHS[index % len(_OVERLAY_GLYPHS)]
            keys.append(Key(name, MUTED, "none" if as_bars(group) else "dotted", glyph))
    return keys


def as_bars(group: Group) -> bool:
    """One size makes no curve, and neither do shapes that share a size."""
    return len(set(group.shapes.values())) < max(2, len(group.shapes))


def curve(line: Line, measure: Measure, along: str = "size") -> list[Spec]:
    """The line and its interval band, against `along`, an attribute of each case."""
    readings, values, words = _measured(line, measure)
    x = [getattr(reading.case, along) for reading in readings]
    trace: Spec = {
        **_shared(line, readings, values, words),
        "x": x,
        "mode": "lines+markers",
        "line": {"color": line.colour, "width": 2, "dash": "dash" * line.fewer_threads or "solid"},
        "marker": {"size": 6 if len(x) < 20 else 4},
    }
    if line.overlay is not None:
        trace["line"] |= {"width": 1.5, "dash": "dashdot" if line.fewer_threads else "dot"}
        trace["marker"] = {"size": 8, "symbol": _OVERLAY_SYMBOLS[line.overlay % 4]}
        return [trace] * bool(x)
    band = {
        "x": x + x[::-1],
        "y": [_end(v.high, v) for v in values] + [_end(v.low, v) for v in values[::-1]],
        "mode": "none",
        "fill": "toself",
        "fillcolor": translucent(line.colour, 0.18),
        "hoverinfo": "skip",
    }
    return [band, trace] * bool(x)


def bars(line: Line, measure: Measure) -> list[Spec]:
    readings, values, words = _measured(line, measure)
    hatch = "/" if line.overlay is not None else "." * line.fewer_threads
    trace = {
        **_shared(line, readings, values, words),
        "type": "bar",
        "offsetgroup": plain(line.name),
        "x": [units.size(reading.case.shape) for reading in readings],
        "marker": {"color": line.colour, "pattern": {"shape": hatch, "solidity": 0.4}},
        "error_y": {
            "array": [_end(v.high, v) - v.value for v in values],
            "arrayminus": [v.value - _end(v.low, v) for v in values],
            "color": MUTED,
            "thickness": 1,
            "width": 3,
        },
    }
    # With nothing to show, it still holds its place, so that bars line up across the panels.
    blank = {"x": [units.size(line.readings[0].case.shape)], "y": [None]}
    return [trace if values else trace | blank]


def _measured(line: Line, measure: Measure) -> tuple[list[Reading], list[Estimate], list[str]]:
    found = [(reading, said) for reading in line.readings if (said := measure(reading))]
    return [r for r, _ in found], [said[0] for _, said in found], [said[1] for _, said in found]


def _shared(line: Line, readings: list[Reading], values: list[Estimate], words: list[str]) -> Spec:
    """`customdata` tells the dashboard which point was clicked."""
    return {
        "name": plain(line.name),
        "y": [_end(value.value, value) for value in values],
        "hovertext": [
            plain(f"{units.size(reading.case.shape)}: {text}")
            for reading, text in zip(readings, words, strict=True)
        ],
        "hoverinfo": "name+text",
        "customdata": [r.index for r in readings] if line.overlay is None else [],
    }


def _end(bound: float, estimate: Estimate) -> float:
    """Too few samples give no interval, and so no band."""
    return float(f"{bound if 0 < bound < math.inf else estimate.value:.4g}")
