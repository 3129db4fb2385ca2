"""Runs a sweep in the background, and shows its progress without disturbing its timings."""

import threading
import time
from collections.abc import Callable

from randviz.results.run import Run
from randviz.sweeping.session import Session

LEAST_GAP_S = 0.5  # between redraws
REST = 3  # and the sweep then runs for at least this many times as long as the redraw took
STEP_GAP_S = 0.2  # between moves of the progress bar
SLOW_STEP_S = 1.5  # finished points wait no longer than this for the next step to end


def in_background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, name="randviz-dashboard", daemon=True).start()


class Pacer:
    """The sweep stands still during `redraw`: a browser that is drawing can halve a CPU's rate."""

    def __init__(
        self, session: Session, on_step: Callable[[Session], None], redraw: Callable[[Run], None]
    ) -> None:
        self._session, self._on_step, self._redraw = session, on_step, redraw
        self._drawn, self._next_draw, self._next_step = 0, 0.0, 0.0
        self._lock = threading.Lock()
        self._late = threading.Timer(0, self._draw)

    def execute(self) -> Run:
        """Nothing is drawn after this returns."""
        try:
            return self._session.execute(self._stepped)
        finally:
            self._late.cancel()
            with self._lock:
                self._drawn = self._session.total

    def _stepped(self, session: Session) -> None:
        self._late.cancel()
        now = time.monotonic()
        if now >= self._next_step or session.doing.startswith("checking"):
            self._on_step(session)
            self._next_step = now + STEP_GAP_S
        if now >= self._next_draw:
            self._draw()
        else:
            self._late = threading.Timer(max(SLOW_STEP_S, self._next_draw - now), self._draw)
            self._late.daemon = True
            self._late.start()

    def _draw(self) -> None:
        with self._lock:
            if self._drawn < self._session.done < self._session.total:
                self._drawn, start = self._session.done, time.monotonic()
                self._on_step(self._session)
                self._redraw(self._session.snapshot())
                end = time.monotonic()
                self._next_draw = end + max(LEAST_GAP_S, REST * (end - start))
