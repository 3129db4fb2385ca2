"""A study at a glance: one row of bars for each of its sections."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from randviz.views import units
from randviz.views.axes import Spec, plain, rule
from randviz.views.blocks import Figure
from randviz.views.conclusion import geometric_speedup, mean_speedup
from randviz.views.sheet import Group, Sheet
from randviz.views.summary_tables import compared_in

MOST_ROWS = 16
_BAR_PX, _GAP_PX, _AXIS_PX = 13, 9, 50


class _Bar(NamedTuple):
    value: float
    words: str  # beside it
    void: bool = False  # its time supports no verdict, so it is drawn pale


_Row = dict[str, _Bar]  # one section's bars, by implementation


def glance(sheet: Sheet) -> Iterator[Figure]:
    groups = [group for group in sheet.groups if group.timed][:MOST_ROWS]
    if rates := _chart(sheet, groups, _rates):
        yield Figure("Bandwidth", "GB/s at the largest size, higher is better", rates)
    if speedups := _chart(sheet, groups, _speedups):
        speedups["layout"]["shapes"] = [rule("x", 1, dash="solid")]
        speedups["layout"]["xaxis"]["ticksuffix"] = "×"
        yield Figure("Speedup", f"over {sheet.baseline}, geometric mean", speedups)


def _rates(group: Group) -> _Row:
    """At the largest size, on the most threads."""
    where = max((reading.case.size, reading.case.threads) for reading in group.timed)
    return {
        r.case.impl: _Bar(rate, ", ".join(filter(None, words)), r.point.void)
        for r in group.timed
        if (r.case.size, r.case.threads) == where
        for rate in [r.timing.gb_per_s]
        for words in [[units.number(rate), r.voided_by, r.doubt]]
    }


def _speedups(group: Group) -> _Row:
    return {
        impl: _Bar(geometric_speedup(counted), mean_speedup(readings).text)
        for impl, readings in compared_in(group).items()
        if (counted := [reading for reading in readings if reading.counts])
    }


def _chart(sheet: Sheet, groups: list[Group], row_of: Callable[[Group], _Row]) -> Spec | None:
    rows = {plain(sheet.place(group.case, sized=False)): row_of(group) for group in groups}
    data = [
        {
            "type": "bar",
            "orientation": "h",
            "name": plain(impl),
            "y": list(found),
            "x": [float(f"{bar.value:.4g}") for bar in found.values()],
            "text": [bar.words for bar in found.values()],
            "textposition": "outside",
            "textfont": {"size": 10},
            "constraintext": "none",
            "cliponaxis": False,
            "hoverinfo": "name+text",
            "marker": {
                "color": colour,
                "opacity": [0.3 if bar.void else 1 for bar in found.values()],
            },
        }
        for impl, colour in sheet.colours.items()
        if (found := {name: row[impl] for name, row in rows.items() if impl in row})
    ]
    if not data:
        return None
    longest = max(bar.value for row in rows.values() for bar in row.values())
    any_void = any(bar.void for row in rows.values() for bar in row.values())  # needs longer words
    layout = {
        "height": _AXIS_PX + len(rows) * (_GAP_PX + _BAR_PX * len(sheet.colours)),
        "bargap": 0.2,
        "xaxis": {"range": [0, (1.4 if any_void else 1.2) * max(longest, 1)]},
        "yaxis": {"categoryarray": list(rows), "autorange": "reversed", "showgrid": False},
    }
    return {"data": data, "layout": layout}
