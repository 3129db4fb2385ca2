"""A `like` check's figure: the function's values beside the trusted function's."""

from itertools import pairwise

from randviz.correctness.fit import Likeness
from randviz.views.axes import Spec, heading
from randviz.views.colours import INK, translucent

_TRUSTED: Spec = {"name": "trusted", "mode": "markers", "marker": {"color": INK, "size": 5}}


def likeness_figure(likeness: Likeness, colour: str) -> Spec:
    bars: Spec = {"name": "observed", "type": "bar", "marker": {"color": translucent(colour, 0.55)}}
    middles = [float(f"{low / 2 + high / 2:.6g}") for low, high in pairwise(likeness.edges)]
    ends = [likeness.trusted_quantiles[0], likeness.trusted_quantiles[-1]]
    second, third = ({"xaxis": f"x{panel}", "yaxis": f"y{panel}"} for panel in (2, 3))
    places = {"y": likeness.places, **third}
    data = [
        bars | {"x": middles, "y": likeness.observed},
        _TRUSTED | {"x": middles, "y": likeness.trusted},
        {"x": ends, "y": ends, "mode": "lines", "line": {"color": INK, "width": 1.2}, **second},
        {"x": likeness.trusted_quantiles, "y": likeness.sample_quantiles, **second}
        | {"name": "observed", "mode": "markers", "marker": {"color": colour, "size": 4}},
        bars | {"x": likeness.observed_places, "orientation": "h", **places},
        _TRUSTED | {"x": likeness.trusted_places, **places},
    ]
    across = {"showgrid": False, "tickangle": 0, "nticks": 5}
    layout = {
        "height": 300,
        "bargap": 0.1,
        "annotations": [
            heading("", "share, and the trusted one's"),
            heading("2", "Q-Q, against it"),
            heading("3", "among its values at the same element"),
        ],
        "xaxis": across | {"domain": [0, 0.56]},
        "yaxis": {"domain": [0.58, 1], "nticks": 4},
        "xaxis2": across | {"domain": [0.68, 1], "anchor": "y2"},
        "yaxis2": {"domain": [0.58, 1], "anchor": "x2", "nticks": 4},
        "xaxis3": across
        | {"domain": [0.22, 1], "anchor": "y3", "range": [0, 1], "tickformat": ".0%"},
        "yaxis3": {"domain": [0, 0.38], "anchor": "x3", "autorange": "reversed", "dtick": 1},
    }
    return {"data": data, "layout": layout}
