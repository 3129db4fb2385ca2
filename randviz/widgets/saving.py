"""What the dashboard shows, as files."""

from collections.abc import Mapping
from pathlib import Path

from randviz.results.comparison import Comparison
from randviz.results.files import write_text
from randviz.results.run import Run
from randviz.views.csv import to_csv
from randviz.views.markdown import to_markdown
from randviz.views.report import report_html
from randviz.views.sheet import Result

FORMATS = ["HTML", "JSON", "CSV", "Markdown"]


def files_of(kind: str, name: str, result: Result, overlays: Mapping[str, Run]) -> dict[str, str]:
    """Each file's name and text. A comparison is two run files."""
    if kind == "HTML":
        return {f"{name}.html": report_html(result, overlays)}
    if kind == "CSV":
        return {f"{name}.csv": to_csv(result)}
    if kind == "Markdown":
        return {f"{name}.md": to_markdown(result)}
    if isinstance(result, Comparison):
        return {
            f"{name}.json": result.after.to_json(),
            f"{name}.before.json": result.before.to_json(),
        }
    return {f"{name}.json": result.to_json()}


def export(name: str, result: Result, overlays: Mapping[str, Run]) -> list[Path]:
    """Writes the run files and the report."""
    return [
        write_text(file, text)
        for kind in ("JSON", "HTML")
        for file, text in files_of(kind, name, result, overlays).items()
    ]
