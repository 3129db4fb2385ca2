"""What every view is made of. Text here is plain: each format escapes it in its own way."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

Tone: TypeAlias = Literal["", "good", "bad", "warn", "quiet", "best"]

TONES: dict[str, Tone] = {
    "faster": "good",
    "slower": "bad",
    "same": "quiet",
    "unclear": "quiet",
    "pass": "good",
    "coarse": "warn",
    "inconclusive": "warn",
    "unchecked": "bad",
    "fail": "bad",
}


class Statement(NamedTuple):
    tone: Tone
    headline: str
    detail: str = ""

    @property
    def lead(self) -> str:
        """The headline, for a line that goes on with the detail."""
        return self.headline + (":" if self.detail[:1].islower() else ".")


class Cell(NamedTuple):
    text: str
    tone: Tone = ""
    colour: str = ""  # an implementation's, shown as a dot before the text


@dataclass(frozen=True)
class Column:
    name: str
    numeric: bool = True
    over: str = ""  # a heading that it shares with its neighbours
    minor: bool = False  # left out of a narrow terminal


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    keys: int = 1  # how many of the first columns name a row
    notes: Sequence[str] = ()


def tidy_table(
    title: str,
    columns: Sequence[Column],
    rows: Sequence[Sequence[Cell]],
    keys: int = 1,
    notes: Sequence[str] = (),
) -> Table:
    """A table without its empty columns."""
    used = [index for index in range(len(columns)) if any(row[index].text for row in rows)]
    kept = [[row[index] for index in used] for row in rows]
    return Table(title, [columns[i] for i in used], kept, sum(i < keys for i in used), notes)


def with_notes_once(tables: Iterable[Table]) -> Iterator[Table]:
    """For text that is read from top to bottom: a note stays under the first table that has it."""
    seen: set[str] = set()
    for table in tables:
        yield replace(table, notes=[note for note in table.notes if note not in seen])
        seen.update(table.notes)


def without_repeats(table: Table) -> list[list[Cell]]:
    """The rows, with each key left blank where it repeats the row above."""
    rows = []
    for above, row in zip([None, *table.rows], table.rows, strict=False):
        same = 0
        while above and same < table.keys - 1 and row[same] == above[same]:
            same += 1
        rows.append([Cell("")] * same + list(row[same:]))
    return rows


class Figure(NamedTuple):
    title: str
    unit: str
    spec: dict[str, Any]  # plotly's JSON: its Python classes take longer to validate than to draw
