"""A study at a glance: one row of bars for each of its sections."""

from collections.abc import Callable, Iterator

from randviz.views import units
from randviz.views.axes import Spec, plain, rule
from randviz.views.blocks import Figure
from randviz.views.conclusion import geometric_speedup, mean_speedup
from randviz.views.sheet import Group, Sheet
from randviz.views.summary_tables import compared_in

MOST_ROWS = 16
_BAR_PX, _GAP_PX, _AXIS_PX = 13, 9, 50

# For one section: each implementation's value, and the words beside its bar.
_Row = dict[str, tuple[float, str]]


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
    sound = [reading for reading in group.timed if not reading.point.void]
    where = max(((r.case.size, r.case.threads) for r in sound), default=None)
    return {
        r.case.impl: (rate, ", ".join(filter(None, [units.number(rate), r.doubt])))
        for r in sound
        if (r.case.size, r.case.threads) == where
        for rate in [r.timing.gb_per_s]
    }


def _speedups(group: Group) -> _Row:
    return {
        impl: (geometric_speedup(counted), mean_speedup(readings).text)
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
            "x": [float(f"{value:.4g}") for value, _ in found.values()],
            "text": [words for _, words in found.values()],
            "textposition": "outside",
            "textfont": {"size": 10},
            "constraintext": "none",
            "cliponaxis": False,
            "hoverinfo": "name+text",
            "marker": {"color": colour},
        }
        for impl, colour in sheet.colours.items()
        if (found := {name: row[impl] for name, row in rows.items() if impl in row})
    ]
    if not data:
        return None
    longest = max(value for row in rows.values() for value, _ in row.values())
    layout = {
        "height": _AXIS_PX + len(rows) * (_GAP_PX + _BAR_PX * len(sheet.colours)),
        "bargap": 0.2,
        "xaxis": {"range": [0, 1.2 * max(longest, 1)]},
        "yaxis": {"categoryarray": list(rows), "autorange": "reversed", "showgrid": False},
    }
    return {"data": data, "layout": layout}
