"""Reads an Nsight Compute report, and says what bounds each kernel."""

import csv
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from randviz.errors import InputError
from randviz.results.traces import Counters, TracedCase
from randviz.tracing.tools import complaint, find_tool, run_tool

IMPORT_S = 600
# Nsight Compute's own rule: with neither unit past this share of its peak, latency is the limit.
BUSY_PERCENT = 60

# The GB20x chips (compute capability 12) have dram__bytes_op_read where the rest have _read.
_METRICS = {
    "duration_s": "gpu__time_duration.sum",
    "dram_read_bytes": "dram__bytes_(op_)?read.sum",
    "dram_write_bytes": "dram__bytes_(op_)?write.sum",
    "dram_percent": "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
    "sm_percent": "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    "occupancy_percent": "sm__warps_active.avg.pct_of_peak_sustained_active",
}
_PIPE = re.compile(
    r"sm__(?:inst_executed_pipe_(\w+)|pipe_(\w+)_cycles_active)\.avg\.pct_of_peak_sustained_\w+"
)
_SECTIONS = ("SpeedOfLight", "ComputeWorkloadAnalysis", "Occupancy", "LaunchStats")

_ASKED = ",".join(f"regex:^{name}$" if "?" in name else name for name in _METRICS.values())

OPTIONS = [*(f"--section={name}" for name in _SECTIONS), f"--metrics={_ASKED}"]


def read_counters(report: Path, titles: list[str]) -> list[TracedCase]:
    with tempfile.NamedTemporaryFile("r", suffix=".csv") as table:
        command = [find_tool("ncu"), "--import", str(report), "--log-file", table.name, "--csv"]
        formats = ["--page=raw", "--print-units=base", "--print-kernel-base=function"]
        status, output = run_tool(command + formats, IMPORT_S, LC_ALL="C")  # not 4.195,71
        text = Path(table.name).read_text()
    if status:
        raise InputError(f"ncu cannot read its report: {complaint(output + text)}")
    return parse_counters(text.splitlines(), titles)


def parse_counters(lines: Iterable[str], titles: list[str]) -> list[TracedCase]:
    """From the raw page as CSV: a header, a row of units, then a row for each kernel."""
    kernels = defaultdict(list)
    for row in csv.DictReader(lines):
        stack = "".join(text for column, text in row.items() if "Push/Pop" in column)
        if matches := [title for title in titles if f":{title}:" in stack]:
            kernels[max(matches, key=len)].append(_counters(row))
    return [TracedCase(title=t, calls=1, counters=tuple(found)) for t, found in kernels.items()]


def _counters(row: dict[str, str]) -> Counters:
    values = {field: _value(row, metric) for field, metric in _METRICS.items()}
    values["duration_s"] /= 1e9
    pipe_percent, pipe = max(
        (_number(text), found[1] or found[2])
        for column, text in row.items()
        if (found := _PIPE.fullmatch(column)) and text[:1].isdigit()
    )
    percent, bound = max((values["dram_percent"], "memory"), (values["sm_percent"], "instructions"))
    return Counters.model_validate(
        {"kernel": row["Kernel Name"], "busiest_pipe": pipe, "pipe_percent": pipe_percent}
        | {"bound": bound if percent >= BUSY_PERCENT else "latency", **values}
    )


def _value(row: dict[str, str], metric: str) -> float:
    for column, text in row.items():
        if re.fullmatch(metric, column) and text[:1].isdigit():
            return _number(text)
    raise InputError(f"ncu has no {metric} for this GPU; choose tool nsys")


def _number(text: str) -> float:
    return float(text.replace(",", ""))
