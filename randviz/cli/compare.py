"""`randviz compare`."""

from typing import Annotated

from typer import Argument

from randviz.cli import options
from randviz.cli.output import (
    apply_gates,
    read_style,
    say_written,
    show,
    style_of_file,
    write_result,
)


def compare(
    before: Annotated[str, Argument(help="The earlier run file.")],
    after: Annotated[str, Argument(help="The later run file.")],
    metric: options.Metric = None,
    output: options.Output = None,
    overwrite: options.Overwrite = False,
    style: options.Format = "table",
    fail_if_slower: options.FailIfSlower = None,
    fail_on_fit: options.FailOnFit = False,
    fail_on_unclear: options.FailOnUnclear = False,
) -> None:
    """Compare two saved runs. With -o, also writes NAME.html, NAME.csv or NAME.md."""
    from randviz.results import comparison

    shown_as, allowance = read_style(style), options.read_allowance(fail_if_slower)
    result = comparison.compare(before, after, metric)
    if output:
        say_written(write_result(result, output, style_of_file(output, shown_as), overwrite))
    show(result, shown_as)
    apply_gates(result, allowance, fail_on_fit, fail_on_unclear)
