"""The dashboard: joins the form to a sweep, and the sweep to the page."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence

import ipywidgets as widgets

from randviz.plan.build import make_job
from randviz.plan.plan import Job
from randviz.results.run import Run
from randviz.sources.operations import Chosen
from randviz.sources.source import Source
from randviz.sweeping.cost import estimate
from randviz.sweeping.session import Session, warm_up
from randviz.views import units
from randviz.views.markup import render
from randviz.views.page import result_page, running_page
from randviz.views.sheet import Result, Sheet
from randviz.widgets import saving
from randviz.widgets.form import Form
from randviz.widgets.parts import Canvas, Downloads, Message, box, button, row, show
from randviz.widgets.runner import Watcher, in_background
from randviz.widgets.saved_runs import SavedRuns
from randviz.widgets.tracer import Tracer


class Dashboard(widgets.HBox):  # type: ignore[misc]
    """`run` is the Run on show, `runs` is every Run so far, and `result` is what is drawn."""

    def __init__(self, own: Mapping[str, Source], own_ops: Sequence[Chosen]) -> None:
        self.runs: list[Run] = []
        self.result: Result | None = None
        self._job: Job | None = None  # of the run on show
        self._next: Job | None = None  # of the form, if that is valid
        self._session: Session | None = None
        self._busy, self._drawing = threading.Lock(), threading.RLock()
        self.go = button("Run", self.start).add_class("rv-go")
        self.stop = button("Cancel", self.cancel, "Stop, and keep what has finished")
        self.progress = widgets.IntProgress()
        self.forecast, self.status, self.command = Message(), Message(), Message("rv-command")
        self.saved, self.tracer = SavedRuns(self._redraw, self.present), Tracer(self.trace)
        self.canvas = Canvas(self.warm, self.tracer.pick)
        self.canvas.html = render("empty")
        self.form = Form(own, own_ops)
        self.tools = row(
            self.saved.against,
            button("Keep as baseline", self.keep, "Compare later runs with this one"),
            button(
                "Export", self.export, "Write the run file and the report in the working folder"
            ),
            Downloads(list(saving.SUFFIXES), self._download),
        )
        launch = row(self.go, self.stop, self.progress, self.forecast, self.status)
        brand = widgets.HTML("<b>randviz</b>", _dom_classes=["rv-brand"])
        side = box("side", brand, self.form.view, self.saved.view, self.tracer.view)
        main = box("main", box("bar", launch, self.command, self.tools), self.canvas)
        super().__init__([side, main], _dom_classes=["rv-board"])
        self.form.on_change = self._plan
        self._plan()

    @property
    def run(self) -> Run | None:
        """While a sweep is going on, what it has finished so far."""
        session = self._session
        return session.snapshot() if session else self.runs[-1] if self.runs else None

    def start(self) -> None:
        """Presses Run."""
        if (job := self._next) and self._busy.acquire(blocking=False):
            self._session = session = Session(job)
            self._work(lambda: self._sweep(session), self.status)

    def cancel(self) -> None:
        if session := self._session:
            session.cancel()
            self.canvas.drawn.set()

    def wait(self) -> Run | None:
        """Blocks until the sweep or the trace is over, and returns the Run."""
        with self._busy:
            return self.run

    def warm(self) -> None:
        """Has a worker waiting, with torch imported, for the next press of Run."""
        if (job := self._next) and not self._busy.locked():
            in_background(lambda: warm_up(job))

    def present(self, run: Run, job: Job | None = None) -> None:
        """Shows a run."""
        self.runs.append(run)
        self._job = job
        self.tracer.offer(run, job)
        self._redraw()

    def keep(self) -> None:
        name = self.saved.keep(self.runs[-1])
        self.status.say(f"Kept as {name}: the next run is compared with it.")

    def export(self) -> None:
        with self.status.catching():
            paths = saving.export(saving.new_name(), *self._shown())
            self.status.say(f"Wrote {' and '.join(map(str, paths))}.", "good")
            self.saved.list_files()

    def trace(self) -> None:
        job, index = self._job, len(self.runs) - 1

        def work() -> None:
            assert job
            self.runs[index] = self.tracer.trace(self.runs[index], job)
            self._redraw()

        if job and self._busy.acquire(blocking=False):
            self._work(work, self.tracer.message)

    def close(self) -> None:
        self.cancel()
        super().close()

    def _plan(self) -> None:
        self._next = None
        self.command.say()
        with self.forecast.catching():
            job = make_job(self.form.selection)
            cost, points = estimate(job), units.counted(len(job.plan.cases), "point")
            expected = f"about {units.duration(cost.seconds)} and {units.memory(cost.memory_bytes)}"
            self.forecast.say(f"{points}: {expected} of memory")
            self.command.say(job.plan.command)
            self._next = job
        self._enable()

    def _enable(self, finishing: bool = False) -> None:
        busy, sweeping = self._busy.locked() and not finishing, self._session is not None
        self.go.disabled = busy or not self._next
        self.stop.disabled = not sweeping
        self.tracer.button.disabled = busy or not self._job
        show(self.progress, sweeping)
        show(self.forecast, not sweeping)
        show(self.tools, self.runs)
        self.tools.layout.visibility = "hidden" if sweeping else None

    def _work(self, work: Callable[[], None], message: Message) -> None:
        def guarded() -> None:
            with message.catching():
                work()
            self._enable(finishing=True)
            self._busy.release()
            self.warm()

        self._enable()
        in_background(guarded)

    def _sweep(self, session: Session) -> None:
        started = time.monotonic()
        try:
            self._step(session)
            run = Watcher(session, self._step, self._draw_running).execute()
            outcome = "Finished in" if run.complete else "Cancelled after"
            self.status.say(f"{outcome} {time.monotonic() - started:.1f} s")
        finally:
            self._session, run = None, session.snapshot()
            if run.record.points:
                self.present(run, session.job)

    def _step(self, session: Session) -> None:
        with self.progress.hold_sync():
            self.progress.max, self.progress.value = session.total, session.done
        self.status.say(f"{session.done} of {session.total}: {' '.join(session.doing.split())}")

    def _draw_running(self, run: Run) -> None:
        with self.status.catching():
            sheet = Sheet(self.saved.rebased(run), self.saved.overlays(run))
            self.canvas.draw(running_page(sheet))

    def _redraw(self) -> None:
        with self._drawing, self.status.catching():
            if self.runs and not self._session:
                self.result = self.saved.result(self.runs[-1])
                self.canvas.html = result_page(Sheet(*self._shown()))
            self._enable()

    def _shown(self) -> tuple[Result, dict[str, Run]]:
        assert self.result
        return self.result, self.saved.overlays(self.runs[-1])

    def _download(self, kind: str) -> tuple[str, str]:
        return f"{saving.new_name()}.{saving.SUFFIXES[kind]}", saving.text_of(kind, *self._shown())
