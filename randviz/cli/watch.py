"""`randviz run --watch`: runs again at each save, and compares with the run before."""

from collections.abc import Callable

from randviz.cli.output import Style, say, show
from randviz.errors import InputError
from randviz.plan.build import make_job
from randviz.plan.plan import Job
from randviz.plan.selection import Selection
from randviz.results.comparison import Comparison, compare
from randviz.results.run import Run
from randviz.sweeping.watching import WatchedFiles, code_of
from randviz.views import units


def watch(selection: Selection, job: Job, run_once: Callable[[Job], Run], style: Style) -> Run:
    """Goes on until Ctrl-C. Returns the run that it interrupted, or raises it if there was none."""
    files = WatchedFiles(code_of(job))
    if not files.paths:
        raise InputError("--watch has no file to watch; give one, as in --impl file.py:function")
    before: Run | None = None
    while True:
        try:
            job = make_job(selection)
            files.follow(code_of(job))
            run = run_once(job)
        except InputError as error:
            say(f"randviz: {error}")
        else:
            if not run.complete:
                return run
            _show_against(run, before, style)
            if not before or _failures(run) <= _failures(before):
                before = run
        files.follow(code_of(job))
        names = units.some_of((path.name for path in files.paths), separator=", ")
        say(f"Watching {names}. Press Ctrl-C to stop.")
        files.wait()


def _failures(run: Run) -> int:
    """A run that an edit has broken is no baseline for the next."""
    return sum(point.status != "ok" for point in run.record.points)


def _show_against(run: Run, before: Run | None, style: Style) -> None:
    result: Run | Comparison = run
    try:
        result = compare(before, run) if before else run
    except InputError as error:
        say(f"No comparison with the run before: {error}")
    show(result, style)
