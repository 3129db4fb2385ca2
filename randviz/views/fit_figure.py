"""A Fit's figure, as plain plotly JSON: building plotly's own objects takes a hundred times longer."""

import math
from itertools import pairwise
from typing import Any, TypeAlias

from randviz.judge.fit.result import Fit, Picture, ReductionError
from randviz.views.colours import BAD, INK, MUTED, translucent

Spec: TypeAlias = dict[str, Any]

_LAW = {"color": INK, "width": 1.2}
_LEFT, _RIGHT = [0, 0.56], [0.68, 1]
_LEAST_ULPS, _MOST_ULPS = 0.03, 1e4  # the ends of the axis; bars stop there and labels go on


def fit_figure(fit: Fit, colour: str = "#0072B2") -> Spec | None:
    """The sample in `colour` and the law in black. None if there is nothing to draw."""
    if fit.errors:
        return _errors(fit.errors, colour)
    if not fit.picture or not fit.picture.samples:
        return None
    picture = fit.picture
    x_axis = {"type": "log", "dtick": 1, "exponentformat": "power"} if picture.log_x else {}
    if picture.discrete and len(picture.observed) <= 8:
        x_axis = {"dtick": 1}
    x_axis |= {"showgrid": False}
    ends = [picture.edges[0], picture.edges[-1]]
    bars = x_axis | {"domain": _LEFT, "range": [*map(math.log10, ends)] if picture.log_x else ends}
    reach = 1.25 * max(picture.band, *map(abs, picture.residuals))
    spread = (
        {"type": "log", "exponentformat": "power", "nticks": 4} if picture.log_x else {"nticks": 5}
    )
    layout = {
        "height": 280,
        "bargap": 0,
        "xaxis": bars | {"anchor": "y", "matches": "x2", "showticklabels": False, "ticks": ""},
        "yaxis": {"domain": [0.42, 1], "rangemode": "tozero", "nticks": 4, "exponentformat": "e"},
        "xaxis2": bars | {"anchor": "y2"},
        "yaxis2": {
            "domain": [0, 0.3],
            "anchor": "x2",
            "range": [-reach, reach],
            "nticks": 4,
            "showgrid": False,
        },
        "xaxis3": {"domain": _RIGHT, "anchor": "y3", "showgrid": False} | spread,
        "yaxis3": {"domain": [0.61, 1], "anchor": "x3"} | spread,
        "xaxis4": {"domain": _RIGHT, "anchor": "y4", "showgrid": False} | spread,
        "yaxis4": {
            "domain": [0, 0.39],
            "anchor": "x4",
            "type": "log",
            "exponentformat": "power",
            "nticks": 4,
        },
        "shapes": [
            {
                "type": "rect",
                "layer": "below",
                "line": {"width": 0},
                "xref": "x2 domain",
                "x0": 0,
                "x1": 1,
                "fillcolor": translucent(MUTED, 0.14),
                "yref": "y2",
                "y0": -picture.band,
                "y1": picture.band,
            }
        ],
        "annotations": [
            _heading("", _bar_unit(picture) + ", and the law"),
            _heading("2", "residuals in σ, and their 99% band"),
            _heading("3", "quantiles against the law's"),
            _heading("4", "share beyond x"),
        ],
    }
    data = [*_histogram(picture, colour), *_quantiles(picture, colour), *_tails(picture, colour)]
    return {"data": data, "layout": layout}


def _heading(axis: str, text: str) -> Spec:
    return {
        "text": text,
        "showarrow": False,
        "font": {"size": 10, "color": MUTED},
        "borderpad": 0,
        "xref": f"x{axis} domain",
        "x": 0,
        "yref": f"y{axis} domain",
        "y": 1,
        "xanchor": "left",
        "yanchor": "bottom",
    }


def _bar_unit(picture: Picture) -> str:
    return "probability" if picture.discrete else "share per decade" if picture.log_x else "density"


def _short(value: float) -> float:
    return float(f"{value:.4g}")


def _on(axis: int, x: Any, y: Any, **style: Any) -> Spec:
    suffix = axis if axis > 1 else ""
    return {"x": list(x), "y": list(y), "xaxis": f"x{suffix}", "yaxis": f"y{suffix}", **style}


