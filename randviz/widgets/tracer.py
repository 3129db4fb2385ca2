"""The panel that sends one chosen point to Nsight."""

from collections.abc import Callable
from pathlib import Path

import ipywidgets as widgets

from randviz.plan.plan import Job
from randviz.results.run import Run
from randviz.widgets.parts import Chips, Message, button, field, row, show
from randviz.widgets.saving import export, new_name

_TOOLS = {"nsys": "Kernels, launches and gaps", "ncu": "Hardware counters"}


class Tracer:
    def __init__(self, start: Callable[[], None]) -> None:
        self.point = widgets.Dropdown(tooltip="Or click a point on a curve")
        self.tool = Chips(label="Tool", options=list(_TOOLS), hints=_TOOLS, multiple=False)
        self.button = button("Trace", start, "Run this point under Nsight")
        self.message = Message()
        controls = self.point, row(self.tool, self.button), self.message
        self.view = field("Nsight", *controls, name="nsight apart")
        self._on_gpu: dict[int, bool] = {}
        self.point.observe(lambda _: self._offer_tools(), "value")
        show(self.view, False)

    def offer(self, run: Run, job: Job | None) -> None:
        """At first the choice is the slowest point. A run from a file has no code to trace."""
        points = run.record.points
        cases = {index: point.case for index, point in enumerate(points) if point.status == "ok"}
        self._on_gpu = {index: case.on_gpu for index, case in cases.items()}
        self.point.options = [(case.title, index) for index, case in cases.items()]
        self.point.value = max(cases, key=list(run.timings.latency_s).__getitem__, default=None)
        self._offer_tools()
        self.message.say("" if job else "A saved run holds no code: run it again to trace it.")
        show(self.view, cases)

    def pick(self, index: int) -> None:
        if index in self._on_gpu:
            self.point.value = index

    def trace(self, run: Run, job: Job) -> Run:
        """Blocks. Writes the capture, the run file and the report, and returns the traced run."""
        from randviz.tracing.api import trace_point

        point, name = run.record.points[self.point.value], new_name()
        self.message.say(f"Tracing {point.case.title}…")
        trace = trace_point(job, point, Path(name), self.tool.value[0])
        traced = Run(run.record.model_copy(update={"trace": trace}))
        export(name, traced, {})
        self.message.say(f"Wrote {trace.file}, with its run file and report.", "good")
        return traced

    def _offer_tools(self) -> None:
        on_gpu = self._on_gpu.get(self.point.value)
        self.tool.reasons = {} if on_gpu else {"ncu": "Nsight Compute profiles only GPU kernels"}
        self.tool.value = self.tool.chosen or ["nsys"]
