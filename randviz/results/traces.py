"""What Nsight saw, in the form that a run file keeps."""

import math
from collections import defaultdict
from itertools import pairwise
from statistics import median
from typing import Literal

import pandas as pd
from pydantic import PositiveInt

from randviz.stored import Stored


class Launch(Stored):
    kernel: str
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
        """One row for each case: its launches, kernel time and gaps, per call."""
        rows = [
            (
                case.title,
                case.calls,
                len(case.launches) / case.calls,
                sum(launch.duration_s for launch in case.launches) / case.calls,
                sum(_gaps(case.launches)[1:]) / case.calls,
                sum(span.duration_s for span in case.spans if span.name == "call") / case.calls,
            )
            for case in self.cases
        ]
        columns = ["case", "calls", "launches_per_call", "kernel_s", "gap_s", "host_s"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def kernels(self) -> pd.DataFrame:
        """One row for each kernel of each case, with its median duration and the gap before it."""
        rows = []
        for case in self.cases:
            alike = defaultdict(list)
            for one, gap_s in zip(case.launches, _gaps(case.launches), strict=False):
                alike[one.kernel, one.grid, one.block, one.registers].append((one, gap_s))
            for (kernel, *geometry), launches in alike.items():
                duration_s = median(one.duration_s for one, _ in launches)
                gap_s = median([gap for _, gap in launches if not math.isnan(gap)] or [math.nan])
                per_call = len(launches) / case.calls
                rows.append((case.title, kernel, per_call, duration_s, gap_s, *geometry))
        columns = ["case", "kernel", "launches_per_call", "duration_s", "gap_s"]
        return pd.DataFrame(rows, columns=[*columns, "grid", "block", "registers"])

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


def _gaps(launches: tuple[Launch, ...]) -> list[float]:
    """The idle time before each launch; none before the first."""
    return [math.nan] + [
        max(0.0, b.start_s - a.start_s - a.duration_s) for a, b in pairwise(launches)
    ]
