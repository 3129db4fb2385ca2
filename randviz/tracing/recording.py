"""A sweep that leaves files: the run, its report and, if a tool is named, a capture."""

from pathlib import Path

from randviz.plan.plan import Job
from randviz.results.files import PathLike, claimed_name, writable
from randviz.results.run import Run
from randviz.sweeping.api import run_job
from randviz.sweeping.ranks import torchrun_rank
from randviz.tracing.capture import Capture


def record(
    job: Job, output: PathLike | None, tool: str | None, overwrite: bool, progress: bool
) -> tuple[Run, list[Path]]:
    """The timings come from a sweep that no tool slows down; the capture follows it."""
    if torchrun_rank():  # rank 0 writes the files
        return run_job(job, progress), []
    with claimed_name(output, overwrite) as name:
        return _record(job, name, tool, overwrite, progress)


def _record(
    job: Job, name: str, tool: str | None, overwrite: bool, progress: bool
) -> tuple[Run, list[Path]]:
    capture = Capture(job, job.plan.cases, name, tool, overwrite) if tool else None
    run_file, report_file = writable(f"{name}.json", True), writable(f"{name}.html", overwrite)
    run = run_job(job, progress, autosave=run_file)
    if not run.record.points:
        return run, []
    written = [run.save(run_file, overwrite=True), report_file]
    timed = [point for point in run.record.points if point.status == "ok" and not point.rank]
    try:
        if capture and timed and run.complete:
            run = Run(run.record.model_copy(update={"trace": capture.take(timed)}))
            run.save(run_file, overwrite=True)
            written.append(capture.path)
    finally:  # a failed capture does not cost the user the report
        run.report(report_file, overwrite=True)
    return run, written
