"""A Fit's figure, as plain plotly JSON: plotly's own objects are too slow to build by hundreds."""

import math

from randviz.correctness.fit import Fit, Picture
from randviz.views.axes import Spec, heading
from randviz.views.colours import BAD, MUTED, translucent
from randviz.views.fit_errors import errors_figure
from randviz.views.fit_likeness import likeness_figure
from randviz.views.fit_traces import histogram, quantiles, tail_floor, tails

_LEFT, _RIGHT = [0, 0.56], [0.68, 1]
_LOG: Spec = {"type": "log", "exponentformat": "power", "nticks": 4, "minorloglabels": "none"}


def fit_figure(fit: Fit, colour: str = "#0072B2") -> Spec | None:
    """The sample in `colour` and the law in black. None if there is nothing to draw."""
    if fit.errors:
        return errors_figure(fit.errors, colour)
    if fit.likeness:
        return likeness_figure(fit.likeness, colour)
    if not (picture := fit.picture) or not picture.samples:
        return None
    data = [*histogram(picture, colour), *quantiles(picture, colour), *tails(picture, colour)]
    unit = "probability" if picture.discrete else "share per decade" if picture.log_x else "density"
    headings = [
        heading("", f"{unit}, and the law"),
        heading("2", "residuals in σ, and their 99% band"),
        heading("3", "Q-Q, against the law"),
        heading("4", "tails, from the median" if picture.heavy else "tails: share beyond"),
    ]
    shapes = [_residual_band(picture)]
    if picture.cut is not None:
        shapes.append(_cut_line(picture))
    layout = {"height": 280, "bargap": 0, "shapes": shapes, "annotations": headings}
    return {"data": data, "layout": layout | _axes(picture)}


def _residual_band(picture: Picture) -> Spec:
    return {
        "type": "rect",
        "layer": "below",
        "line": {"width": 0},
        "fillcolor": translucent(MUTED, 0.14),
        "xref": "x2 domain",
        "x0": 0,
        "x1": 1,
        "yref": "y2",
        "y0": -picture.band,
        "y1": picture.band,
    }


def _cut_line(picture: Picture) -> Spec:
    """Marks the rank beyond which a filter such as top-k keeps no token."""
    return {
        "type": "line",
        "line": {"color": BAD, "width": 1, "dash": "dash"},
        "label": {
            "text": "cut",
            "textposition": "end",
            "textangle": 0,
            "xanchor": "right" if picture.log_x else "left",
            "yanchor": "top",
            "font": {"color": BAD, "size": 11},
        },
        "xref": "x",
        "x0": picture.cut,
        "x1": picture.cut,
        "yref": "y domain",
        "y0": 0,
        "y1": 1,
    }


def _axes(picture: Picture) -> Spec:
    ends = [picture.edges[0], picture.edges[-1]]
    across: Spec = {"showgrid": False, "tickangle": 0}
    bars = across | {"domain": _LEFT, "range": ends}
    if picture.log_x:
        bars |= _LOG | {"nticks": 7, "range": [round(math.log10(end), 4) for end in ends]}
    if picture.discrete and len(picture.observed) <= 8:
        bars |= {"dtick": 1}
    values = _LOG if picture.log_x else {"nticks": 4}
    reach = round(1.25 * max(picture.band, *map(abs, picture.residuals)), 1)
    residuals = {"range": [-reach, reach], "nticks": 5, "showgrid": False}
    shares = _LOG | {"range": [round(math.log10(tail_floor(picture)) - 0.4, 1), 0.3]}
    return {
        "xaxis": bars | {"anchor": "y", "matches": "x2", "showticklabels": False, "ticks": ""},
        "yaxis": {"domain": [0.42, 1], "rangemode": "tozero", "nticks": 4, "exponentformat": "e"},
        "xaxis2": bars | {"anchor": "y2"},
        "yaxis2": residuals | {"domain": [0, 0.3], "anchor": "x2"},
        "xaxis3": across | values | {"domain": _RIGHT, "anchor": "y3"},
        "yaxis3": values | {"domain": [0.61, 1], "anchor": "x3"},
        "xaxis4": across | (_LOG if picture.heavy else values) | {"domain": _RIGHT, "anchor": "y4"},
        "yaxis4": shares | {"domain": [0, 0.39], "anchor": "x4"},
    }
