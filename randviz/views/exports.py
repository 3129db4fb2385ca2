"""Markdown for a pull request, and CSV for a spreadsheet. In both, a label is only ever text."""

import re
from collections.abc import Iterable

from tabulate import tabulate

from randviz.correctness.fit import Fit
from randviz.privacy import without_home
from randviz.results.comparison import Comparison
from randviz.results.frames import POINT_KEYS, SERIES_KEYS
from randviz.views.blocks import TONES, Cell, Column, Statement, Table
from randviz.views.caveats import caveats
from randviz.views.conclusion import conclusion
from randviz.views.facts import commands, setting
from randviz.views.point_table import point_table
from randviz.views.sheet import Result, Sheet
from randviz.views.summary_tables import fits_table, leading_tables
from randviz.views.trace_tables import trace_tables

# An underscore inside a word is not emphasis, so log_normal stays as it is.
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=^\d)[.)](?= )")
# GitHub makes links of @name, #12 and addresses even when they are escaped. A joiner stops it.
_LINKS = re.compile(r"[@#](?=\w)|:(?=//)|\bwww(?=\.)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_FORMULA = re.compile(r"^(?=\s*[-=+@＝＋－＠]|[\t\r\n])|(?<=[;\t\r\n])(?=[\s\"]*[-=+@])")  # noqa: RUF001


def to_markdown(result: Result) -> str:
    sheet = Sheet(result)
    leading = leading_tables(sheet)
    points = [_table(point_table(sheet, group)) for group in sheet.groups if group.readings]
    if leading and points:
        points = ["<details><summary>Every point</summary>", *points, "</details>"]
    later = [fits_table(sheet), *(trace_tables(sheet.run.trace) if sheet.run.trace else [])]
    command = "\n".join(commands(sheet))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])
    parts = [
        "\n".join(map(_statement, conclusion(sheet) + caveats(sheet))),
        _text(setting(sheet)),
        *map(_table, leading),
        *points,
        *(_table(table) for table in later if table),
        f"{fence}sh\n{command}\n{fence}",
    ]
    return "\n\n".join(parts) + "\n"


def fits_markdown(fits: Iterable[Fit]) -> str:
    names = ("Operation", "Dtype", "Device", "Impl", "Verdict", "Why")
    rows = [
        [
            *map(Cell, (fit.covers, fit.dtype, fit.device, fit.impl)),
            Cell(fit.verdict, TONES[fit.verdict]),
            Cell(" ".join(fit.sentences)),
        ]
        for fit in fits
    ]
    return _table(Table("Fit checks", [Column(name, numeric=False) for name in names], rows)) + "\n"


def _text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split())).translate(_ENTITIES)
    return _LINKS.sub("\\g<0>\N{WORD JOINER}", escaped)


def _statement(statement: Statement) -> str:
    return f"- **{_text(statement.lead)}** {_text(statement.detail)}".rstrip()


def _cell(cell: Cell) -> str:
    strong = cell.text and cell.tone in ("best", "bad")
    return f"**{_text(cell.text)}**" if strong else _text(cell.text)


def _table(table: Table) -> str:
    body = tabulate(
        [[_cell(cell) for cell in row] for row in table.rows],
        [_text(f"{column.over} {column.name}") for column in table.columns],
        tablefmt="pipe",
        colalign=["right" if column.numeric else "left" for column in table.columns],
        disable_numparse=True,
    )
    return "\n\n".join([f"**{_text(table.title)}**", body, *map(_text, table.notes)])


def to_csv(result: Result) -> str:
    """A run's timings with their speedups and fit verdicts, or a comparison's speedups."""
    if isinstance(result, Comparison):
        table = result.speedups
    else:
        renamed = {"low": "speedup_low", "high": "speedup_high"}
        speedups = result.speedups().drop(columns=["host_bound", "fit"]).rename(columns=renamed)
        fits = result.fits[[*SERIES_KEYS, "verdict"]].rename(columns={"verdict": "fit"})
        table = result.timings.assign(baseline=result.plan.baseline)
        for extra, keys in ((speedups, POINT_KEYS), (fits, SERIES_KEYS)):
            table = table.merge(extra.astype(table.dtypes[keys].to_dict()), how="left", on=keys)
    return table.map(_inert).to_csv(index=False, lineterminator="\n")


def _inert(value: object) -> object:
    """An apostrophe makes text of a formula, also where a spreadsheet splits at semicolons."""
    if not isinstance(value, str):
        return value
    return _FORMULA.sub("'", without_home(value) if "/" in value else value)
