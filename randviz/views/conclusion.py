"""What a reviewer reads first: what is faster or slower, by how much, and what failed its check."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from randviz.results.record import Check
from randviz.views import units
from randviz.views.blocks import TONES, Cell, Statement, Tone
from randviz.views.sheet import DOUBTS, Reading, Sheet


def conclusion(sheet: Sheet, running: bool = False) -> list[Statement]:
    """A wrong result comes before any speedup."""
    fits = list(_fits(sheet, running))
    failures = [statement for statement in fits if statement.tone == "bad"]
    speeds = sorted(_speeds(sheet), key=lambda statement: not statement.tone)
    return [*failures, *_suspect_times(sheet), *speeds, *fits[len(failures) :]]


def mean_speedup(readings: Sequence[Reading]) -> Cell:
    """The geometric mean of the speedups, coloured only where the points' verdicts support it."""
    doubt, readings = _doubt(readings), _bounded(readings)
    mean = geometric_mean(reading.against.speedup for reading in readings)
    side = "faster" if mean >= 1 else "slower"
    decided = sum(reading.against.verdict == side for reading in readings)
    if doubt:
        return Cell(f"{units.times(mean)}, {doubt}", "bad" if doubt == "wrong" else "warn")
    return Cell(units.times(mean), TONES[side] if 2 * decided >= len(readings) else "quiet")


def _doubt(readings: Sequence[Reading]) -> str:
    """The gravest among them."""
    found = {reading.doubt for reading in readings}
    return next((doubt for doubt in DOUBTS.values() if doubt in found), "")


def _suspect_times(sheet: Sheet) -> Iterator[Statement]:
    claims = {
        "impossible": "is faster than the memory allows",
        "mismatched": f"gives a result of another size than {sheet.plan.baseline}",
    }
    for flag, claim in claims.items():
        found = defaultdict(list)
        for reading in (reading for reading in sheet.readings if flag in reading.point.flags):
            found[reading.case.impl].append(sheet.place(reading.case))
        for impl, places in found.items():
            detail = f"That cannot be the same work. No verdict at {units.some_of(places)}."
            yield Statement("bad", f"{impl} {claim}", detail)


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
        where = f" on {device}" * several_devices
        # A speedup of wrong output stays out of the mean of those that are right.
        wrong = [reading for reading in readings if reading.fit == "fail"]
        if rest := [reading for reading in readings if reading.fit != "fail"]:
            yield _qualified(_speed(sheet, impl, where, _bounded(rest)), _doubt(rest), bool(wrong))
        else:
            detail = _speed(sheet, impl, where, _bounded(wrong)).detail
            yield Statement("warn", f"{impl} is wrong{where}, so its speed does not count", detail)
    if timed and not compared:
        best = max(timed, key=lambda reading: reading.timing.gb_per_s)
        share = units.percent(best.timing.of_ceiling)
        yield Statement(
            "",
            f"{best.case.impl} reaches {units.number(best.timing.gb_per_s)} GB/s"
            + f", with {best.doubt} output" * bool(best.doubt),
            f"At {sheet.place(best.case)}, in {units.seconds(best.time.value)} a call"
            + (f": {share} of the measured ceiling." if share != units.NOTHING else "."),
        )
    if not timed:
        yield Statement("bad" if sheet.readings else "warn", "No point was timed")


def _qualified(speed: Statement, doubt: str, partly_wrong: bool) -> Statement:
    words = [
        " where it does not fail its check" * partly_wrong,
        f", with {doubt} output" * bool(doubt),
    ]
    if not any(words):
        return speed
    return Statement(
        "warn" if speed.tone == "good" else speed.tone,
        speed.headline + "".join(words),
        speed.detail,
    )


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
    elif all(math.isinf(reading.speedup.high) for reading in readings):
        headline = f"{impl} could not be compared with {baseline}"
        return Statement("warn", headline, f"No time at its {points} supports a verdict.")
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


def _fits(sheet: Sheet, running: bool) -> Iterator[Statement]:
    by_verdict: dict[str, dict[str, list[Check]]] = defaultdict(lambda: defaultdict(list))
    for check in sheet.run.planned_checks:
        by_verdict[check.fit.verdict][check.case.impl].append(check)
    totals = Counter(check.case.impl for check in sheet.run.planned_checks)

    def share(impl: str, checks: list[Check]) -> str:
        return (
            "its fit check" if totals[impl] == 1 else f"{len(checks)} of {totals[impl]} fit checks"
        )

    def places(checks: list[Check]) -> str:
        return units.some_of(sheet.place(check.case, sized=False) for check in checks)

    claims = {
        "fail": "{} fails {}",
        "unchecked": "{} has not completed {}",
        "inconclusive": "{} is inconclusive in {}",
    }
    done = sheet.record.checks
    if running and (waiting := len(sheet.run.planned_checks) - len(done)):
        by_verdict["unchecked"] = {
            impl: ended
            for impl, checks in by_verdict["unchecked"].items()
            if (ended := [c for c in checks if c in done])
        }
    else:
        waiting = 0
    for verdict, claim in claims.items():
        for impl, checks in by_verdict[verdict].items():
            reasons = (f"{places([c])}: {c.fit.summary.rstrip('.')}" for c in checks)
            headline = claim.format(impl, share(impl, checks))
            yield Statement(TONES[verdict], headline, units.some_of(reasons) + ".")
    if waiting:
        yield Statement("warn", f"{units.counted(waiting, 'fit check')} still to come")
        return
    if not sheet.plan.fit:
        yield Statement("warn", "The output was not checked", "Nothing here says that it is right.")
    if not (total := totals.total()) or any(by_verdict[verdict] for verdict in claims):
        return
    covered = f"This covers {units.some_of((fit.covers for fit in sheet.run.checks), 4)}."
    if coarse := by_verdict["coarse"]:
        detail = " ".join(
            f"{impl} is coarse (sound, but short of full precision) in {share(impl, checks)}: "
            f"{places(checks)}."
            for impl, checks in coarse.items()
        )
        yield Statement("good", "No fit check fails", f"{detail} {covered}")
    else:
        few = {1: "The fit check passes", 2: "Both fit checks pass"}
        detail = f"No fault was found in the output of {units.some_of(totals, 6, ', ')}."
        yield Statement(
            "good", few.get(total, f"All {total} fit checks pass"), f"{detail} {covered}"
        )
