"""`randviz report`."""

from typing import Annotated

from typer import Argument, Option

from randviz.cli import options
from randviz.cli.output import read_style, say_written, show


def report(
    run_file: Annotated[str, Argument(help="A saved run.")],
    output: options.Output = None,
    overwrite: options.Overwrite = False,
    style: Annotated[
        str | None, Option("--format", help="Print a table, markdown or csv instead.")
    ] = None,
) -> None:
    """Write a saved run's HTML report, or print its tables."""
    from randviz.results.files import stem
    from randviz.results.run import load

    shown_as, run = style and read_style(style), load(run_file)
    if output or not shown_as:
        say_written(run.report(f"{stem(output or run_file)}.html", overwrite))
    if shown_as:
        show(run, shown_as)
