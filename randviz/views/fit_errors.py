"""A deterministic function's worst error on each kind of input, as bars."""

import math

from randviz.correctness.fit import ResultError
from randviz.views.axes import Spec, plain, rule
from randviz.views.colours import BAD, translucent

_LEAST_ULPS, _MOST_ULPS = 0.03, 1e4  # the ends of the axis; bars stop there and labels go on


def errors_figure(errors: tuple[ResultError, ...], colour: str) -> Spec:
    tones = {"pass": colour, "coarse": translucent(colour, 0.4), "fail": BAD}
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [plain(error.input) for error in errors],
        "x": [min(max(error.ulps, 1.1 * _LEAST_ULPS), _MOST_ULPS) for error in errors],
        "marker": {"color": [tones["coarse" if e.excused else e.verdict] for e in errors]},
        "text": [f"{round(error.ulps, 2):.3g}".replace("inf", "∞") for error in errors],
        "textposition": "outside",
        "textfont": {"size": 10},
        "constraintext": "none",
        "cliponaxis": False,
        "hoverinfo": "text",
        "hovertext": [plain(f"{error.observed}; expected {error.expected}") for error in errors],
    }
    x_axis = {
        "type": "log",
        "title": {"text": "worst error, ulp"},
        "range": [math.log10(_LEAST_ULPS), math.log10(_MOST_ULPS) + 1.1],
        "tickvals": [0.1, 1, 10, 100, 1000, _MOST_ULPS],
        "ticktext": ["0.1", "1", "10", "100", "1,000", "≥ 10<sup>4</sup>"],
    }
    most = max(error.pass_ulps for error in errors)
    limit = rule("x", most or 1.2 * _LEAST_ULPS, f"pass: up to {most:g}")
    y_axis = {"autorange": "reversed", "showgrid": False}
    return {"data": [bars], "layout": {"xaxis": x_axis, "yaxis": y_axis, "shapes": [limit]}}
