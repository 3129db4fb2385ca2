"""Runs a sweep on a thread, and reports on it no faster than is harmless to its timings."""

import threading
import time
from collections.abc import Callable

from randviz.plan.plan import Job
from randviz.results.run import Run
from randviz.sweeping.session import Session, warm_up

# Drawing takes cores from the sweep, here and in the browser. So after each redraw there is a
# pause: this long at least, and REST times as long as the redraw took.
LEAST_PAUSE_S = 0.5
REST = 10


def in_background(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, name="randviz-dashboard", daemon=True)
    thread.start()
    return thread


def keep_warm(job: Job) -> None:
    """Has a worker waiting, with torch imported, for the next press of Run."""
    in_background(lambda: warm_up(job))


def run_watched(
    session: Session, on_step: Callable[[Session], None], redraw: Callable[[Run], None]
) -> Run:
    """Executes the session. `redraw` is called on another thread, and never after the return."""
    stepped, finished = threading.Event(), threading.Event()

    def watch() -> None:
        drawn = 0
        while stepped.wait() and not finished.is_set():
            stepped.clear()
            start = time.thread_time()
            on_step(session)
            if session.done > drawn:
                drawn = session.done
                redraw(session.snapshot())
                finished.wait(max(LEAST_PAUSE_S, REST * (time.thread_time() - start)))

    watcher = in_background(watch)
    try:
        return session.execute(lambda _: stepped.set())
    finally:
        finished.set()
        stepped.set()
        watcher.join()
