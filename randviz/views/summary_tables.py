"""Tables that span a whole result: speedups at a glance, fit checks and ranks."""

from collections import defaultdict
from collections.abc import Iterator

from randviz.operations.dtypes import DTYPES
from randviz.results.record import Check
from randviz.views import units
from randviz.views.blocks import TONES, Cell, Column, Table, tidy_table
from randviz.views.conclusion import mean_speedup
from randviz.views.profile import calls_table
from randviz.views.sheet import Group, Reading, Sheet
from randviz.views.study_table import study_tables

FEW_GROUPS = 3  # up to this many need no overview
FEW_CHECKS = 4  # past this, a pass is not explained
MANY_CHECKS = 24  # past this, only those that do not pass are listed


def leading_tables(sheet: Sheet) -> list[Table]:
    """What follows the conclusion, before any one group."""
    if (profile := sheet.record.profile) and profile.calls and not sheet.comparison:
        return [calls_table(sheet, profile)]
    return [*(study_tables(sheet) or _overviews(sheet)), *_ranks(sheet)]


def compared_in(group: Group) -> dict[str, list[Reading]]:
    """By implementation, the readings that have a speedup."""
    compared = defaultdict(list)
    for reading in group.readings:
        if reading.against:
            compared[reading.case.impl].append(reading)
    return compared


def verdict_cell(check: Check) -> Cell:
    return Cell(check.fit.verdict, TONES[check.fit.verdict])


def _overviews(sheet: Sheet) -> Iterator[Table]:
    """For each implementation and device, operations down the side and dtypes across."""
    if len(sheet.groups) <= FEW_GROUPS:
        return
    grids: dict[tuple[str, str], dict[str, dict[str, Cell]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for group in sheet.groups:
        case = group.case
        for impl, readings in compared_in(group).items():
            row = grids[impl, case.device][f"{case.op} {case.variant}".strip()]
            row[case.dtype] = mean_speedup(readings)
    for (impl, device), grid in grids.items():
        used = {dtype for row in grid.values() for dtype in row}
        dtypes = [dtype for dtype in DTYPES if dtype in used]
        rows = [[Cell(op), *(row.get(d, Cell("")) for d in dtypes)] for op, row in grid.items()]
        yield Table(
            f"Speedup of {impl} over {sheet.baseline} on {device}",
            [Column("Operation", numeric=False), *map(Column, dtypes)],
            rows,
            notes=["Geometric mean over sizes and threads; above 1 is faster."],
        )


def _ranks(sheet: Sheet) -> Iterator[Table]:
    if len(sheet.record.machines) > 1 and sheet.readings:
        names = ("Node", "Hardware")
        columns = [Column("Rank"), *(Column(name, numeric=False) for name in names)]
        columns += [Column("Relative time"), Column("", numeric=False), Column("Failed points")]
        rows = [
            [
                *(Cell(str(row[key])) for key in ("rank", "node", "hardware")),
                Cell(units.times(row["relative_time"]), "bad" if row["slow"] else ""),
                Cell("slow" * row["slow"], "bad"),
                Cell(str(row["failed_points"] or ""), "bad"),
            ]
            for row in sheet.run.ranks.to_dict("records")
        ]
        yield tidy_table("Ranks, against the median rank", columns, rows)


def fits_table(sheet: Sheet) -> Table | None:
    """For the formats that have no room for each check's figure."""
    checks = [check for group in sheet.groups for check in group.checks]
    listed = [c for c in checks if len(checks) <= MANY_CHECKS or verdict_cell(c).text != "pass"]
    if not listed:
        return None
    rows = [
        [
            Cell(sheet.place(check.case, sized=False)),
            Cell(str(check.rank) * (len(sheet.record.machines) > 1)),
            Cell(check.case.impl),
            verdict_cell(check),
            Cell(_why(check)),
        ]
        for check in listed
    ]
    columns = [Column(name, numeric=False) for name in ("Case", "Rank", "Impl", "Verdict", "Why")]
    notes = [f"The other {len(checks) - len(listed)} pass."] * (len(listed) < len(checks))
    passes = [check.fit.summary for check in checks if check.fit.verdict == "pass"]
    if len(checks) <= FEW_CHECKS:
        notes += [f"pass: {summary}" for summary in dict.fromkeys(passes)]
    return tidy_table("Fit checks", columns, rows, keys=3, notes=notes)


def _why(check: Check) -> str:
    """What a pass means is said under the table, once."""
    fit = check.fit
    notes = " ".join(f"Note: {note}" for note in fit.notes)
    return f"{'' if fit.verdict == 'pass' else fit.summary} {notes}".strip()
