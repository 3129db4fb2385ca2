"""`randviz profile`."""

import shlex
from typing import Annotated

import typer
from typer import Argument

from randviz.cli import options
from randviz.cli.output import read_style, say_written, show, style_of_file, write_result


def profile(
    script: Annotated[str, Argument(help="A Python file. What follows it is passed to it.")],
    arguments: Annotated[options.Texts, Argument(metavar="[ARGUMENTS]...")] = None,
    output: options.Output = None,
    overwrite: options.Overwrite = False,
    style: options.Format = "table",
) -> None:
    """Run a script, find its random and reducing calls, and say what rk.enable() would save."""
    from randviz.profiling.api import swept, unswept, watch_script
    from randviz.results.files import claimed_name, writable

    shown_as = read_style(style)
    written_as = style_of_file(output, shown_as)
    # The script's arguments may hold secrets, and a report is passed around.
    command = shlex.join(["randviz", "profile", script]) + " ..." * bool(arguments)
    with claimed_name(
        output.rpartition(".")[0] if output and written_as else output, overwrite
    ) as name:
        written = [writable(f"{name}.json", True), writable(f"{name}.html", overwrite)]
        written += [writable(output, overwrite)] if output and written_as else []
        seen, status = watch_script(script, arguments or [])
        unswept(seen, command).save(written[0], overwrite=True)
        result = swept(seen, command, progress=True)
        result.save(written[0], overwrite=True)
    result.report(written[1], overwrite=True)
    if output and written_as:
        write_result(result, output, written_as, overwrite)
    show(result, shown_as)
    say_written(*written)
    raise typer.Exit(status or 130 * (not result.complete))
