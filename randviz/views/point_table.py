"""The table of one group: a row for each point, with its time, bandwidth and speedup."""

import math

from randviz.views import units
from randviz.views.blocks import TONES, Cell, Column, Table, tidy_table
from randviz.views.caveats import FLAGS, cause_of, flags_of
from randviz.views.sheet import Group, Reading, Sheet

_EMPTY = Cell("")
_OF_CEILING = (
    "Of ceiling: GB/s as a share of the best rate at which this device wrote, read or copied "
    "memory in the same run. Near 100%, memory is the limit; a warm cache can exceed it."
)
_CONTENDED_CEILING = "A ceiling that was measured on contended cores gives no share."


def point_table(sheet: Sheet, group: Group) -> Table:
    columns = [
        Column("Rank"),
        Column("Threads"),
        Column("Size"),
        Column("Impl", numeric=False),
        Column("Before"),
        Column("After" if sheet.comparison else sheet.time_name),
        Column("", numeric=False),
        Column("Spread", minor=True),
        Column("Device" if sheet.metric == "wall" else "Host", minor=bool(sheet.comparison)),
        Column("GB/s", minor=bool(sheet.comparison)),
        Column("Of ceiling", minor=True),
        Column("Extra memory"),
        Column("Speedup"),
        Column("Interval"),
        Column("Verdict", numeric=False),
    ]
    rows = [
        [
            Cell(str(reading.point.rank) * (len(sheet.record.machines) > 1)),
            Cell(str(reading.case.threads) * (len(group.threads) > 1)),
            Cell(units.size(reading.case.shape)),
            Cell(reading.case.impl, colour=sheet.colours[reading.case.impl]),
            *_times(sheet, reading),
            *_speedup(reading),
        ]
        for reading in group.readings
    ]
    flags = dict.fromkeys(flag for reading in group.readings for flag in flags_of(reading))
    notes = [f"{FLAGS[flag][0]} {flag}: {FLAGS[flag][1]}" for flag in flags if flag in FLAGS]
    notes += [_OF_CEILING] * any(math.isfinite(reading.of_ceiling) for reading in group.timed)
    notes += [_CONTENDED_CEILING] * any(reading.ceiling_contended for reading in group.timed)
    notes += dict.fromkeys(
        f"{reading.case.impl}: {cause_of(reading.point)}"
        for reading in group.readings
        if reading.point.status != "ok"
    )
    return tidy_table(group.title, columns, rows, keys=4, notes=notes)


def _times(sheet: Sheet, reading: Reading) -> list[Cell]:
    if reading.point.status != "ok":
        return [_EMPTY, Cell(reading.point.status, "bad"), *[_EMPTY] * 6]
    timing, compared = reading.timing, sheet.comparison and reading.against
    other_s = timing.latency_s if sheet.metric == "wall" else timing.host_s
    return [
        Cell(units.seconds(reading.against.before_s)) if compared else _EMPTY,
        Cell(units.seconds(reading.time.value)),
        Cell("".join(FLAGS.get(flag, (flag,))[0] for flag in flags_of(reading)), "quiet"),
        Cell(units.spread(reading.time), "quiet"),
        Cell(units.seconds(other_s)) if reading.case.on_gpu else _EMPTY,
        Cell(units.number(timing.gb_per_s)),
        Cell(units.percent(reading.of_ceiling), "quiet"),
        Cell(units.memory(extra)) if (extra := reading.point.extra_bytes) else _EMPTY,
    ]


def _speedup(reading: Reading) -> list[Cell]:
    if not reading.against:
        return [_EMPTY] * 3
    verdict, tone = reading.against.verdict, TONES[reading.against.verdict]
    if reading.doubt:
        verdict, tone = f"{verdict}, {reading.doubt}", TONES[reading.fit]
    return [
        Cell(units.times(reading.against.speedup), tone),
        Cell(units.interval(reading.speedup), "quiet"),
        Cell(verdict, tone),
    ]
