"""What qualifies the conclusion: failed points, flags, what was left out and what changed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, cast

from randviz.correctness.fit import IGNORES_IT, VERDICTS, Verdict
from randviz.plan.plan import HAS_NO_DTYPE, Plan
from randviz.privacy import without_home
from randviz.results.comparison import Comparison
from randviz.results.frames import POINT_KEYS, point_key
from randviz.results.record import Outcome
from randviz.sources.libraries.registry import LIBRARIES
from randviz.views import units
from randviz.views.blocks import Statement, Tone
from randviz.views.sheet import Reading, Sheet

MOST_CAUSES = 5
WIDE = 0.25  # an interval wider than plus or minus this, at over this share of the points, is noise

# Each flag's mark in a table, and its meaning.
FLAGS = {
    "host-bound": ("*", "launching a call costs the CPU more than running it costs the GPU"),
    "throttled": ("†", "the device lowered its clocks during the measurement"),
    "synchronises": ("‡", "the function waits for the GPU, so its time includes the host's"),
    "oversubscribed": ("§", "there are more threads than cores"),
    "contended": (
        "¶",
        "threads waited for cores that other work had taken, so these times get no verdict; "
        "use fewer threads or a quieter machine",
    ),
    "impossible": ("!", "the memory cannot move its operands in that time, so it gets no verdict"),
    "mismatched": ("≠", "its result is of another size than the baseline's, so it gets no verdict"),
}


def flags_of(reading: Reading) -> list[str]:
    return [flag for flag in reading.timing.flags.split(", ") if flag]


def cause_of(outcome: Outcome) -> str:
    status = "" if outcome.status == "error" and outcome.cause else outcome.status
    return without_home(": ".join(filter(None, [status, outcome.cause])))


def caveats(sheet: Sheet) -> list[Statement]:
    """The gravest first, after the fact that a run is unfinished."""
    found = [
        *_failures(sheet),
        *(_changes(sheet.comparison) if sheet.comparison else _streams(sheet)),
        *_slow_ranks(sheet),
        *_notes(sheet),
        *_host_costs(sheet),
        *_noise(sheet),
        *_flags(sheet),
        *_skipped(sheet),
    ]
    return [
        *_unfinished(sheet),
        *sorted(found, key=lambda s: ("bad", "warn", "good", "quiet").index(s.tone)),
    ]


def _unfinished(sheet: Sheet) -> Iterator[Statement]:
    if not sheet.run.complete:
        planned = len(sheet.plan.cases) * max(1, len(sheet.record.machines))
        detail = f"It holds {len(sheet.readings):,} of {units.counted(planned, 'planned point')}"
        checks = f" and {units.counted(len(sheet.record.checks), 'fit check')}" * sheet.plan.fit
        yield Statement("warn", "The run is unfinished", f"{detail}{checks}.")
    for lost in sheet.record.lost_ranks:
        yield Statement("bad", f"Rank {lost.rank} is missing", lost.sentence)


def _notes(sheet: Sheet) -> Iterator[Statement]:
    """A parameter that is ignored bears on the conclusion. Other notes stay with their checks."""
    found = (
        f"{check.case.impl}, {sheet.place(check.case, sized=False)}: {note.rstrip('.')}"
        for check in sheet.record.checks
        for note in check.fit.notes
        if IGNORES_IT in note
    )
    if detail := units.some_of(found):
        yield Statement("warn", "A parameter is ignored", f"{detail}.")


def _failures(sheet: Sheet) -> Iterator[Statement]:
    failed = defaultdict(list)
    for point in sheet.record.points:
        if point.status != "ok":
            failed[point.case.impl, cause_of(point)].append(point.case)
    for (impl, cause), cases in list(failed.items())[:MOST_CAUSES]:
        headline = f"{impl} failed at {units.counted(len(cases), 'point')}"
        first = "first " * (len(cases) > 1)
        yield Statement("bad", headline, f"{cause} ({first}at {sheet.place(cases[0])})")
    if rest := sum(map(len, list(failed.values())[MOST_CAUSES:])):
        headline = f"{units.counted(rest, 'more point')} failed"
        yield Statement("bad", headline, "Each table gives its causes.")


def _changes(comparison: Comparison) -> Iterator[Statement]:
    def name(row: object) -> str:
        keys = ("impl", "op", "variant", "dtype", "device")
        return " ".join(filter(None, (getattr(row, key) for key in keys)))

    changed: list[Any] = [row for row in comparison.fits.itertuples() if row.changed]
    if changed:
        tones = {_tone_of_change(row.before, row.after) for row in changed}
        yield Statement(
            "good" if tones == {"good"} else "bad" if "bad" in tones else "warn",
            f"{units.counted(len(changed), 'fit verdict')} "
            + ("improved" if tones == {"good"} else "changed"),
            units.some_of((f"{name(r)}: {r.before!s} to {r.after!s}" for r in changed), 6) + ".",
        )
    streams = list(comparison.streams.itertuples())
    old, new = comparison.renamed or ("", "")
    if old and _function_of(comparison.before.plan, old) != _function_of(
        comparison.after.plan, new
    ):
        # Two unrelated functions are not expected to agree, so neither has "changed".
        if other := [name(row) for row in streams if row.impl == new and row.stream == "changed"]:
            headline = f"With a fixed seed, {new} gives other numbers than {old}"
            yield Statement("quiet", headline, f"That holds for {units.some_of(other, 6)}.")
        streams = [row for row in streams if row.impl != new or row.stream != "changed"]
    if moved := [name(row) for row in streams if row.stream == "changed"]:
        detail = f"Tests that rely on a seed may break: {units.some_of(moved, 6)}."
        yield Statement("warn", "The stream for a fixed seed has changed", detail)
    elif same := [name(row) for row in streams if row.stream == "same"]:
        detail = f"That holds for {units.some_of(same, 6)}."
        yield Statement("quiet", "The stream for a fixed seed is unchanged", detail)
    if unseeded := [name(row) for row in streams if row.stream == "unseeded"]:
        yield Statement("quiet", "A seed does not fix the stream", units.some_of(unseeded) + ".")
    if lost := comparison.lost:
        headline = f"{units.counted(len(lost), 'point')} timed before, and not after"
        yield Statement("bad", headline, without_home(units.some_of(lost)) + ".")
    if added := comparison.added:
        headline = f"{units.counted(len(added), 'point')} not compared"
        yield Statement("warn", headline, f"The earlier run did not time {units.some_of(added)}.")
    if unchecked := comparison.lost_checks:
        headline = f"{units.counted(len(unchecked), 'fit check')} made before, and not after"
        yield Statement("bad", headline, units.some_of(unchecked) + ".")
    if labels := comparison.renamed:
        yield Statement("quiet", "The labels differ", f"{labels[1]} is compared with {labels[0]}.")
    if differences := comparison.differences:
        yield Statement("warn", "The set-up differs", units.some_of(differences, 12) + ".")


def _tone_of_change(before: Verdict, after: Verdict) -> Tone:
    if VERDICTS.index(after) > VERDICTS.index(before):
        return "bad"
    return "good" if after in ("pass", "coarse") else "warn"


def _function_of(plan: Plan, label: str) -> str:
    """What an implementation calls, whatever its file or its interpreter."""
    return plan.implementations.get(label, "").partition(" in ")[0].partition(",")[0]


def _streams(sheet: Sheet) -> Iterator[Statement]:
    """Two libraries are not expected to agree; two builds, or a rewritten kernel, may be."""
    libraries = {library.summary for library in LIBRARIES.values()}
    described = sheet.plan.implementations
    streams = defaultdict(list)
    for row in sheet.run.streams.itertuples():
        pair = {described.get(str(row.impl)), described.get(sheet.baseline)}
        if isinstance(row.against_baseline, str) and not pair <= libraries:
            streams[row.impl, row.against_baseline].append(f"{row.op!s} {row.dtype!s}")
    for (impl, stream), places in streams.items():
        where = f"for {units.some_of(places, separator=', ')}"
        same = "the same numbers as" if stream == "same" else "other numbers than"
        if stream != "unseeded":
            # Only two builds of one call, or two versions of one function, share a stream.
            names = {_function_of(sheet.plan, str(label)) for label in (impl, sheet.baseline)}
            tone: Tone = "warn" if stream == "changed" and len(names) == 1 else "quiet"
            yield Statement(
                tone, f"With a fixed seed, {impl!s} gives {same} {sheet.baseline}", f"{where}."
            )


def _slow_ranks(sheet: Sheet) -> Iterator[Statement]:
    if len(sheet.record.machines) > 1 and sheet.readings:
        for row in sheet.run.ranks.to_dict("records"):
            if row["slow"]:
                yield Statement(
                    "bad",
                    f"Rank {row['rank']} is slow",
                    f"It takes {units.times(row['relative_time'])} the time of the median rank "
                    f"({', '.join(filter(None, [row['node'], row['hardware']]))}).",
                )


def _host_costs(sheet: Sheet) -> Iterator[Statement]:
    """A gain in device time can hide a loss in what each call costs the CPU."""
    compared = (r for r in sheet.readings if r.against and r.case.on_gpu)
    fine = {point_key(r.point): r.case for r in compared if r.against.verdict != "slower"}
    if sheet.metric == "wall" or not fine:
        return
    both = sheet.comparison
    wall = (
        Comparison(both.before, both.after, "wall").speedups
        if both
        else sheet.run.speedups(metric="wall")
    )
    slower = defaultdict(list)
    for key, row in zip(wall[POINT_KEYS].itertuples(index=False), wall.itertuples(), strict=True):
        if row.verdict == "slower" and row.host_bound and key in fine:
            slower[fine[key].impl].append(cast(float, row.speedup))
    for impl, speedups in slower.items():
        points = units.counted(len(speedups), "point")
        yield Statement(
            "warn",
            f"By wall time, {impl} is slower than {sheet.baseline} at {points}",
            f"There the host's cost decides, and a call is up to {units.change(min(speedups))}.",
        )


def _noise(sheet: Sheet) -> Iterator[Statement]:
    times = [reading.time for group in sheet.groups for reading in group.timed]
    if (wide := sum(not time.within(WIDE) for time in times)) > WIDE * len(times):
        detail = f"{wide:,} of {units.counted(len(times), 'interval')} exceed ±{WIDE:.0%}"
        yield Statement("warn", "The timings are noisy", f"{detail}. Is the machine busy?")


def _flags(sheet: Sheet) -> Iterator[Statement]:
    counts = Counter(flag for reading in sheet.readings for flag in flags_of(reading))
    del counts["impossible"], counts["mismatched"]  # the conclusion has those
    for flag, count in counts.items():
        meaning = FLAGS.get(flag, ("", ""))[1]
        yield Statement(
            "warn" if flag in ("throttled", "oversubscribed", "contended") else "quiet",
            f"{units.counted(count, 'point')} flagged {flag}",
            meaning and f"{meaning[0].upper()}{meaning[1:]}.",
        )


def _skipped(sheet: Sheet) -> Iterator[Statement]:
    gaps = [reason for reason in sheet.plan.skipped if HAS_NO_DTYPE in reason]
    reasons = [reason for reason in sheet.plan.skipped if reason not in gaps]
    reasons += gaps if len(gaps) <= 3 else ["the dtypes that an operation does not have"]
    if reasons:
        yield Statement("quiet", "Skipped", units.some_of(reasons, 8) + ".")
