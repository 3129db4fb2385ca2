"""What Nsight saw, in the form that a run file keeps."""

import math
from collections import defaultdict
from itertools import chain
from statistics import median
from typing import Literal, NamedTuple

import pandas as pd
from pydantic import PositiveInt

from randviz.stored import Stored


class Launch(Stored):
    kernel: str  # its whole name, with template arguments
    device: int = 0  # CUDA's index
    start_s: float  # from the start of the case's measure range
    duration_s: float
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    registers: int  # for each thread


class Span(Stored):
    """An NVTX range on the host, from the start of the case's measure range."""

    name: str
    start_s: float
    duration_s: float


class Counters(Stored):
    """Nsight Compute's counters for one kernel of one call."""

    kernel: str
    duration_s: float
    dram_read_bytes: float
    dram_write_bytes: float
    dram_percent: float  # of the peak throughput
    sm_percent: float
    occupancy_percent: float
    busiest_pipe: str
    pipe_percent: float
    bound: Literal["memory", "instructions", "latency"]


class TracedCase(Stored):
    title: str  # `Case.title`, which is also the name of its NVTX range
    calls: PositiveInt
    bytes_moved: int | None = None  # by one call, as the sweep counted them
    spans: tuple[Span, ...] = ()
    launches: tuple[Launch, ...] = ()
    counters: tuple[Counters, ...] = ()


class Trace(Stored):
    tool: Literal["nsys", "ncu"]
    file: str  # the capture's name, without its folder
    cases: tuple[TracedCase, ...]

    @property
    def summary(self) -> pd.DataFrame:
        """One row for each case and GPU. Per call: the time with some kernel running, and none."""
        rows = []
        for case in self.cases:
            host_s = sum(span.duration_s for span in case.spans if span.name == "call")
            for device, steps in (_steps(case) or {0: []}).items():
                busy_s = sum(step.busy_s for step in steps)
                idle_s = sum(step.idle_s for step in steps[1:])
                per_call = [total / case.calls for total in (len(steps), busy_s, idle_s, host_s)]
                rows.append((case.title, case.calls, *per_call, device))
        columns = ["case", "calls", "launches_per_call", "kernel_s", "gap_s", "host_s", "device"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def kernels(self) -> pd.DataFrame:
        """One row for each kernel of each case and GPU: medians of its time and the gap before."""
        rows = []
        for case in self.cases:
            alike = defaultdict(list)
            for step in chain.from_iterable(_steps(case).values()):
                one = step.launch
                alike[one.kernel, one.grid, one.block, one.registers, one.device].append(step)
            for (kernel, *place), steps in alike.items():
                duration_s = median(step.launch.duration_s for step in steps)
                gaps = [step.idle_s for step in steps if not math.isnan(step.idle_s)]
                times = duration_s, median(gaps or [math.nan])
                rows.append((case.title, kernel, len(steps) / case.calls, *times, *place))
        columns = ["case", "kernel", "launches_per_call", "duration_s", "gap_s"]
        return pd.DataFrame(rows, columns=[*columns, "grid", "block", "registers", "device"])

    @property
    def counters(self) -> pd.DataFrame:
        """One row for each kernel that Nsight Compute profiled."""
        rows = [
            {"case": case.title, "bytes_moved": case.bytes_moved, **counters.model_dump()}
            for case in self.cases
            for counters in case.counters
        ]
        return pd.DataFrame(rows, columns=["case", "bytes_moved", *Counters.model_fields])

    def _repr_html_(self) -> str:
        from randviz.views.display import trace_html

        return trace_html(self)


class _Step(NamedTuple):
    launch: Launch
    idle_s: float  # for which its GPU had run no kernel before it; NaN for the first
    busy_s: float  # its time beyond the end of every earlier kernel there


def _steps(case: TracedCase) -> dict[int, list[_Step]]:
    """For each GPU, in order of their start. Kernels on different streams may overlap."""
    steps: dict[int, list[_Step]] = defaultdict(list)
    busy_until: dict[int, float] = {}
    for one in sorted(case.launches, key=lambda one: (one.device, one.start_s)):
        until_s, end_s = busy_until.get(one.device, one.start_s), one.start_s + one.duration_s
        idle_s = max(0.0, one.start_s - until_s) if steps[one.device] else math.nan
        steps[one.device].append(_Step(one, idle_s, max(0.0, end_s - max(until_s, one.start_s))))
        busy_until[one.device] = max(until_s, end_s)
    return steps
