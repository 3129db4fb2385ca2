"""`randviz.trace` and `randviz.open_trace`."""

from pathlib import Path
from typing import Any

from randviz.errors import InputError
from randviz.plan.build import make_job
from randviz.plan.plan import Job
from randviz.plan.selection import Selection
from randviz.results.files import PathLike, stem
from randviz.results.record import Point
from randviz.results.run import Run
from randviz.results.traces import Trace
from randviz.sweeping.api import warn_if_unfinished
from randviz.tracing.capture import Capture
from randviz.tracing.recording import record
from randviz.tracing.timeline import read_timeline


def trace(
    ops: Any = None,
    *,
    output: PathLike | None = None,
    tool: str = "nsys",
    overwrite: bool = False,
    progress: bool = True,
    **selection: Any,
) -> Run:
    """Sweeps, then runs the same cases under Nsight; `run.trace` holds what it saw.

    It takes the arguments of `sweep` but `gather`, and writes OUTPUT.json, OUTPUT.html and
    OUTPUT.nsys-rep (OUTPUT.ncu-rep for `tool="ncu"`).
    """
    run, _ = record(make_job(Selection(ops, **selection)), output, tool, overwrite, progress)
    warn_if_unfinished(run)
    return run


def trace_point(job: Job, point: Point, path: PathLike, tool: str = "nsys") -> Trace:
    """Captures one point of a job, with no sweep."""
    return Capture(job, [point.case], stem(path), tool, overwrite=False).take([point])


def open_trace(path: PathLike) -> Trace:
    """Reads a .nsys-rep, or its SQLite export. Only the first needs nsys."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"there is no file {path}")
    if file.suffix.lower() == ".ncu-rep":
        raise InputError(
            f"{file.name} opens in Nsight Compute; its counters are in {file.stem}.json"
        )
    return Trace(tool="nsys", file=file.name, cases=tuple(read_timeline(file)))
