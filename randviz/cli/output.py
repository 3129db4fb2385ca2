"""How commands name their files, print a result and apply gates."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TextIO, TypeAlias

import typer

from randviz.errors import one_of

if TYPE_CHECKING:
    from randviz.results.comparison import Comparison
    from randviz.results.run import Run
    from randviz.results.traces import Trace

Style: TypeAlias = Literal["table", "markdown", "md", "csv"]


def read_style(given: str) -> Style:
    style: Style = one_of("format", given, Style)
    return style


def show_table(result: "Run | Comparison | Trace") -> None:
    from rich.console import Console

    from randviz.views.terminal import print_result

    console = Console()
    with console.capture() as captured:
        print_result(result, console)
    write(captured.get())


def write(text: str, stream: TextIO | None = None) -> None:
    """A reader that has had enough, as `head` does, changes neither the files nor the status."""
    stream = stream or sys.stdout
    try:
        stream.write(text)
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show(result: "Run | Comparison", style: Style) -> None:
    if style == "table":
        show_table(result)
    else:
        write(result.to_csv() if style == "csv" else result.to_markdown())


def say_written(*paths: Path) -> None:
    say(f"Wrote {', '.join(map(str, paths))}")


def say(line: str) -> None:
    write(f"{line}\n", sys.stderr)


def apply_gates(result: "Run | Comparison", allowance: float | None, on_fit: bool) -> None:
    from randviz.results.gates import failed_fits, slowdowns

    reasons = [] if allowance is None else slowdowns(result, allowance)
    reasons += failed_fits(result) if on_fit else []
    for reason in dict.fromkeys(reasons):
        say(f"Gate failed: {reason}")
    if reasons:
        raise typer.Exit(1)
