"""`randviz.history`."""

import shlex
import warnings
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from randviz.errors import InputError, unknown
from randviz.lists import listed
from randviz.plan.build import make_job
from randviz.plan.selection import Selection
from randviz.privacy import without_home
from randviz.results.changes import Trend, worth_timing_again
from randviz.results.history import History, HistoryRecord
from randviz.results.record import Record
from randviz.sources.git import Commit, commit_of, commits, place_of
from randviz.sources.revision import at_commit, split_file
from randviz.sweeping.api import run_job
from randviz.sweeping.rounds import budget_s

MOST_REVISIONS = 1000
AT_ONCE = 10  # revisions whose rounds interleave; each may hold a process and its buffers
_SECOND_BUDGET = 4  # times the first, for a step that is timed again
_OPTIONS = [
    f.name for f in fields(Selection) if f.name not in ("ops", "impls", "baseline", "study")
]


def history(op: Any, impl: str, revs: Any, *, progress: bool = True, **options: Any) -> History:
    """Times and checks one function at many commits. Ctrl-C returns what has finished.

    Args:
        op: The operation, as in `randviz.sweep`.
        impl: A function in a file under git: "k.py:f", "k.cpp:f" or "k.cu:f".
        revs: A range such as "main~20..main", both ends included, or a list of revisions.
        progress: Whether to show a progress bar.
        options: Those of `randviz.sweep`, such as `sizes`, `dtypes`, `params` and `device`.
    """
    if strange := [name for name in options if name not in _OPTIONS]:
        raise unknown("option", strange[0], _OPTIONS)
    result = follow(Selection(ops=op, **options), impl, revs, progress)
    if not result.complete:
        warnings.warn("It was interrupted. This History holds what had finished.", stacklevel=2)
    return result


def follow(
    selection: Selection,
    impl: str,
    revs: Any,
    progress: bool,
    save: Callable[[History], object] = lambda so_far: None,
) -> History:
    if not isinstance(impl, str):
        raise InputError("history reads the function from git; name it as 'k.py:f'")
    path, name = split_file(impl.strip())
    root, file = place_of(path)
    by_label = _labelled(read_revisions(root, revs))
    runs, command = list[Record](), ""
    batches = _batches(list(by_label), runs)
    batch: list[str] | None = next(batches)
    while batch:
        sources = {k: at_commit(k, root, file, name, by_label[k]) for k in batch}
        chosen = replace(selection, impls=sources, baseline=batch[0])
        if Trend(runs).working.issuperset(batch):  # timed again, and checked already
            first_s = budget_s(runs[0].plan, runs[0].plan.cases[0])
            chosen = replace(chosen, fit=False, budget_s=_SECOND_BUDGET * first_s)
        job = make_job(chosen)
        command = command or _command(f"{path}:{name}", revs, job.plan.command)
        run = run_job(replace(job, survives_broken=True), progress, gather=False)
        del job, sources  # and with them the revisions' files
        runs.append(run.record)
        batch = next(batches, None) if run.complete else None
        state = "complete" if run.complete and not batch else "unfinished"
        described = {"function": f"{name} in {file}", "command": command, "commits": by_label}
        result = History(HistoryRecord.model_validate({**described, "state": state, "runs": runs}))
        save(result)
    if result.complete and not result.trend.working:
        raise InputError(f"no revision could be run: {[*result.trend.broken.values()][-1]}")
    return result


def _batches(labels: list[str], runs: list[Record]) -> Iterator[list[str]]:
    """The revisions of each run, chosen from what `runs` holds by then."""
    waiting, ran = labels, list[str]()
    while waiting:
        carried = list(dict.fromkeys(ran[:1] + ran[-1:]))
        yield carried + waiting[: AT_ONCE - len(carried)]
        waiting, working = waiting[AT_ONCE - len(carried) :], Trend(runs).working
        ran = [label for label in labels if label in working]
    retimed: list[str] = []
    while True:
        found = worth_timing_again(Trend(runs), labels)
        doubted = [label for label in found if label not in retimed][: (AT_ONCE - 1) // 2]
        if not doubted:
            return
        retimed += doubted
        needed = {ran[0], *doubted, *(ran[ran.index(label) - 1] for label in doubted)}
        yield [label for label in ran if label in needed]


def read_revisions(root: Path, given: Any) -> list[Commit]:
    """A range follows first parents, and starts at the commit that its first one was made on."""
    found: list[Commit] = []
    for word in map(str, listed(given)):
        if "..." in word:
            raise InputError(f"revs {word!r} has three dots; write a range as OLD..NEW")
        if ".." not in word:
            found.append(commit_of(root, word))
            continue
        old, new = (commit_of(root, end or "HEAD") for end in word.split("..", 1))
        most = f"--max-count={MOST_REVISIONS + 1}"
        if not (between := commits(root, "--first-parent", most, f"{old.id}..{new.id}")):
            raise InputError(f"revs {word!r} holds no commit; write the older end first")
        found += commits(root, "--first-parent", "-2", between[-1].id)[1:] + between[::-1]
    found = list(dict.fromkeys(found))
    if not 2 <= len(found) <= MOST_REVISIONS:
        raise InputError(
            f"a history takes 2 to {MOST_REVISIONS:,} revisions; give a range such as main~20..main"
        )
    return found


def _labelled(revisions: list[Commit]) -> dict[str, Commit]:
    """By as much of their ids as tells them apart."""
    lengths = (n for n in range(7, 65) if len({c.id[:n] for c in revisions}) == len(revisions))
    length = next(lengths)
    return {commit.id[:length]: commit for commit in revisions}


def _command(impl: str, revs: Any, run_command: str) -> str:
    """From the command for one of its runs."""
    words = iter(shlex.split(run_command)[2:])
    kept = [word for word in words if word not in ("--impl", "--baseline") or not next(words)]
    own = ["--impl", without_home(impl), "--revs", ",".join(map(str, listed(revs)))]
    return shlex.join(["randviz", "history", *kept, *own])
