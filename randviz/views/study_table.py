"""A study's results in the shape of the table in the change that it repeats."""

from collections import defaultdict
from dataclasses import replace

from randviz.operations.studies import STUDIES, TableShape
from randviz.plan.case import Case
from randviz.views import units
from randviz.views.blocks import TONES, Cell, Column, Table
from randviz.views.sheet import Reading, Sheet

_AXES = ("rank", "device", "op", "dtype", "variant", "threads", "size")
_CAPTIONS = {
    "latency_s": "Time per call",
    "wall_s": "Wall time per call",
    "gb_per_s": "Effective bandwidth in GB/s",
}


def study_tables(sheet: Sheet) -> list[Table]:
    """Variants that lack some of the columns get a table of their own, and run across it."""
    study = STUDIES.get(sheet.plan.study or "")
    readings = [reading for group in sheet.groups for reading in group.readings]
    if study is None or not readings or sheet.comparison:
        return []
    shape, caption = study.table, _CAPTIONS[study.table.value]
    planned = defaultdict(set)
    for case in (*sheet.plan.cases, *(reading.case for reading in readings)):
        planned[case.variant].add(_column(case, shape))
    alike = defaultdict(list)
    for reading in readings:
        alike[frozenset(planned[reading.case.variant])].append(reading)
    if len(alike) == 1 or "variant" not in shape.rows:
        return [_table(sheet, caption, shape, readings)]
    rows = tuple(axis for axis in shape.rows if axis != "variant")
    across = replace(shape, rows=rows, columns=(*shape.columns, "variant"))
    return [
        _table(sheet, caption + ", other variants" * bool(index), across, some)
        for index, some in enumerate(alike.values())
    ]


def _table(sheet: Sheet, title: str, shape: TableShape, readings: list[Reading]) -> Table:
    on_cpu = [reading for reading in readings if not reading.case.on_gpu]
    # An axis that the user widened, such as threads, needs rows of its own.
    extra = [
        axis
        for axis in _AXES
        if axis not in shape.rows + shape.columns
        for some in [on_cpu if axis == "threads" else readings]
        if len({_label(sheet, reading, axis) for reading in some}) > 1
    ]
    axes = [*extra, *shape.rows]
    grid: dict[tuple[str, ...], dict[tuple[str, str], Reading]] = defaultdict(dict)
    for reading in readings:
        labels = tuple(_label(sheet, reading, axis) for axis in axes)
        grid[labels][_column(reading.case, shape)] = reading
    found = dict.fromkeys(column for row in grid.values() for column in row)
    headings = list(dict.fromkeys(over for over, _ in found))
    columns = sorted(found, key=lambda column: headings.index(column[0]))
    return Table(
        title,
        [Column(axis.capitalize(), numeric=axis in ("threads", "size")) for axis in axes]
        + [Column(impl, over=over) for over, impl in columns],
        [
            [*map(Cell, key), *(_cell(row, column, shape.value) for column in columns)]
            for key, row in grid.items()
        ],
        keys=len(axes),
    )


def _column(case: Case, shape: TableShape) -> tuple[str, str]:
    """Its heading and its name."""
    words = (getattr(case, axis) for axis in shape.columns if axis != "impl")
    return " ".join(filter(None, words)), case.impl


def _label(sheet: Sheet, reading: Reading, axis: str) -> str:
    if axis == "size":
        return units.size(reading.case.shape)
    if axis == "threads" and reading.case.on_gpu:
        return units.NOTHING
    if axis == "variant":
        return sheet.variant(reading.case) or "default"
    return str(getattr(reading.timing, axis))


def _cell(row: dict[tuple[str, str], Reading], column: tuple[str, str], value: str) -> Cell:
    """The fastest under each heading is marked."""
    if (reading := row.get(column)) is None:
        return Cell(units.NOTHING, "quiet")
    if reading.point.status != "ok":
        return Cell(reading.point.status, "bad")
    peers = [r for (over, _), r in row.items() if over == column[0] and r.point.status == "ok"]
    peers = [peer for peer in peers if peer.fit != "fail" and not peer.point.void]
    time = "wall_s" if value == "wall_s" else "latency_s"
    best = len(peers) > 1 and reading is min(peers, key=lambda peer: getattr(peer.timing, time))
    show = units.number if value == "gb_per_s" else units.seconds
    text = show(getattr(reading.timing, value))
    if reading.point.void:
        return Cell(", ".join(filter(None, [text, reading.voided_by, reading.doubt])), "warn")
    if reading.doubt:
        return Cell(f"{text}, {reading.doubt}", TONES[reading.fit])
    return Cell(text, "best" if best else "")
