"""Results as HTML. The report, the dashboard and a notebook's cells all show these fragments."""

import base64
import uuid
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from typing import Any

import jinja2
from markupsafe import Markup
from pydantic_core import to_json

from randviz.correctness.fit import Fit
from randviz.views.assets import packed_plotly, static
from randviz.views.blocks import TONES, Table, without_repeats
from randviz.views.colours import colours_of
from randviz.views.fit_figure import fit_figure


def render(macro: str, *arguments: object) -> Markup:
    """One of the macros in templates/parts.html."""
    return Markup(getattr(_environment().get_template("parts.html").module, macro)(*arguments))


def with_scripts(fragment: Markup) -> Markup:
    """The fragment, with all that it needs to style and draw itself in any page."""
    library = base64.b64encode(packed_plotly()).decode() if "data-figure" in fragment else ""
    style, script = Markup(static("page.css")), Markup(static("figures.js"))
    return render("standalone", fragment, f"rv-{uuid.uuid4().hex}", style, script, library)


def fit_card(fit: Fit, colour: str | None = None, title: str | None = None) -> Markup:
    colour = colour or colours_of([fit.impl])[fit.impl]
    return render("fit_card", fit, title or fit.title, colour, fit_figure(fit, colour=colour))


def _attribute_json(spec: object) -> Markup:
    """For an attribute in single quotes, where JSON's double quotes need no escaping."""
    text = to_json(spec, inf_nan_mode="null").decode()
    return Markup(text.replace("&", "&amp;").replace("'", "&#39;").replace("<", "&lt;"))


def _headings(table: Table) -> Iterable[tuple[str, int]]:
    return [(over, len(list(run))) for over, run in groupby(c.over for c in table.columns)]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("randviz.views"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["json"] = _attribute_json
    helpers: dict[str, Any] = {"headings": _headings, "without_repeats": without_repeats}
    environment.globals |= helpers | {"tones": TONES}
    return environment
