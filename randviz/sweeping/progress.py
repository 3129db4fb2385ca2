"""A sweep's progress bar, in a terminal or a notebook."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from randviz.sweeping.session import Session

REDRAW_S = 0.1


@contextmanager
def progress_bar(session: Session, shown: bool) -> Iterator[Callable[[Session], None]]:
    """It redraws only between workloads: a background thread would compete with the timing."""
    console = Console(stderr=True)
    label = TextColumn("{task.description}", markup=False)
    with Progress(
        *(BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), label),
        console=console,
        auto_refresh=False,
        transient=True,
        disable=not shown or not (console.is_terminal or console.is_jupyter),
    ) as bar:
        task = bar.add_task(session.doing, total=session.total)
        drawn = 0.0

        def update(session: Session) -> None:
            nonlocal drawn
            if time.monotonic() - drawn > REDRAW_S or session.doing.startswith("checking"):
                bar.update(task, completed=session.done, description=session.doing, refresh=True)
                drawn = time.monotonic()

        yield update
