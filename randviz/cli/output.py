"""How commands name their files, print a result and apply gates."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TextIO, TypeAlias

import typer

from randviz.errors import InputError, one_of

if TYPE_CHECKING:
    from randviz.results.comparison import Comparison
    from randviz.results.history import History
    from randviz.results.run import Run
    from randviz.results.traces import Trace

    Shown: TypeAlias = Run | Comparison | History

Style: TypeAlias = Literal["table", "markdown", "md", "csv"]


_SUFFIXES: dict[str, Style] = {".csv": "csv", ".md": "markdown"}


def read_style(given: str) -> Style:
    style: Style = one_of("format", given, Style)
    return "markdown" if style == "md" else style


def style_of_file(output: str | None, printed: Style | None) -> Style | None:
    """`-o tab.csv` and `-o pr.md` ask for that very file. Any other name gives None."""
    wanted = _SUFFIXES.get(Path(output or "").suffix.lower())
    if wanted and printed not in (None, "table", wanted):
        raise InputError(f"-o {output} names a {wanted} file, and --format is {printed}; drop one")
    return wanted


def write_result(result: "Shown", output: str, style: Style | None, overwrite: bool) -> Path:
    """In the format that `style_of_file` gave, or else as the report."""
    from randviz.results.files import stem, write_text

    if style:
        return write_text(output, _text(result, style), overwrite)
    return result.report(f"{stem(output)}.html", overwrite)


def _text(result: "Shown", style: Style) -> str:
    return result.to_csv() if style == "csv" else result.to_markdown()


def show_table(result: "Shown | Trace") -> None:
    from rich.console import Console

    from randviz.results.history import History
    from randviz.views.history_page import summary
    from randviz.views.terminal import print_result

    console = Console()
    with console.capture() as captured:
        print_result(summary(result) if isinstance(result, History) else result, console)
    write(captured.get())


def write(text: str, stream: TextIO | None = None) -> None:
    """A reader that has had enough, as `head` does, changes neither the files nor the status."""
    stream = stream or sys.stdout
    try:
        stream.write(text)
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show(result: "Shown", style: Style) -> None:
    if style == "table":
        show_table(result)
    else:
        write(_text(result, style))


def say_written(*paths: Path) -> None:
    say(f"Wrote {', '.join(map(str, paths))}")


def say(line: str) -> None:
    write(f"{line}\n", sys.stderr)


def apply_gates(
    result: "Run | Comparison", allowance: float | None, on_fit: bool, on_unclear: bool
) -> None:
    from randviz.results.gates import failures

    reasons = failures(result, allowance, on_fit, on_unclear)
    for reason in reasons:
        say(f"Gate failed: {reason}")
    if reasons:
        raise typer.Exit(1)
