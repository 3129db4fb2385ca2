"""What a reviewer reads first: what is faster or slower, by how much, and what failed its check."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import geometric_mean

from randviz.results.record import VOIDING_FLAGS, Check, Point
from randviz.views import units
from randviz.views.blocks import TONES, Cell, Statement, Tone
from randviz.views.profile import profile_statements
from randviz.views.sheet import DOUBTS, Reading, Sheet


def conclusion(sheet: Sheet, running: bool = False) -> list[Statement]:
    """A wrong result comes before any speedup."""
    if (profile := sheet.record.profile) and not sheet.comparison:
        # The profile's own statements report the baseline's failures, with the lines that call it.
        checked = _fits(sheet, running, omit_failures_of=sheet.baseline)
        doubts = [statement for statement in checked if statement.tone != "good"]
        return [*profile_statements(sheet, profile), *(doubts if sheet.readings else [])]
    fits = list(_fits(sheet, running))
    failures = [statement for statement in fits if statement.tone == "bad"]
    speeds = sorted(_speeds(sheet), key=lambda statement: not statement.tone)
    return [*failures, *_order(sheet), *_suspect_times(sheet), *speeds, *fits[len(failures) :]]


def mean_speedup(readings: Sequence[Reading], words: Callable[[float], str] = units.times) -> Cell:
    """The geometric mean of the speedups, coloured only where the points' verdicts support it."""
    doubt, counted = _doubt(readings), [reading for reading in readings if reading.counts]
    tone: Tone
    text, tone = "no verdict", "warn"
    if counted:
        mean = geometric_speedup(counted)
        side = "faster" if mean >= 1 else "slower"
        decided = sum(reading.against.verdict == side for reading in counted)
        text, tone = words(mean), TONES[side] if 2 * decided >= len(counted) else "quiet"
    if doubt:
        return Cell(f"{text}, {doubt}", "bad" if doubt == "wrong" else "warn")
    return Cell(text, tone)


def geometric_speedup(readings: Sequence[Reading]) -> float:
    return geometric_mean(reading.against.speedup for reading in readings)


def _order(sheet: Sheet) -> Iterator[Statement]:
    if (both := sheet.comparison) and both.is_reversed:
        before, after = (run.record.created.replace("T", " ") for run in (both.before, both.after))
        yield Statement(
            "warn",
            "The runs are in reverse order",
            f"The one given as before was measured at {before}, and the one given as after "
            f"earlier, at {after}. If the newer code is your change, swap them.",
        )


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
            partly_wrong = bool(wrong) and any(reading.counts for reading in rest)
            yield _qualified(_speed(sheet, impl, where, rest), _doubt(rest), partly_wrong)
        else:
            detail = _speed(sheet, impl, where, wrong).detail
            yield Statement("warn", f"{impl} is wrong{where}, so its speed does not count", detail)
    sound = [reading for reading in timed if not reading.point.void]
    if timed and not sound and not compared:
        why = _why_void(reading.point for reading in timed)
        yield Statement("warn", "No speed could be measured", f"At every point {why}.")
    if sound and not compared:
        best = max(sound, key=lambda reading: reading.timing.gb_per_s)
        share = units.percent(best.of_ceiling)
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
    baseline, counted = sheet.baseline + where, [r for r in readings if r.counts]
    left_out = [reading for reading in readings if not reading.counts]
    runs = [sheet.run, *([sheet.comparison.before] if sheet.comparison else [])]
    workloads = {reading.case.workload for reading in left_out}
    why = _why_void(p for run in runs for p in run.record.points if p.case.workload in workloads)
    if not counted:
        detail = (
            f"No time at its {units.counted(len(readings), 'point')} supports a verdict: {why}."
        )
        return Statement("warn", f"{impl} could not be compared with {baseline}", detail)
    tone, claim = _claim(counted, baseline)
    detail = _figures(sheet, counted)
    if left_out:
        claim += f" ({len(left_out):,} of {units.counted(len(readings), 'point')} left out)"
        detail += f" Those left out are crossed in the figures: {why}."
        tone = "warn" if tone == "good" else tone
    return Statement(tone, f"{impl} {claim}", detail)


def _why_void(points: Iterable[Point]) -> str:
    flags = {flag for point in points for flag in point.flags}
    found = [flag for flag in VOIDING_FLAGS if flag in flags]
    return f"the times are {' or '.join(found)}" if found else "there are too few samples"


def _claim(readings: list[Reading], baseline: str) -> tuple[Tone, str]:
    """It opens with the side that the geometric mean is on."""
    said, mean = Counter(r.against.verdict for r in readings), geometric_speedup(readings)
    side, other = ("faster", "slower") if mean >= 1 else ("slower", "faster")
    of_all = f"of {units.counted(len(readings), 'point')}"
    exceptions = f", but {other} at {said[other]} {of_all}" * bool(said[other])
    if 2 * said[side] >= len(readings):
        tone = "warn" if exceptions else TONES[side]
        return tone, f"is {units.change(mean)} than {baseline}{exceptions}"
    if said[side]:
        claim = f"is {side} than {baseline} at {said[side]} {of_all}"
        claim += f", and {other} at {said[other]}" * bool(said[other])
        return "warn" if said["slower"] else "good", claim
    if exceptions:
        claim = f"is not clearly {side} than {baseline} overall, and is {other} at {said[other]}"
        return "warn", f"{claim} {of_all}"
    if said["unclear"]:
        return "", f"shows no clear difference from {baseline}"
    return "", f"is as fast as {baseline}"


def _figures(sheet: Sheet, readings: list[Reading]) -> str:
    """Worded as the headline is: 2× slower, and never 0.5×."""
    ranked = sorted(readings, key=lambda reading: reading.against.speedup)
    worst, best = (
        f"{units.change(reading.against.speedup)} ({sheet.place(reading.case)})"
        for reading in (ranked[0], ranked[-1])
    )
    if len(readings) == 1:
        bounds = units.change_interval(ranked[0].speedup)
        return f"At {sheet.place(ranked[0].case)}, with an interval of {bounds}."
    said = Counter(reading.against.verdict for reading in readings)
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in said.most_common())
    mean, points = units.change(geometric_speedup(readings)), units.counted(len(readings), "point")
    return f"Geometric mean {mean} over {points} ({tally}). Best {best}, worst {worst}."


def _fits(sheet: Sheet, running: bool, omit_failures_of: str | None = None) -> Iterator[Statement]:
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
            if verdict == "fail" and impl == omit_failures_of:
                continue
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
