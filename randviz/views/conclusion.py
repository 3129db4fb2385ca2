"""What a reviewer reads first: what is faster or slower, by how much, and what failed its check."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from randviz.results.record import Check
from randviz.views import units
from randviz.views.blocks import TONES, Cell, Statement, Tone
from randviz.views.sheet import Reading, Sheet


def conclusion(sheet: Sheet) -> list[Statement]:
    """A wrong result comes before any speedup."""
    fits = list(_fits(sheet))
    failures = [statement for statement in fits if statement.tone == "bad"]
    speeds = sorted(_speeds(sheet), key=lambda statement: not statement.tone)
    return [*failures, *speeds, *fits[len(failures) :]]


def mean_speedup(readings: Sequence[Reading]) -> Cell:
    """The geometric mean of the speedups, coloured only where the points' verdicts support it."""
    readings = _bounded(readings)
    mean = geometric_mean(reading.against.speedup for reading in readings)
    side = "faster" if mean >= 1 else "slower"
    decided = sum(reading.against.verdict == side for reading in readings)
    return Cell(units.times(mean), TONES[side] if 2 * decided >= len(readings) else "quiet")


def _bounded(readings: Sequence[Reading]) -> list[Reading]:
    """A speedup with no interval, as at a contended point, must not sway those that have one."""
    return [reading for reading in readings if math.isfinite(reading.speedup.high)] or [*readings]


def _speeds(sheet: Sheet) -> Iterator[Statement]:
    timed = [reading for group in sheet.groups for reading in group.timed]
    compared = defaultdict(list)
    for reading in timed:
        if reading.against:
            compared[reading.case.impl, reading.case.device].append(reading)
    several_devices = len({device for _, device in compared}) > 1
    for (impl, device), readings in compared.items():
        yield _speed(sheet, impl, f" on {device}" * several_devices, _bounded(readings))
    if timed and not compared:
        best = max(timed, key=lambda reading: reading.timing.gb_per_s)
        share = units.percent(best.timing.of_ceiling)
        yield Statement(
            "",
            f"{best.case.impl} reaches {units.number(best.timing.gb_per_s)} GB/s",
            f"At {sheet.place(best.case)}, in {units.seconds(best.time.value)} a call"
            + (f": {share} of the measured ceiling." if share != units.NOTHING else "."),
        )
    if not timed:
        yield Statement("bad" if sheet.readings else "warn", "No point was timed")


def _speed(sheet: Sheet, impl: str, where: str, readings: list[Reading]) -> Statement:
    said = Counter(reading.against.verdict for reading in readings)
    mean = geometric_mean(reading.against.speedup for reading in readings)
    side, other = ("faster", "slower") if mean >= 1 else ("slower", "faster")
    baseline, points = sheet.baseline + where, units.counted(len(readings), "point")
    tone: Tone = "warn" if said["faster"] and said["slower"] else TONES[side]
    if 2 * said[side] >= len(readings):
        headline = f"{impl} is {units.change(mean)} than {baseline}"
        if said[other]:
            headline += f", but {other} at {said[other]} of {points}"
    elif said[side] or said[other]:
        side = "faster" if said["faster"] else "slower"
        headline = f"{impl} is {side} than {baseline} at {said[side]} of {points}"
        headline += f", and slower at {said['slower']}" * bool(said["faster"] and said["slower"])
        tone = "warn" if said["slower"] else "good"
    elif said["unclear"]:
        tone, headline = "", f"{impl} shows no clear difference from {baseline}"
    else:
        tone, headline = "", f"{impl} is as fast as {baseline}"
    ranked = sorted(readings, key=lambda reading: reading.against.speedup)
    worst, best = (
        f"{units.times(reading.against.speedup)} ({sheet.place(reading.case)})"
        for reading in (ranked[0], ranked[-1])
    )
    if len(readings) == 1:
        bounds = units.interval(readings[0].speedup)
        return Statement(tone, headline, f"Speedup {best}, with an interval of {bounds}.")
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in said.most_common())
    detail = f"Geometric mean {units.times(mean)} over {points} ({tally})."
    return Statement(tone, headline, f"{detail} Best {best}, worst {worst}.")


def _fits(sheet: Sheet) -> Iterator[Statement]:
    by_verdict: dict[str, dict[str, list[Check]]] = defaultdict(lambda: defaultdict(list))
    for check in sheet.record.checks:
        by_verdict[check.fit.verdict if check.fit else ""][check.case.impl].append(check)
    totals = Counter(check.case.impl for check in sheet.record.checks)

    def share(impl: str, checks: list[Check]) -> str:
        return (
            "its fit check" if totals[impl] == 1 else f"{len(checks)} of {totals[impl]} fit checks"
        )

    def places(checks: list[Check]) -> str:
        return units.some_of(sheet.place(check.case, sized=False) for check in checks)

    for impl, checks in by_verdict["fail"].items():
        reasons = (f"{places([c])}: {c.fit.summary.rstrip('.')}" for c in checks if c.fit)
        yield Statement("bad", f"{impl} fails {share(impl, checks)}", units.some_of(reasons) + ".")
    for impl, checks in by_verdict[""].items():
        headline = f"{impl} could not run {share(impl, checks)}"
        yield Statement("bad", headline, f"Its output is unchecked for {places(checks)}.")
    total = totals.total()
    if by_verdict["fail"] or by_verdict[""] or not total:
        return
    if coarse := by_verdict["coarse"]:
        detail = " ".join(
            f"{impl} is coarse (sound, but short of full precision) in {share(impl, checks)}: "
            f"{places(checks)}."
            for impl, checks in coarse.items()
        )
        yield Statement("good", "No fit check fails", detail)
    else:
        few = {1: "The fit check passes", 2: "Both fit checks pass"}
        detail = f"No fault was found in the output of {units.some_of(totals, 6, ', ')}."
        yield Statement("good", few.get(total, f"All {total} fit checks pass"), detail)
