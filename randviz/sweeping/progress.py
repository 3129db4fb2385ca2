"""A sweep's progress bar, in a terminal or a notebook."""

import html
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from randviz.sweeping.notebook import notebook_shell
from randviz.sweeping.session import Session

REDRAW_S = 0.1


@contextmanager
def progress_bar(session: Session, shown: bool) -> Iterator[Callable[[Session], None]]:
    """It redraws only between workloads: a background thread would compete with the timing."""
    bar = _in_notebook() if shown and notebook_shell() else _in_terminal(session, shown)
    with bar as draw:
        draw(session)
        drawn = 0.0

        def update(session: Session) -> None:
            nonlocal drawn
            if time.monotonic() - drawn > REDRAW_S or session.doing.startswith("checking"):
                draw(session)
                drawn = time.monotonic()

        yield update


@contextmanager
def _in_terminal(session: Session, shown: bool) -> Iterator[Callable[[Session], None]]:
    console = Console(stderr=True, force_jupyter=False)
    label = TextColumn("{task.description}", markup=False)
    with Progress(
        *(BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), label),
        console=console,
        auto_refresh=False,
        transient=True,
        disable=not shown or not console.is_terminal,
    ) as bar:
        task = bar.add_task(session.doing, total=session.total)
        yield lambda now: bar.update(task, completed=now.done, description=now.doing, refresh=True)


@contextmanager
def _in_notebook() -> Iterator[Callable[[Session], None]]:
    """Plain HTML, emptied at the end. A widget would be an error in the saved notebook."""
    from IPython.display import DisplayHandle

    output, empty = DisplayHandle(), {"text/plain": ""}

    def draw(now: Session) -> None:
        words = f"{now.done}/{now.total} {now.doing}"
        bar = f'<progress value="{now.done}" max="{now.total}"></progress> {html.escape(words)}'
        output.update({"text/plain": words, "text/html": bar}, raw=True)

    output.display(empty, raw=True)
    try:
        yield draw
    finally:
        output.update(empty, raw=True)
