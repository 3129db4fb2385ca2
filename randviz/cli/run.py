"""`randviz run`, and `randviz trace`, which is the same with a tool."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from randviz.cli import options
from randviz.cli.options import Texts
from randviz.cli.output import (
    apply_gates,
    read_style,
    say,
    say_written,
    show,
    style_of_file,
    write_result,
)
from randviz.errors import InputError
from randviz.plan.selection import DEFAULT_TIMEOUT_S, Selection

if TYPE_CHECKING:
    from randviz.plan.plan import Job
    from randviz.results.run import Run


def run(
    ops: Annotated[
        Texts, Argument(metavar="[OP]...", help="normal, var, all, ops.py:name or 'gamma(2)'.")
    ] = None,
    study: Annotated[str | None, Option(help="A built-in study, in place of operations.")] = None,
    dtype: options.Dtypes = None,
    sizes: options.Sizes = None,
    device: options.Devices = None,
    threads: options.Threads = None,
    impl: Annotated[
        Texts,
        Option(
            "--impl",
            "--impls",
            help="[LABEL=]NAME, k.py:f, k.cu:f, k.cpp:f, module:f, git:REV:k.py:f or another "
            "Python. Default: torch and randviz.",
        ),
    ] = None,
    param: options.Params = None,
    layout: options.Layouts = None,
    baseline: Annotated[
        str | None, Option(help="The label to compare with. Default: first.")
    ] = None,
    fit: options.Fit = True,
    samples: options.Samples = None,
    cache: options.Cache = None,
    metric: options.Metric = None,
    budget: options.Budget = None,
    timeout: options.Timeout = DEFAULT_TIMEOUT_S,
    tool: Annotated[str | None, Option(help="Capture the cases with nsys or ncu as well.")] = None,
    output: options.Output = None,
    overwrite: options.Overwrite = False,
    style: options.Format = "table",
    fail_if_slower: options.FailIfSlower = None,
    fail_on_fit: options.FailOnFit = False,
    fail_on_unclear: options.FailOnUnclear = False,
    watch: Annotated[
        bool, Option("--watch", help="Run again at each save, and compare with the run before.")
    ] = False,
) -> None:
    """Time and check implementations. Writes NAME.json and NAME.html, and prints a table."""
    from randviz.plan.build import make_job

    selection = Selection(
        ops=ops,
        study=study,
        dtypes=dtype,
        sizes=sizes,
        device=device,
        threads=threads,
        params=options.typed_params(param, ops or []),
        layouts=layout,
        impls=impl,
        baseline=baseline,
        fit=fit,
        samples=samples,
        cache=cache,
        metric=metric,
        budget_s=budget,
        timeout_s=timeout,
    )
    job, shown_as = make_job(selection), read_style(style)
    allowance = options.read_allowance(fail_if_slower)
    on_speed = allowance is not None or fail_on_unclear
    if on_speed and len(job.sources) < 2:
        raise InputError("--fail-if-slower needs two implementations; or use randviz compare")
    if fail_on_fit and not fit:
        raise InputError("--fail-on-fit needs the fit checks; leave out --no-fit")

    from randviz.cli.watch import watch as keep_running
    from randviz.results.files import unused_stem, writable
    from randviz.results.run_folder import RUNS_FOLDER, RunFolder
    from randviz.sweeping.ranks import torchrun_rank
    from randviz.tracing.recording import record

    if watch and (on_speed or fail_on_fit or torchrun_rank() is not None):
        raise InputError("--watch goes on until Ctrl-C, so it cannot go with a gate or torchrun")
    written_as = style_of_file(output, shown_as)
    name = output[: -len(Path(output).suffix)] if output and written_as else output

    def run_once(job: "Job") -> "Run":
        """Under --watch each run gets a name of its own, by default among the dashboard's runs."""
        if watch and not name:
            RunFolder(Path(RUNS_FOLDER)).create()
        chosen = unused_stem(name or f"{RUNS_FOLDER}/") if watch else name
        table_file = f"{chosen}{Path(output or '').suffix}"
        if written_as and not torchrun_rank():
            writable(table_file, overwrite)
        result, written = record(job, chosen, tool, overwrite and not watch, progress=True)
        if written and written_as:
            written.append(write_result(result, table_file, written_as, overwrite))
        if written and not watch:
            show(result, shown_as)
        if written:
            say_written(*written)
        return result

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    result = keep_running(selection, job, run_once, shown_as) if watch else run_once(job)
    if torchrun_rank():
        return
    if not result.complete:
        for lost in result.record.lost_ranks:
            say(lost.sentence)
        say(f"Interrupted; {len(result.record.points)} points had finished.")
        raise typer.Exit(128 + signal.SIGINT)
    apply_gates(result, allowance, fail_on_fit, fail_on_unclear)
    if all(point.status != "ok" for point in result.record.points):
        raise InputError(f"no point could be timed: {result.record.points[0].cause}")
