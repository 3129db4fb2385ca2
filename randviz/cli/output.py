"""How commands name their files, print a result and apply gates."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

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

    print_result(result, Console())


def show(result: "Run | Comparison", style: Style) -> None:
    if style == "table":
        show_table(result)
    else:
        sys.stdout.write(result.to_csv() if style == "csv" else result.to_markdown())


def say_written(*paths: Path) -> None:
    print(f"Wrote {', '.join(map(str, paths))}", file=sys.stderr)


def apply_gates(result: "Run | Comparison", allowance: float | None, on_fit: bool) -> None:
    from randviz.results.gates import failed_fits, slowdowns

    reasons = [] if allowance is None else slowdowns(result, allowance)
    reasons += failed_fits(result) if on_fit else []
    for reason in dict.fromkeys(reasons):
        print(f"Gate failed: {reason}", file=sys.stderr)
    if reasons:
        raise typer.Exit(1)
