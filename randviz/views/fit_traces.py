"""The marks in a sampler's four panels."""

import math
import statistics
from itertools import pairwise
from typing import Any

from randviz.correctness.fit import Picture
from randviz.views.axes import Spec
from randviz.views.colours import BAD, INK, translucent

_LAW: Spec = {"name": "law", "mode": "lines", "line": {"color": INK, "width": 1.2}}


def histogram(picture: Picture, colour: str) -> list[Spec]:
    """Bars are drawn as filled steps, which work on a logarithmic axis too."""
    bars = list(pairwise(picture.edges))
    widths = [math.log10(b / a) if picture.log_x else b - a for a, b in bars]
    middles = [math.sqrt(a) * math.sqrt(b) if picture.log_x else a / 2 + b / 2 for a, b in bars]
    middles = [float(f"{x:.{len(repr(a))}g}") for x, (a, _) in zip(middles, bars, strict=True)]
    observed, expected = (
        [_short(n / picture.samples / (w or 1)) for n, w in zip(counts, widths, strict=True)]
        for counts in (picture.observed, picture.expected)
    )
    fill, law = translucent(colour, 0.55), _LAW
    if picture.discrete:
        drawn = _on(1, middles, observed, type="bar", width=0.8, marker={"color": fill})
        law = _dots("law", INK, 5 if len(bars) < 40 else 2)
    else:
        steps = {"shape": "hv", "width": 0}
        drawn = _on(1, picture.edges, [*observed, observed[-1]], mode="lines", line=steps)
        drawn |= {"fill": "tozeroy", "fillcolor": fill}
    residuals = _dots("σ", [int(abs(residual) > picture.band) for residual in picture.residuals])
    residuals["marker"] |= {"colorscale": [[0, colour], [1, BAD]], "cmin": 0, "cmax": 1}
    return [
        drawn | {"name": "observed"},
        _on(1, middles, expected, **law),
        _on(2, middles, picture.residuals, **residuals),
    ]


def quantiles(picture: Picture, colour: str) -> list[Spec]:
    law = picture.law_quantiles
    ends = (law[0], law[-1])
    seen = _on(3, law, picture.sample_quantiles, **_dots("observed", colour))
    return [_on(3, ends, ends, **_LAW), seen]


def tail_floor(picture: Picture) -> float:
    return _short(0.3 / picture.samples)


def tails(picture: Picture, colour: str) -> list[Spec]:
    """A logarithmic axis has no 0, so a tail that ends early is marked by crosses on the floor."""
    floor = tail_floor(picture)
    median = statistics.median(picture.law_quantiles)
    law: list[tuple[Any, Any]] = []
    seen, missing = [], []
    for tail in (picture.lower_tail, picture.upper_tail):
        for x, observed, expected in zip(tail.x, tail.observed, tail.expected, strict=True):
            if picture.heavy and expected > 0.4:
                continue
            x = _short(abs(x - median)) if picture.heavy else x
            law += [(x, expected)] * (expected >= floor)
            seen += [(x, observed)] * (observed > 0)
            missing += [(x, floor)] * (observed == 0 and expected * picture.samples > 10)
        law.append((None, None))
    crosses: Spec = _dots("none observed", BAD, 5) | {"hoverinfo": "x+name"}
    crosses["marker"]["symbol"] = "x"
    styles = ((law, _LAW), (seen, _dots("observed", colour)), (missing, crosses))
    return [_on(4, *zip(*points, strict=True), **style) for points, style in styles if points]


def _short(value: float) -> float:
    return float(f"{value:.4g}")


def _on(panel: int, x: Any, y: Any, **style: Any) -> Spec:
    suffix = panel if panel > 1 else ""
    return {"x": list(x), "y": list(y), "xaxis": f"x{suffix}", "yaxis": f"y{suffix}", **style}


def _dots(name: str, colour: Any, size: int = 4) -> Spec:
    return {"name": name, "mode": "markers", "marker": {"color": colour, "size": size}}
