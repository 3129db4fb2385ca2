"""The report: one HTML file that opens offline."""

from collections.abc import Mapping

from randviz.results.run import Run
from randviz.views.markup import render, with_scripts
from randviz.views.page import result_page
from randviz.views.sheet import Result, Sheet


def report_html(result: Result, overlays: Mapping[str, Run] | None = None) -> str:
    sheet = Sheet(result, overlays)
    return str(
        render("report", sheet.title, with_scripts(result_page(sheet, not sheet.plan.study)))
    )
