"""Markdown for a pull request, in which a label is only ever text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tabulate import tabulate

from randviz.correctness.fit import Fit
from randviz.views import units
from randviz.views.blocks import TONES, Cell, Column, Statement, Table, with_notes_once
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

MOST_CHARACTERS = 65_536  # GitHub refuses a longer comment or description
_NOTICE_ROOM = 500  # for the sentence on what was left out, and the tags that fold the points
_DETAIL_LENGTHS = (MOST_CHARACTERS, 2000, 300, 0)  # tried in turn, until the opening fits


def to_markdown(result: Result) -> str:
    """It fits a GitHub comment. The tables of points give way first, and the conclusion never."""
    sheet = Sheet(result)
    opening = [_opening(conclusion(sheet) + caveats(sheet)), _text(setting(sheet))]
    later = [fits_table(sheet), *(trace_tables(sheet.run.trace) if sheet.run.trace else [])]
    points = (point_table(sheet, group) for group in sheet.groups if group.readings)
    room = _Room(MOST_CHARACTERS - _NOTICE_ROOM - sum(map(_length, opening)))
    command = room.take([_fenced("\n".join(commands(sheet)))])
    leading = room.take(map(_table, leading_tables(sheet)))
    closing = room.take(_table(table) for table in later if table)
    detail = room.take(map(_table, with_notes_once(points)))
    if leading and detail:
        summary = "Some of the points" if room.left_out else "Every point"
        detail = [f"<details><summary>{summary}</summary>", *detail, "</details>"]
    if room.left_out:
        closing.append(_notice(units.counted(room.left_out, "section")))
    return "\n\n".join([*opening, *leading, *detail, *closing, *command]) + "\n"


def summary(statements: Sequence[Statement], where: str, table: Table, command: str) -> str:
    """A conclusion and one table, which loses its last rows if it would not fit a comment."""
    opening, closing = [_opening(statements), _text(where)], _fenced(command)
    room = MOST_CHARACTERS - _NOTICE_ROOM - sum(map(_length, [*opening, closing]))
    rows = table.rows
    while len(body := _table(replace(table, rows=rows))) > room and len(rows) > 1:
        rows = rows[: len(rows) * 4 // 5]
    if left_out := len(table.rows) - len(rows):
        body += f"\n\n{_notice(units.counted(left_out, 'row'))}"
    return "\n\n".join([*opening, body, closing]) + "\n"


def _notice(left_out: str) -> str:
    return (
        f"*Left out to fit GitHub's {MOST_CHARACTERS:,} characters: {left_out}. "
        "The HTML report has everything.*"
    )


class _Room:
    """Hands out a number of characters to the sections that ask first."""

    def __init__(self, characters: int) -> None:
        self._characters, self.left_out = characters, 0

    def take(self, sections: Iterable[str]) -> list[str]:
        kept = []
        for section in sections:
            if _length(section) <= self._characters:
                self._characters -= _length(section)
                kept.append(section)
            else:
                self.left_out += 1
        return kept


def _length(section: str) -> int:
    """With the blank line that follows it."""
    return len(section) + 2


def _opening(statements: Sequence[Statement]) -> str:
    """Every headline. A long detail, such as a compiler's complaint, is cut if it has to be."""
    for most in _DETAIL_LENGTHS:
        text = "\n".join(_statement(_cut(statement, most)) for statement in statements)
        if len(text) <= MOST_CHARACTERS // 2:
            break
    return text


def _cut(statement: Statement, most: int) -> Statement:
    if len(statement.detail) <= most:
        return statement
    return statement._replace(detail=f"{statement.detail[:most]}… (cut; see the HTML report)")


def _fenced(command: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])
    return f"{fence}sh\n{command}\n{fence}"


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
