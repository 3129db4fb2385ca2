"""`randviz history`."""

import signal
from typing import Annotated

import typer
from typer import Argument, Option

from randviz.cli import options
from randviz.cli.output import read_style, say_written, show
from randviz.plan.selection import DEFAULT_TIMEOUT_S, Selection


def history(
    ops: Annotated[list[str], Argument(metavar="OP...", help="normal, ops.py:name or 'gamma(2)'.")],
    impl: Annotated[str, Option(help="A function under git: k.py:f, k.cpp:f or k.cu:f.")],
    revs: Annotated[list[str], Option(help="A range such as main~20..main, or a list.")],
    dtype: options.Dtypes = None,
    sizes: options.Sizes = None,
    device: options.Devices = None,
    threads: options.Threads = None,
    param: options.Params = None,
    layout: options.Layouts = None,
    fit: options.Fit = True,
    samples: options.Samples = None,
    cache: options.Cache = None,
    metric: options.Metric = None,
    budget: options.Budget = None,
    timeout: options.Timeout = DEFAULT_TIMEOUT_S,
    output: options.Output = None,
    overwrite: options.Overwrite = False,
    style: options.Format = "table",
) -> None:
    """Find the commit at which a function's speed, fit verdict or seeded output changed."""
    from randviz.results.files import claimed_name, writable
    from randviz.sweeping.history import follow

    selection = Selection(
        ops=ops,
        dtypes=dtype,
        sizes=sizes,
        device=device,
        threads=threads,
        params=options.typed_params(param, ops),
        layouts=layout,
        fit=fit,
        samples=samples,
        cache=cache,
        metric=metric,
        budget_s=budget,
        timeout_s=timeout,
    )
    shown_as = read_style(style)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with claimed_name(output, overwrite) as name:
        saved, report = writable(f"{name}.json", True), writable(f"{name}.html", overwrite)
        result = follow(selection, impl, revs, True, lambda so_far: so_far.save(saved, True))
    result.report(report, overwrite=True)
    show(result, shown_as)
    say_written(saved, report)
    if not result.complete:
        raise typer.Exit(128 + signal.SIGINT)
