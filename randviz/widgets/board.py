"""The dashboard: joins the form to a sweep, and the sweep to the saved runs and the page."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import ipywidgets as widgets

from randviz.plan.build import make_job
from randviz.plan.plan import Job
from randviz.results.run import Run
from randviz.results.run_folder import RUNS_FOLDER, RunFolder
from randviz.sweeping.notebook import stop_after_this_cell
from randviz.sweeping.session import Session, warm_up
from randviz.views.sheet import Result
from randviz.widgets.bar import Bar
from randviz.widgets.code_watch import CodeWatch
from randviz.widgets.form import Form
from randviz.widgets.parts import Message, box, resend
from randviz.widgets.present_code import ReadOperation, ReadSource
from randviz.widgets.results_panel import ResultsPanel
from randviz.widgets.runner import Pacer, in_background
from randviz.widgets.viewing import RUN_BEFORE


class Dashboard(widgets.VBox):  # type: ignore[misc]
    """`run` is the Run on show, `runs` is every Run so far, and `result` is what is drawn."""

    def __init__(self, own: Mapping[str, ReadSource], own_ops: Sequence[ReadOperation]) -> None:
        self._next: Job | None = None  # of the form, if that is valid
        self._session: Session | None = None
        self._busy, self._idle = threading.Lock(), threading.Event()
        self._idle.set()
        self._tried: dict[str, str] = {}  # the code's hashes at the last press of Run
        self._again = False  # the code changed under a sweep, which Watch will start anew
        self.folder = RunFolder(Path(RUNS_FOLDER))
        self.bar, self.command = Bar(self.start, self.cancel), Message("rv-command")
        self.form = Form(own, own_ops)
        self.code = CodeWatch(self.form.own_code, self._code_changed)
        self.panel = ResultsPanel(self.folder, self.bar, self.code, self._viewed, self.trace)
        side = box("side", self.form.view, self.panel.saved.opener)
        columns = box("columns", side, box("main", self.command, *self.panel.parts), across=True)
        super().__init__([self.bar.view, columns], _dom_classes=["rv-board"])
        self.bar.watch.observe(lambda _: self._switch_watch(), "value")
        self.form.on_change = self._form_changed
        self._form_changed()

    @property
    def run(self) -> Run | None:
        """While a sweep is going on, what it has finished so far."""
        session, shown = self._session, self.panel.viewing.shown
        if session:
            return session.snapshot()
        return self.folder.open(shown) if shown else None

    @property
    def runs(self) -> list[Run]:
        return self.panel.runs

    @property
    def result(self) -> Result | None:
        return self.panel.view.result if self.panel.view else None

    def start(self) -> None:
        """Presses Run."""
        if not self._busy.acquire(blocking=False):
            return
        self._idle.clear()
        self._again, job = False, None
        self.bar.status.say()
        with self.bar.failure.catching(self.panel.no_result):
            self.code.look()
            self._tried = self.code.hashes
            self.form.read_code_again()
            job = make_job(self.form.selection)
        if job is None:
            self._finish()
            return
        self.panel.clear_messages()
        name = self.folder.claim_name()
        self._session = session = Session(job, self.folder.file_of(name))
        self._work(lambda: self._sweep(session, name), self.bar.status)

    def cancel(self) -> None:
        self._again = False
        self._stop_sweep()

    def wait(self) -> Run | None:
        """Blocks until the sweep or the trace is over, and returns the Run.

        An interrupt cancels the sweep, and in a notebook it keeps the later cells from running.
        """
        self.bar.frame.waiting = True
        try:
            self._idle.wait()
        except KeyboardInterrupt:
            if not self._session:
                raise
            self.cancel()
            self._idle.wait()
            stop_after_this_cell()
        finally:
            self.bar.frame.waiting = False
        return self.run

    def warm(self) -> None:
        """Has a worker waiting, with torch imported, for the next press of Run."""
        if (job := self._next) and not self._busy.locked():
            in_background(lambda: warm_up(job))

    def present(self, run: Run) -> None:
        """Shows a run from elsewhere, and saves a copy of it."""
        self.panel.present(self.folder.adopt(run))

    def trace(self) -> None:
        if self._busy.acquire(blocking=False):
            self._idle.clear()
            self._work(self.panel.trace, self.panel.tracer.message)

    def pause(self) -> None:
        """Ends all that goes on by itself. The next Run takes it up again."""
        sweeping = self._session is not None
        self.bar.watch.value = False
        self.cancel()
        if sweeping:
            self._idle.wait()
        self.code.stop()

    def close(self) -> None:
        if self.comm:
            self.cancel()
            self.code.stop()
        super().close()

    def _viewed(self) -> None:
        """A page has loaded. What was sent while it was being built has not reached it."""
        resend(self.bar.view, self.command, *self.panel.parts)
        in_background(self.panel.refresh)
        self.warm()

    def _form_changed(self) -> None:
        self._next = None
        self.command.say()
        if not self._busy.locked():
            self.panel.clear_messages()
        with self.bar.forecast.catching():
            job = make_job(self.form.selection)
            self.bar.tell_cost(job)
            self.command.say(job.plan.command)
            self._next = job
        if self.form.own_code().keys() != self.code.names:
            self.code.look()
        self._enable()

    def _code_changed(self) -> None:
        if not self._next:  # the edit may be what the form was waiting for
            with self.bar.forecast.catching():
                self.form.read_code_again()
        self._enable()
        now = self.code.hashes
        if self.bar.watch.value and any(now.get(n) != self._tried.get(n) for n in self.form.in_use):
            self._again = True
            self._stop_sweep()
            self.start()

    def _switch_watch(self) -> None:
        if self.bar.watch.value:
            self.panel.viewing.against = RUN_BEFORE
            self.code.look()
            self._code_changed()

    def _stop_sweep(self) -> None:
        if session := self._session:
            session.cancel()
            self.panel.canvas.drawn.set()

    def _enable(self) -> None:
        with self.panel.lock:
            busy, sweeping = self._busy.locked(), self._session is not None
            self.bar.enable(not busy and bool(self._next), sweeping, bool(self.code.hashes))
            self.panel.enable(busy, sweeping)

    def _work(self, work: Callable[[], None], message: Message) -> None:
        def guarded() -> None:
            with message.catching():
                work()
            self._finish()

        self._enable()
        in_background(guarded)

    def _finish(self) -> None:
        self._busy.release()
        self._enable()
        if self._again:
            self.start()
        elif not self._busy.locked():
            self._idle.set()
            self.warm()

    def _sweep(self, session: Session, name: str) -> None:
        started, outcome = time.monotonic(), ""

        def reword(cause: str) -> str:
            return f"The sweep broke off: {cause}" if session.done else self.panel.no_result(cause)

        self.bar.tell_progress(session)
        with self.bar.failure.catching(reword):
            run = Pacer(session, self.bar.tell_progress, self.panel.draw_running).execute()
            outcome = "Finished in" if run.complete else "Cancelled after"
        run, took = session.snapshot(), f"{time.monotonic() - started:.1f} s"
        if outcome and not run.complete:  # Cancel is answered before the page is drawn
            self.bar.status.say(f"{outcome} {took}")
        try:
            if run.record.points:
                self.panel.present(self.folder.save(name, run, session.job))
            else:
                self.folder.release(name)
                if outcome and self.panel.view:
                    self.bar.failure.say(self.panel.no_result("it was cancelled"), "warn")
        finally:
            self._session = None
        self.bar.status.say(outcome and f"{outcome} {took}")