def _histogram(picture: Picture, colour: str) -> list[Spec]:
    """Bars are drawn as filled steps, which work on a logarithmic axis too."""
    bars = list(pairwise(picture.edges))
    widths = [math.log10(b / a) if picture.log_x else b - a for a, b in bars]
    middles = [math.sqrt(a) * math.sqrt(b) if picture.log_x else a / 2 + b / 2 for a, b in bars]
    middles = [float(f"{x:.{len(repr(a))}g}") for x, (a, _) in zip(middles, bars, strict=True)]
    observed, expected = (
        [_short(n / picture.samples / (w or 1)) for n, w in zip(counts, widths, strict=True)]
        for counts in (picture.observed, picture.expected)
    )
    fill = translucent(colour, 0.55)
    law: Spec = {"mode": "lines", "line": _LAW}
    if picture.discrete:
        drawn = _on(1, middles, observed, type="bar", width=0.8, marker={"color": fill})
        law = {"mode": "markers", "marker": {"color": INK, "size": 5 if len(bars) < 40 else 2}}
    else:
        steps = {"shape": "hv", "width": 0}
        drawn = _on(1, picture.edges, [*observed, observed[-1]], mode="lines", line=steps)
        drawn |= {"fill": "tozeroy", "fillcolor": fill}
    outside = [int(abs(residual) > picture.band) for residual in picture.residuals]
    dots = {
        "color": outside,
        "colorscale": [[0, colour], [1, BAD]],
        "cmin": 0,
        "cmax": 1,
        "size": 4,
    }
    return [
        drawn | {"name": "observed"},
        _on(1, middles, expected, name="law", **law),
        _on(2, middles, picture.residuals, name="σ", mode="markers", marker=dots),
    ]


def _quantiles(picture: Picture, colour: str) -> list[Spec]:
    law = picture.law_quantiles
    ends = (law[0], law[-1])
    return [
        _on(3, ends, ends, name="law", mode="lines", line=_LAW),
        _on(3, law, picture.sample_quantiles, name="observed", **_dots(colour)),
    ]


def _tails(picture: Picture, colour: str) -> list[Spec]:
    """A logarithmic axis has no 0, so a tail that ends early is marked by crosses on the floor."""
    floor = _short(0.3 / picture.samples)
    law: list[tuple[Any, Any]] = []
    seen, missing = [], []
    for tail in (picture.lower_tail, picture.upper_tail):
        for x, observed, expected in zip(tail.x, tail.observed, tail.expected, strict=True):
            law += [(x, expected)] * (expected >= floor)
            seen += [(x, observed)] * (observed > 0)
            missing += [(x, floor)] * (observed == 0 and expected * picture.samples > 10)
        law.append((None, None))
    crosses = {"mode": "markers", "marker": {"color": BAD, "symbol": "x", "size": 5}}
    styles = (
        (law, {"name": "law", "mode": "lines", "line": _LAW}),
        (seen, {"name": "observed", **_dots(colour)}),
        (missing, {"name": "none observed", "hoverinfo": "x+name", **crosses}),
    )
    return [_on(4, *zip(*points, strict=True), **style) for points, style in styles if points]


def _dots(colour: str) -> Spec:
    return {"mode": "markers", "marker": {"color": colour, "size": 4}}


def _errors(errors: tuple[ReductionError, ...], colour: str) -> Spec:
    tones = {"pass": colour, "coarse": translucent(colour, 0.4), "fail": BAD}
    bars = {
        "type": "bar",
        "orientation": "h",
        "hoverinfo": "text",
        "cliponaxis": False,
        "y": [error.input for error in errors],
        "x": [min(max(error.ulps, 1.1 * _LEAST_ULPS), _MOST_ULPS) for error in errors],
        "text": [f"{error.ulps:.3g}".replace("inf", "∞") for error in errors],
        "hovertext": [f"{error.observed}; expected {error.expected}" for error in errors],
        "textposition": "outside",
        "constraintext": "none",
        "textfont": {"size": 10},
        "marker": {"color": [tones[error.verdict] for error in errors]},
    }
    limit = errors[0].pass_ulps
    line = {
        "type": "line",
        "layer": "below",
        "line": {"color": MUTED, "width": 1, "dash": "dash"},
        "x0": limit,
        "x1": limit,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
    }
    x_axis = {
        "type": "log",
        "range": [math.log10(_LEAST_ULPS), math.log10(_MOST_ULPS) + 1.1],
        "tickvals": [0.1, 1, 10, 100, 1000, _MOST_ULPS],
        "title": {"text": "worst error, ulp"},
        "ticktext": ["0.1", "1", "10", "100", "1,000", "≥ 10<sup>4</sup>"],
    }
    note = _heading("", f"pass: up to {limit:g}") | {
        "xref": "x",
        "x": math.log10(limit),
        "xanchor": "center",
    }
    y_axis = {"autorange": "reversed", "showgrid": False}
    layout = {"xaxis": x_axis, "yaxis": y_axis, "shapes": [line], "annotations": [note]}
    return {"data": [bars], "layout": layout}
