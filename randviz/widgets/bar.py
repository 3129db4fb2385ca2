"""The bar that stays in view: Run, its progress, and all that is wrong with what is on show."""

from collections.abc import Callable

import anywidget
import ipywidgets as widgets
from traitlets import Bool

from randviz.plan.plan import Job
from randviz.sweeping.cost import estimate
from randviz.sweeping.session import Session
from randviz.views import units
from randviz.widgets.parts import Message, Notice, box, button, own_static, row, show

_WATCH = "Run again whenever your code changes, and compare with the run before"


class Frame(anywidget.AnyWidget):  # type: ignore[misc]
    """Does in the browser what the kernel cannot: it says when the kernel has gone."""

    _esm = own_static("frame.js")
    waiting = Bool(False).tag(sync=True)  # a cell is in `wait`, so no message reaches the kernel


class Bar:
    def __init__(self, start: Callable[[], None], cancel: Callable[[], None]) -> None:
        self.go = button("Run", start).add_class("rv-go")
        self.stop = button("Cancel", cancel, "Stop, and keep what has finished")
        self.stop.add_class("rv-cancel")
        self.watch = widgets.Checkbox(description="Watch", indent=False, tooltip=_WATCH)
        self.progress, self.frame = widgets.IntProgress(), Frame()
        self.forecast, self.status = Message("rv-forecast"), Message("rv-status")
        self.failure, self.staleness, self.notice = Notice(), Notice("rv-staleness"), Notice()
        brand = widgets.HTML("<b>randviz</b>", _dom_classes=["rv-brand"])
        controls = self.go, self.stop, self.watch, self.progress, self.forecast, self.status
        notices = self.frame, self.failure, self.staleness, self.notice
        self.view = box("bar", row(brand, *controls), *notices)

    def tell_cost(self, job: Job) -> None:
        cost, points = estimate(job), units.counted(len(job.plan.cases), "point")
        expected = f"about {units.duration(cost.seconds)} and {units.memory(cost.memory_bytes)}"
        self.forecast.say(f"{points}: {expected} of memory")

    def tell_progress(self, session: Session) -> None:
        with self.progress.hold_sync():
            self.progress.max, self.progress.value = session.total, session.done
        self.status.say(f"{session.done} of {session.total}: {' '.join(session.doing.split())}")

    def enable(self, can_run: bool, sweeping: bool, has_own_code: bool) -> None:
        self.go.disabled, self.stop.disabled = not can_run, not sweeping
        show(self.watch, has_own_code or self.watch.value)
        show(self.progress, sweeping)
        show(self.forecast, not sweeping)
