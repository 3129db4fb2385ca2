"""A result as text that fits a terminal, however narrow."""

import io
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from randviz.results.traces import Trace
from randviz.views.blocks import Cell, Statement, Table, with_notes_once, without_repeats
from randviz.views.caveats import caveats
from randviz.views.conclusion import conclusion
from randviz.views.facts import setting
from randviz.views.point_table import point_table
from randviz.views.sheet import Result, Sheet
from randviz.views.summary_tables import fits_table, leading_tables
from randviz.views.trace_tables import trace_tables

MOST_POINTS = 120  # past this, the overview stands in for the tables of points
MOST_ROWS = 1000  # and past this they are left out even where there is no overview
GAP = 2
NARROWEST_TEXT = 16  # a column of words may be wrapped down to this

_STYLES = {"good": "green", "bad": "red", "warn": "yellow", "quiet": "dim", "best": "bold", "": ""}


class Summary(NamedTuple):
    """A conclusion and one table."""

    statements: Sequence[Statement]
    setting: str
    table: Table


def to_text(result: Result | Trace | Summary) -> str:
    buffer = io.StringIO()
    print_result(result, Console(file=buffer, width=100, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def print_result(result: Result | Trace | Summary, console: Console) -> None:
    if isinstance(result, Summary):
        for statement in result.statements:
            _print_statement(statement, console)
        console.print(_text(result.setting, "dim"))
        _print_table(result.table, console)
        return
    if isinstance(result, Trace):
        _print_trace(result, console)
        return
    sheet = Sheet(result)
    for statement in conclusion(sheet) + caveats(sheet):
        _print_statement(statement, console)
    console.print(_text(setting(sheet), "dim"))
    tables = leading_tables(sheet)
    brief = bool(tables) and (len(sheet.readings) > MOST_POINTS or bool(sheet.plan.study))
    brief |= len(sheet.readings) > MOST_ROWS or bool(sheet.record.profile and sheet.readings)
    if not brief:
        tables += [point_table(sheet, group) for group in sheet.groups if group.readings]
    tables += filter(None, [fits_table(sheet)])
    for table in with_notes_once(tables):
        _print_table(table, console)
    if sheet.run.trace:
        _print_trace(sheet.run.trace, console)
    if brief:
        console.print(Text("\nEvery point is in the report, the Markdown and the CSV.", "dim"))


def _print_trace(trace: Trace, console: Console) -> None:
    """A case's title and a kernel's name cannot share a line, so each case heads a table."""
    for table in trace_tables(trace):
        if table.keys == 1:
            _print_table(table, console)
            continue
        for case, rows in groupby(table.rows, lambda row: row[0].text):
            _print_table(Table(case, table.columns[1:], [row[1:] for row in rows]), console)
        for note in table.notes:
            console.print(_text(note, "dim"))


def _text(text: str, style: str = "") -> Text:
    """Neither Rich's markup nor a terminal's escape codes take effect."""
    return Text("".join(c if c.isprintable() or c == "\n" else " " for c in text), style)


def _print_statement(statement: Statement, console: Console) -> None:
    style = "" if statement.tone == "quiet" else f"bold {_STYLES[statement.tone]}"
    console.print(_text(statement.headline, style))
    if statement.detail:
        console.print(Padding(_text(statement.detail), (0, 0, 0, 2), expand=False))


def _print_table(table: Table, console: Console) -> None:
    console.print()
    console.print(_text(table.title, "bold"))
    rows = without_repeats(table)
    for part in _parts(table, console.width):
        grid = rich.table.Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
        )
        for index in part:
            column = table.columns[index]
            heading = _text(column.name)
            if column.over:
                heading = Text("\n").join([_text(_over(table, index)), heading])
            justify = "right" if column.numeric else "left"
            narrow = _width(table, index) < NARROWEST_TEXT
            grid.add_column(
                heading,
                justify=justify,  # type: ignore[arg-type]
                overflow="fold",
                width=_width(table, index) if narrow else None,
            )
        for row in rows:
            grid.add_row(*(_cell(row[index]) for index in part))
        console.print(grid)
    for note in table.notes:
        console.print(_text(note, "dim"))


def _cell(cell: Cell) -> Text:
    return _text(cell.text, _STYLES[cell.tone])


def _over(table: Table, index: int) -> str:
    """A shared heading stands over the first of its columns."""
    over = table.columns[index].over
    return "" if index and table.columns[index - 1].over == over else over


def _width(table: Table, index: int) -> int:
    """The least that a column needs: headings wrap at spaces, and long text anywhere."""
    heading = f"{_over(table, index)} {table.columns[index].name}"
    words = [*heading.split(), *(row[index].text for row in table.rows)]
    return min(max(map(cell_len, words), default=0), NARROWEST_TEXT)


def _parts(table: Table, width: int) -> Iterator[list[int]]:
    """The columns of each piece: minor ones go first, then the table is cut between headings."""
    widths = [_width(table, index) for index in range(len(table.columns))]

    def fit(indexes: Sequence[int]) -> bool:
        return sum(widths[index] + GAP for index in indexes) - GAP <= width

    shown = list(range(len(table.columns)))
    for index in [index for index in shown if table.columns[index].minor]:
        if not fit(shown):
            shown.remove(index)
    keys = part = shown[: table.keys]
    for _, together in groupby(shown[table.keys :], lambda i: table.columns[i].over or i):
        block = list(together)
        if part != keys and not fit(part + block):
            yield part
            part = keys
        part = part + block
    yield part
