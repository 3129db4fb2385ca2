"""`randviz run`, and `randviz trace`, which is the same with a tool."""

import signal
from typing import Annotated

import typer
from typer import Argument, Option

from randviz.cli import options
from randviz.cli.output import apply_gates, read_style, say, say_written, show
from randviz.errors import InputError
from randviz.plan.selection import DEFAULT_TIMEOUT_S, Selection

Texts = list[str] | None


def run(
    ops: Annotated[
        Texts, Argument(metavar="[OP]...", help="normal, var, all, ops.py:name or 'gamma(2)'.")
    ] = None,
    study: Annotated[str | None, Option(help="A built-in study, in place of operations.")] = None,
    dtype: Annotated[
        Texts, Option("--dtype", "--dtypes", help="float32, bf16, ... or all.")
    ] = None,
    sizes: Annotated[
        Texts, Option("--sizes", "--size", help="2**10..2**24, 1e6, 1M, 200x300x400 or a list.")
    ] = None,
    device: Annotated[Texts, Option(help="cpu or cuda. Default: cuda if there is a GPU.")] = None,
    threads: Annotated[Texts, Option(help="CPU thread counts, as in 1,8. Default: all.")] = None,
    impl: Annotated[
        Texts,
        Option(
            "--impl",
            "--impls",
            help="[LABEL=]NAME, file.py:function or another Python. Default: torch and randviz.",
        ),
    ] = None,
    param: Annotated[
        Texts, Option("--param", "--params", help="std=2, std=1,2, mean=tensor or dim=0.")
    ] = None,
    layout: Annotated[Texts, Option(help="contiguous, strided, transposed, misaligned.")] = None,
    baseline: Annotated[
        str | None, Option(help="The label to compare with. Default: first.")
    ] = None,
    fit: Annotated[bool, Option(help="Check each implementation's output.")] = True,
    samples: Annotated[str | None, Option(help="Samples for each fit check.")] = None,
    cache: Annotated[str | None, Option(help="cold or warm. Default: cold.")] = None,
    metric: options.Metric = None,
    budget: Annotated[float | None, Option(help="Seconds of sampling for each point.")] = None,
    timeout: Annotated[
        float, Option(help="Seconds until a case counts as hung.")
    ] = DEFAULT_TIMEOUT_S,
    tool: Annotated[str | None, Option(help="Capture the cases with nsys or ncu as well.")] = None,
    output: options.Output = None,
    overwrite: options.Overwrite = False,
    style: options.Format = "table",
    fail_if_slower: options.FailIfSlower = None,
    fail_on_fit: options.FailOnFit = False,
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
    if allowance is not None and len(job.sources) < 2:
        raise InputError("--fail-if-slower needs two implementations; or use randviz compare")
    if fail_on_fit and not fit:
        raise InputError("--fail-on-fit needs the fit checks; leave out --no-fit")

    from randviz.sweeping.ranks import torchrun_rank
    from randviz.tracing.recording import record

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    result, written = record(job, output, tool, overwrite, progress=True)
    if torchrun_rank():
        return
    if written:
        show(result, shown_as)
        say_written(*written)
    if not result.complete:
        for lost in result.record.lost_ranks:
            say(lost.sentence)
        say(f"Interrupted; {len(result.record.points)} points had finished.")
        raise typer.Exit(128 + signal.SIGINT)
    apply_gates(result, allowance, fail_on_fit)
    if all(point.status != "ok" for point in result.record.points):
        raise InputError(f"no point could be timed: {result.record.points[0].cause}")
