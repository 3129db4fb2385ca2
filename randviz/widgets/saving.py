"""What the dashboard shows, as files."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path

from randviz.results.comparison import Comparison
from randviz.results.files import stem, write_text
from randviz.results.run import Run
from randviz.views.csv import to_csv
from randviz.views.markdown import to_markdown
from randviz.views.report import report_html
from randviz.views.sheet import Result

SUFFIXES = {"HTML": "html", "JSON": "json", "CSV": "csv", "Markdown": "md"}


def text_of(kind: str, result: Result, overlays: Mapping[str, Run]) -> str:
    if kind == "JSON":
        return (result.after if isinstance(result, Comparison) else result).to_json()
    if kind == "HTML":
        return report_html(result, overlays)
    return to_csv(result) if kind == "CSV" else to_markdown(result)


def new_name() -> str:
    """A name that no file in the working folder has, whatever its suffix."""
    dated = stem(None)
    names = (f"{dated}-{number}" if number > 1 else dated for number in count(1))
    return next(name for name in names if not any(Path().glob(f"{name}.*")))


def export(name: str, result: Result, overlays: Mapping[str, Run]) -> list[Path]:
    """Writes the run file and the report."""
    return [
        write_text(f"{name}.{SUFFIXES[kind]}", text_of(kind, result, overlays))
        for kind in ("JSON", "HTML")
    ]
