"""A result as a notebook cell's output. Each carries plotly, so it draws after any reload."""

from markupsafe import Markup

from randviz.correctness.fit import Fit
from randviz.results.traces import Trace
from randviz.views.markup import fit_card, with_scripts
from randviz.views.page import result_page, trace_section
from randviz.views.sheet import Result, Sheet


def result_html(result: Result) -> str:
    return str(with_scripts(result_page(Sheet(result))))


def trace_html(trace: Trace) -> str:
    return str(with_scripts(trace_section(trace)))


def fit_html(*fits: Fit) -> str:
    return str(with_scripts(Markup().join(map(fit_card, fits))))
