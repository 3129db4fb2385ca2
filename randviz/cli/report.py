"""`randviz report`."""

from typing import Annotated

from typer import Argument, Option

from randviz.cli import options
from randviz.cli.output import (
    read_style,
    say_written,
    show,
    show_table,
    style_of_file,
    write_result,
)
from randviz.errors import InputError


def report(
    run_file: Annotated[str, Argument(help="A saved run or history, a .nsys-rep or a .sqlite.")],
    output: options.Output = None,
    overwrite: options.Overwrite = False,
    style: Annotated[
        str | None, Option("--format", help="Print a table, markdown or csv instead.")
    ] = None,
) -> None:
    """Write a saved run's HTML report, or print its tables. -o NAME.csv or NAME.md writes that."""
    if run_file.lower().endswith((".nsys-rep", ".sqlite", ".ncu-rep")):
        from randviz.tracing.api import open_trace

        if output or style:
            raise InputError("a trace is shown as a table; -o and --format need a run file")
        show_table(open_trace(run_file))
        return

    from randviz.results.files import IsHistoryError
    from randviz.results.history import History, load_history
    from randviz.results.run import Run, load

    shown_as = read_style(style) if style else None
    written_as = style_of_file(output, shown_as)
    run: Run | History
    try:
        run = load(run_file)
    except IsHistoryError:
        run = load_history(run_file)
    if output or not shown_as:
        say_written(write_result(run, output or run_file, written_as, overwrite))
    if shown_as and shown_as != written_as:
        show(run, shown_as)
