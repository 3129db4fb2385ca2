"""`randviz compare`."""

from typing import Annotated

from typer import Argument

from randviz.cli import options
from randviz.cli.output import apply_gates, read_style, say_written, show


def compare(
    before: Annotated[str, Argument(help="The earlier run file.")],
    after: Annotated[str, Argument(help="The later run file.")],
    metric: options.Metric = None,
    output: options.Output = None,
    overwrite: options.Overwrite = False,
    style: options.Format = "table",
    fail_if_slower: options.FailIfSlower = None,
    fail_on_fit: options.FailOnFit = False,
) -> None:
    """Compare two saved runs. With -o, also writes NAME.html."""
    from randviz.results import comparison
    from randviz.results.files import stem

    shown_as, allowance = read_style(style), options.read_allowance(fail_if_slower)
    result = comparison.compare(before, after, metric)
    if output:
        say_written(result.report(f"{stem(output)}.html", overwrite))
    show(result, shown_as)
    apply_gates(result, allowance, fail_on_fit)
