"""What a history shows, in words and in a table."""

from collections.abc import Iterator
from statistics import geometric_mean

from randviz.results.changes import Change, Timed
from randviz.results.history import History
from randviz.views import units
from randviz.views.blocks import TONES, Cell, Column, Statement, Table, Tone, tidy_table
from randviz.views.sheet import DOUBTS, Sheet

_WORST_FIRST = ("fail", "unchecked", "inconclusive", "coarse", "pass")
_LONGEST_CAUSE = 2000  # characters


def conclusion(history: History) -> list[Statement]:
    """The first change of each kind. What went wrong comes first."""
    if not history.trend.working:
        return [Statement("warn", "No revision was timed"), *caveats(history)[:1]]
    statements = [_fit(history), _speed(history), *_output(history)]
    return sorted(statements, key=lambda statement: (statement.tone != "bad", not statement.tone))


def caveats(history: History) -> list[Statement]:
    trend, found = history.trend, []
    if not history.complete:
        done = f"{len(trend.working) + len(trend.broken)} of {len(history.record.commits)}"
        found.append(
            Statement("warn", "The history is unfinished", f"It reached {done} revisions.")
        )
    by_cause: dict[str, list[str]] = {}
    for label in (label for label in history.record.commits if label in trend.broken):
        by_cause.setdefault(trend.broken[label][:_LONGEST_CAUSE], []).append(label)
    for cause, labels in by_cause.items():
        headline = f"{units.some_of(labels, 5, ', ')} did not build or run"
        found.append(Statement("warn", headline, cause))
    return found


def named(history: History, label: str) -> str:
    return f"{label} “{history.record.commits[label].subject}”"


def _first(history: History, kind: str) -> tuple[list[Change], str]:
    """The changes of this kind at the first revision that has any, and a word on the others."""
    changes = [change for change in history.found if change.kind == kind]
    firsts = [change for change in changes if change.label == changes[0].label]
    if not firsts:
        return [], ""
    labels = list(history.record.commits)
    skipped = labels[labels.index(firsts[0].since) + 1 : labels.index(firsts[0].label)]
    words = ""
    if skipped and not firsts[0].gradual:
        words += f" The cause may lie in {units.some_of(skipped, 3, ', ')}, which gave no result."
    if later := [change.label for change in changes[len(firsts) :]]:
        words += f" It changed again at {units.some_of(later, 5, ', ')}."
    return firsts, words


def _places(history: History, changes: list[Change], sized: bool) -> str:
    sheet = Sheet(history.runs[0])
    return units.some_of(f"{sheet.place(c.case, sized)}: {c.words}" for c in changes) + "."


def _speed(history: History) -> Statement:
    changes, rest = _first(history, "speed")
    if changes:
        first, mean = changes[0], geometric_mean(change.speedup for change in changes)
        how = "had changed gradually by" if all(c.gradual for c in changes) else "first changed at"
        headline = f"The speed {how} {named(history, first.label)}: {units.change(mean)}"
        doubt = DOUBTS.get(_verdict(history, first.label))
        tone: Tone = "bad" if mean < 1 else "warn" if doubt else "good"
        headline += f", with {doubt} output" * bool(doubt)
        detail = _places(history, changes, True)
        return Statement(tone, headline, detail[0].upper() + detail[1:] + rest)
    every = (one for timed in history.trend.workloads.values() for one in timed.values())
    steps = [one.step.verdict for one in every if one.step.verdict]
    if not steps:
        return Statement("warn", "No two revisions could be compared")
    if unclear := steps.count("unclear"):
        detail = f"{unclear} of {len(steps)} steps are unclear; a larger budget narrows them."
        tone = "warn" if 2 * unclear > len(steps) else ""
        return Statement(tone, "No clear change of speed", detail)
    return Statement("", "The speed did not change", "Each revision is as fast as the one before.")


def _fit(history: History) -> Statement:
    changes, rest = _first(history, "fit")
    if changes:
        verdict = min((change.verdict for change in changes), key=_WORST_FIRST.index)
        headline = f"The fit verdict first changed at {named(history, changes[0].label)}"
        return Statement(TONES[verdict], headline, _places(history, changes, False) + rest)
    verdicts = {_verdict(history, label) for label in history.trend.working}
    if verdicts == {""}:
        return Statement(
            "warn", "The output was not checked", "Nothing here says that it is right."
        )
    verdict = min(verdicts - {""}, key=_WORST_FIRST.index)
    checks = (check for by_label in history.trend.checks.values() for check in by_label.values())
    fit = next(
        c.fit for c in checks if c.fit.verdict == verdict and c.case.impl in history.trend.working
    )
    if len(verdicts) > 1:
        return Statement(TONES[verdict], "Some revisions were not checked", fit.summary)
    headline = f"The fit verdict is {verdict} at every revision that ran"
    return Statement(TONES[verdict], headline, fit.summary * (verdict != "pass"))


def _output(history: History) -> Iterator[Statement]:
    changes, rest = _first(history, "output")
    streams = (one for by_label in history.trend.streams.values() for one in by_label.values())
    digests = {stream.digest for stream in streams if stream.status == "ok"}
    if changes:
        headline = f"The seeded output first changed at {named(history, changes[0].label)}"
        yield Statement("warn", headline, _places(history, changes, False) + rest)
    elif None in digests:
        yield Statement("", "torch.manual_seed does not fix the output, so it cannot be followed")
    elif digests:
        yield Statement("", "The seeded output did not change")


def _verdict(history: History, label: str) -> str:
    """The worst among a revision's checks; empty if it has none."""
    found = [
        checks[label].fit.verdict for checks in history.trend.checks.values() if label in checks
    ]
    return min(found, key=_WORST_FIRST.index, default="")


def revisions_table(history: History) -> Table:
    trend, rows = history.trend, []
    for label, commit in history.record.commits.items():
        row = [Cell(label), Cell(commit.date[:10]), Cell(commit.subject)]
        timed = [by_label[label] for by_label in trend.workloads.values() if label in by_label]
        if label not in trend.working:
            missing = Cell("did not run", "bad") if timed else Cell("not reached", "quiet")
            rows.append([*row, Cell(""), Cell(""), missing, Cell("")])
            continue
        changes = [change for change in history.found if change.label == label]
        speeds = [change.speedup for change in changes if change.kind == "speed"]
        mean = geometric_mean(speeds or [1])
        verdict = _verdict(history, label)
        row += [
            _mean(timed),
            Cell(units.change(mean) * bool(speeds), "bad" if mean < 1 else "good"),
        ]
        row.append(Cell(verdict, TONES.get(verdict, "")))
        rows.append([*row, Cell("changed" * any(c.kind == "output" for c in changes), "warn")])
    columns = [Column("Commit", False), Column("Date", False, minor=True), Column("Subject", False)]
    columns += [Column("Speedup"), *(Column(n, False) for n in ("Step", "Fit", "Seeded output"))]
    notes = [
        "Speedup is over the first revision that ran, as a geometric mean. A step is over the "
        "revision before, at the sizes where it is clear."
    ]
    return tidy_table("Revisions", columns, rows, notes=notes)


def _mean(timed: list[Timed]) -> Cell:
    speedups = [one.overall.speedup.value for one in timed if one.overall.speedup.low > 0]
    return Cell(units.times(geometric_mean(speedups)) if speedups else "no verdict")
