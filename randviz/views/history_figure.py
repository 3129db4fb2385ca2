"""The trend over revisions: a line for each size, with its intervals and the changes marked."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle
from textwrap import shorten

from randviz.results.changes import Timed
from randviz.results.history import History
from randviz.views import units
from randviz.views.axes import Spec, log_axis, plain, rule
from randviz.views.blocks import Figure
from randviz.views.colours import BAD, PALETTE, translucent
from randviz.views.lines import Key

MOST_TICKS = 30
LONGEST_SUBJECT = 32  # characters, under a tick


def trends(history: History) -> Iterator[tuple[list[Key], Figure]]:
    """A figure and its legend for each series."""
    series: dict[str, list[list[Timed]]] = defaultdict(list)
    for by_label in history.trend.workloads.values():
        if timed := [one for one in by_label.values() if one.point.status == "ok"]:
            series[timed[0].point.case.series].append(timed)
    for lines in series.values():
        yield _trend(history, lines)


def _trend(history: History, lines: list[list[Timed]]) -> tuple[list[Key], Figure]:
    case, labels = lines[0][0].point.case, list(history.record.commits)
    several = len({line[0].point.case.threads for line in lines}) > 1
    keys, data = [], []
    for line, colour in zip(lines, cycle(PALETTE)):
        own = line[0].point.case
        name = units.size(own.shape) + f", {units.counted(own.threads, 'thread')}" * several
        keys.append(Key(name, colour))
        data += _line(history, line, name, colour)
    if broken := [label for label in labels if label in history.trend.broken]:
        keys.append(Key("did not run", BAD, "none", "✕"))
        words = [plain(f"{k} {history.record.commits[k].subject}: did not run") for k in broken]
        data.append(
            {"x": list(map(labels.index, broken)), "y": [1] * len(broken), "mode": "markers"}
            | {"marker": {"symbol": "x", "size": 9, "color": BAD}}
            | {"hovertext": words, "hoverinfo": "text"}
        )
    kinds: dict[str, dict[str, None]] = defaultdict(dict)
    for change in (change for change in history.found if change.case.series == case.series):
        kinds[change.label][change.kind] = None
    # Where there is no room for every revision, those with a change have first call.
    step = -(-len(labels) // MOST_TICKS)
    marked = list(map(labels.index, kinds))[:MOST_TICKS]
    ticks = marked + [
        i for i in range(0, len(labels), step) if all(abs(i - m) >= step for m in marked)
    ]
    subjects = (
        shorten(history.record.commits[labels[i]].subject, LONGEST_SUBJECT, placeholder="…")
        for i in ticks
    )
    speedups = [one.overall.speedup.value for line in lines for one in line]
    layout = {
        "height": 430,
        "xaxis": {
            "tickvals": ticks,
            "ticktext": [
                plain(f"{labels[i]} {text}") for i, text in zip(ticks, subjects, strict=True)
            ],
            "tickangle": -45,
            "range": [-0.5, len(labels) - 0.5],
            "automargin": True,
            "showgrid": False,
            "zeroline": False,
        },
        "yaxis": log_axis([*speedups, 1.1, 1 / 1.1], "{:g}×".format),
        "shapes": [
            rule("y", 1),
            *(rule("x", labels.index(k), ", ".join(kind), "dot") for k, kind in kinds.items()),
        ],
    }
    title = " · ".join(filter(None, [case.op, case.variant, case.dtype, case.device]))
    return keys, Figure(title, "speedup over the first revision", {"data": data, "layout": layout})


def _line(history: History, line: list[Timed], name: str, colour: str) -> list[Spec]:
    """A point without an interval supports no verdict, and is hollow."""
    labels = list(history.record.commits)
    x = [labels.index(one.point.case.impl) for one in line]
    speedups = [one.overall.speedup for one in line]
    highs, lows = ([s[end] if s.low else s.value for s in speedups] for end in (2, 1))
    band = {"x": x + x[::-1], "y": highs + lows[::-1], "mode": "none", "hoverinfo": "skip"}
    words = [
        f"{label} {history.record.commits[label].subject}: {units.seconds(one.time.value)}, "
        f"{units.times(s.value)} ({units.interval(s)}) at {name}"
        for one, s in zip(line, speedups, strict=True)
        for label in [one.point.case.impl]
    ]
    symbols = ["circle" if s.low else "circle-open" for s in speedups]
    return [
        band | {"fill": "toself", "fillcolor": translucent(colour, 0.15)},
        {"x": x, "y": [s.value for s in speedups], "mode": "lines+markers"}
        | {"line": {"color": colour, "width": 2}, "marker": {"size": 5, "symbol": symbols}}
        | {"hovertext": list(map(plain, words)), "hoverinfo": "text"},
    ]
