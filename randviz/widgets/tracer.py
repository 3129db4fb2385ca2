"""The controls that send one chosen point to Nsight."""

from collections.abc import Callable
from pathlib import Path

import ipywidgets as widgets

from randviz.errors import InputError
from randviz.plan.plan import Job
from randviz.results.files import unused_stem
from randviz.results.record import Point
from randviz.results.run import Run
from randviz.widgets.parts import Chips, Message, button, row
from randviz.widgets.saving import export

_TOOLS = {"nsys": "Kernels, launches and gaps", "ncu": "Hardware counters"}


class Tracer:
    """`mark` outlines a point in the figures."""

    def __init__(self, start: Callable[[], None], mark: Callable[[int | None], None]) -> None:
        self.point = widgets.Dropdown(description="Point", tooltip="Or click a point in a figure")
        self.tool = Chips(label="Tool", options=list(_TOOLS), hints=_TOOLS, multiple=False)
        self.button = button("Trace", start, "Run this point under Nsight")
        self.obstacle, self.message = Message(), Message()
        self.view = row(self.point, self.tool, self.button, self.obstacle, self.message)
        self.view.add_class("rv-nsight")
        self._mark = mark
        self._points: tuple[Point, ...] = ()
        self.point.observe(lambda _: self._chose(), "value")

    def offer(self, run: Run) -> None:
        """At first the choice is the slowest point. It is outlined once the user has chosen."""
        if run.record.points is self._points:
            return
        self._points = points = run.record.points
        cases = {index: point.case for index, point in enumerate(points) if point.status == "ok"}
        with self.point.hold_sync():
            self.point.options = [(case.title, index) for index, case in cases.items()]
            self.point.value = max(cases, key=list(run.timings.latency_s).__getitem__, default=None)
        self._chose()
        self._mark(None)

    def enable(self, idle: bool, obstacle: str) -> None:
        self.button.disabled = not idle or bool(obstacle)
        self.obstacle.say(obstacle)

    def pick(self, index: int) -> None:
        if any(index == offered for _, offered in self.point.options):
            self.point.value = index
            self._mark(index)

    def trace(self, run: Run, job: Job) -> Run:
        """Blocks. Writes the capture, the run file and the report, and returns the traced run."""
        from randviz.tracing.api import trace_point

        point, name = run.record.points[self.point.value], unused_stem()
        self.message.say(f"Tracing {point.case.title}…")
        _refuse_other_code(run, job)
        trace = trace_point(job, point, Path(name), self.tool.value[0])
        _refuse_other_code(run, job)  # it may have been saved meanwhile
        traced = Run(run.record.model_copy(update={"trace": trace}))
        export(name, traced, {})
        self.message.say(f"Wrote {trace.file}, with its run file and report.", "good")
        return traced

    def _chose(self) -> None:
        index = self.point.value
        on_gpu = index is not None and self._points[index].case.on_gpu
        self.tool.reasons = {} if on_gpu else {"ncu": "Nsight Compute profiles only GPU kernels"}
        self.tool.value = self.tool.chosen or ["nsys"]
        self._mark(index)


def _refuse_other_code(run: Run, job: Job) -> None:
    """A capture of new code must not stand beside the times of the old."""
    for name, version in job.code_versions().items():
        if version.digest != run.record.code[name].digest:
            raise InputError(f"the code of {name} has changed since this run; run it again first")
