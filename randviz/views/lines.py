"""A group's readings as lines: colour is the implementation, and the stroke tells the rest."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from randviz.timing.intervals import Estimate
from randviz.views import units
from randviz.views.axes import Spec, plain
from randviz.views.colours import MUTED, translucent
from randviz.views.sheet import Group, Reading, Sheet

ONE_SPOT = 1.05  # sizes within this factor of each other cannot be told apart on a curve
MOST_BARS = 12  # sizes; past this a curve reads better, even if some share a spot


class Mark(NamedTuple):
    """What a panel plots for one reading."""

    estimate: Estimate
    words: str  # when the pointer is over it
    void: bool = False  # it supports no verdict, so it is drawn apart


Measure: TypeAlias = Callable[[Reading], Mark | None]
_Marks: TypeAlias = dict[Reading, Mark]

_OVERLAY_SYMBOLS = ("circle-open", "diamond-open", "square-open", "triangle-up-open")
_OVERLAY_GLYPHS = "○◇□△"
# By whether a bar is of an overlaid run, and whether it is of the fewer threads.
_HATCHES = {(False, False): "", (False, True): "-", (True, False): "/", (True, True): "x"}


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
    in_bars = as_bars(group)
    if len(group.threads) > 1:
        most, least = (units.counted(pick(group.threads), "thread") for pick in (max, min))
        if in_bars:
            keys += [Key(most, MUTED, "none", "■"), Key(least, MUTED, "none", "▤")]
        else:
            keys += [Key(most, MUTED), Key(least, MUTED, "dashed")]
    for index, name in enumerate(sheet.overlays):
        if name in group.overlays:
            glyph = "▨" if in_bars else _OVERLAY_GLYPHS[index % len(_OVERLAY_GLYPHS)]
            keys.append(Key(name, MUTED, "none" if in_bars else "dotted", glyph))
    everything = (r for readings in (group.timed, *group.overlays.values()) for r in readings)
    if any(r.point.void or (r.against and not r.counts) for r in everything):
        keys.append(Key("no verdict", MUTED, "none", "×"))
    return keys


def as_bars(group: Group) -> bool:
    """One size makes no curve, and neither do sizes that would fall on one spot."""
    sizes = sorted(group.shapes.values())
    steps = [later / earlier for earlier, later in pairwise(sizes)]
    crowded = len(sizes) <= MOST_BARS and any(step < ONE_SPOT for step in steps)
    return crowded or 1 in steps or sizes[-1] / sizes[0] < ONE_SPOT


def curve(line: Line, measure: Measure, along: str = "size") -> list[Spec]:
    """The line and its interval band, against `along`, an attribute of each case.

    Void points are crosses, which the line does not pass through.
    """
    marked = _marked(line, measure)
    sound, void = ({r: m for r, m in marked.items() if m.void == kind} for kind in (False, True))

    def placed(marks: _Marks) -> Spec:
        return _shared(line, marks) | {"x": [getattr(r.case, along) for r in marks]}

    cross = {"symbol": "x-thin", "size": 7, "line": {"color": line.colour, "width": 1.5}}
    crosses = [placed(void) | {"mode": "markers", "marker": cross}] * bool(void)
    if not sound:
        return crosses
    trace: Spec = placed(sound) | {
        "mode": "lines+markers",
        "line": {"color": line.colour, "width": 2, "dash": "dash" * line.fewer_threads or "solid"},
        "marker": {"size": 6 if len(sound) < 20 else 4},
    }
    if line.overlay is not None:
        trace["line"] |= {"width": 1.5, "dash": "dashdot" if line.fewer_threads else "dot"}
        trace["marker"] = {"size": 8, "symbol": _OVERLAY_SYMBOLS[line.overlay % 4]}
        return [trace, *crosses]
    values = [mark.estimate for mark in sound.values()]
    band = {
        "x": trace["x"] + trace["x"][::-1],
        "y": [_end(v.high, v) for v in values] + [_end(v.low, v) for v in values[::-1]],
        "mode": "none",
        "fill": "toself",
        "fillcolor": translucent(line.colour, 0.18),
        "hoverinfo": "skip",
    }
    return [band, trace, *crosses]


def bars(line: Line, measure: Measure) -> list[Spec]:
    """A void point's bar is pale, with a cross over it."""
    marks = _marked(line, measure)
    values = [mark.estimate for mark in marks.values()]
    hatch = _HATCHES[line.overlay is not None, line.fewer_threads]
    trace = {
        **_shared(line, marks),
        "type": "bar",
        "offsetgroup": plain(line.name),
        "x": [units.size(reading.case.shape) for reading in marks],
        "marker": {"color": line.colour, "pattern": {"shape": hatch, "solidity": 0.5, "size": 5}},
        "error_y": {
            "array": [_end(v.high, v) - v.value for v in values],
            "arrayminus": [v.value - _end(v.low, v) for v in values],
            "color": MUTED,
            "thickness": 1,
            "width": 3,
        },
    }
    if any(mark.void for mark in marks.values()):
        trace["marker"]["opacity"] = [0.3 if mark.void else 1 for mark in marks.values()]
        trace |= {"text": ["×" * mark.void for mark in marks.values()], "textposition": "outside"}
        trace |= {"constraintext": "none", "cliponaxis": False, "textfont": {"size": 14}}
    # With nothing to show, it still holds its place, so that bars line up across the panels.
    blank = {"x": [units.size(line.readings[0].case.shape)], "y": [None]}
    return [trace if values else trace | blank]


def _marked(line: Line, measure: Measure) -> _Marks:
    return {reading: mark for reading in line.readings if (mark := measure(reading))}


def _shared(line: Line, marks: _Marks) -> Spec:
    """`customdata` tells the dashboard which point was clicked.

    An overlaid point often covers its twin, so `meta` passes a click on to that.
    """
    return {
        "name": plain(line.name),
        "y": [_end(mark.estimate.value, mark.estimate) for mark in marks.values()],
        "hovertext": [plain(f"{units.size(r.case.shape)}: {m.words}") for r, m in marks.items()],
        "hoverinfo": "name+text",
        "customdata" if line.overlay is None else "meta": [reading.index for reading in marks],
    }


def _end(bound: float, estimate: Estimate) -> float:
    """Too few samples give no interval, and so no band."""
    return float(f"{bound if 0 < bound < math.inf else estimate.value:.4g}")
