"""A traced case's first few calls: the host's ranges above the kernels that they launched."""

from collections.abc import Sequence
from itertools import cycle

from randviz.results.traces import Launch, Span, TracedCase
from randviz.views import units
from randviz.views.axes import Spec, plain
from randviz.views.blocks import Figure
from randviz.views.trace_tables import several_devices, told_apart

CALLS_SHOWN = 3
MOST_BARS = 300
HOST_COLOUR = "#c9cfd8"
SHADES = ("#1d2939", "#6172a8", "#3e4a6b", "#8e9bc4")  # kernels take no implementation's colour


def timeline(case: TracedCase) -> Figure | None:
    calls = [span for span in case.spans if span.name == "call"][:CALLS_SHOWN]
    per_call = len(case.launches) / case.calls
    launches = case.launches[: min(round(per_call * CALLS_SHOWN), MOST_BARS)]
    spans = calls or case.spans[:MOST_BARS]
    events: list[Span | Launch] = [*spans, *launches]
    if not events:
        return None
    start_s = min(event.start_s for event in events)
    length_s = max(event.start_s + event.duration_s for event in events) - start_s
    scale, unit = (1e3, " ms") if length_s > 2e-3 else (1e6, " µs")

    def lane(name: str, some: Sequence[Span | Launch], labels: list[str], colour: object) -> Spec:
        return {
            "type": "bar",
            "orientation": "h",
            "hoverinfo": "text",
            "y": [name] * len(some),
            "base": [round((event.start_s - start_s) * scale, 4) for event in some],
            "x": [round(event.duration_s * scale, 4) for event in some],
            "marker": {"color": colour, "line": {"color": "white", "width": 0.5}},
            "hovertext": [
                plain(f"{units.seconds(event.duration_s)}: {label}")
                for event, label in zip(some, labels, strict=True)
            ],
        }

    names = told_apart(launch.kernel for launch in launches)
    shades = dict(zip(names, cycle(SHADES)))
    data = [
        lane(
            f"GPU {device}" if several_devices([case]) else "GPU",
            there,
            [names[launch.kernel] for launch in there],
            [shades[launch.kernel] for launch in there],
        )
        for device in sorted({launch.device for launch in launches})
        for there in [[launch for launch in launches if launch.device == device]]
    ]
    data += [lane("host", spans, [span.name for span in spans], HOST_COLOUR)] * bool(spans)
    layout = {
        "height": 50 + 30 * len(data),
        "barmode": "overlay",
        "bargap": 0.25,
        "xaxis": {"ticksuffix": unit, "rangemode": "tozero"},
        "yaxis": {"type": "category", "showgrid": False, "fixedrange": True},
    }
    words = [f"{per_call:.3g} launch{'es' * (per_call != 1)} per call"] * bool(launches)
    words += [f"first {units.counted(len(calls), 'call')}"] * bool(calls)
    return Figure(case.title, ", ".join(words), {"data": data, "layout": layout})
