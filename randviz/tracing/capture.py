"""Runs cases under Nsight Systems or Nsight Compute, and reads the capture back."""

import pickle
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from randviz.errors import InputError, one_of
from randviz.plan.case import Case
from randviz.plan.plan import Job
from randviz.results.files import writable
from randviz.results.record import Point
from randviz.results.traces import Trace, TracedCase
from randviz.sweeping.pool import assignment_of
from randviz.timing.ranges import DOMAIN, MEASURE, SWEEP
from randviz.tracing import counters, timeline
from randviz.tracing.tools import Tool, complaint, find_tool, isolation_for, run_tool
from randviz.worker.children import LAUNCH
from randviz.worker.process import START_S

CALLS = {"nsys": 8, "ncu": 1}  # of each case; ncu replays every kernel a dozen times
MOST_CASES = {"nsys": 2000, "ncu": 200}


class Capture:
    """Making one checks all that can be checked before anything runs."""

    def __init__(
        self, job: Job, cases: Sequence[Case], name: str, tool: str, overwrite: bool
    ) -> None:
        self._job = job
        self._tool: Tool = one_of("tool", tool, Tool)
        if len(cases) > MOST_CASES[self._tool]:
            raise InputError(
                f"{len(cases)} cases are past {tool}'s limit of {MOST_CASES[self._tool]}"
            )
        if foreign := [case.impl for case in cases if job.sources[case.impl].interpreter]:
            raise InputError(
                f"{foreign[0]} runs in another interpreter, which cannot be traced from this one; "
                "install randviz there and trace from it"
            )
        if self._tool == "ncu" and not all(case.on_gpu for case in cases):
            raise InputError("ncu reads a GPU's counters; choose device cuda, or tool nsys")
        self._program = find_tool(self._tool)
        self._isolation = isolation_for(self._tool)
        self.path = writable(f"{name}.{self._tool}-rep", overwrite)

    def take(self, points: Sequence[Point]) -> Trace:
        cases = [point.case for point in points]
        plan, tool = self._job.plan, self._tool
        # Under a plain name in a scratch folder: the tools expand % in names, and leave litter.
        with tempfile.TemporaryDirectory(prefix="randviz-trace-") as folder:
            order, report = Path(folder, "order"), Path(folder, f"capture.{tool}-rep")
            contents = assignment_of(self._job), cases, CALLS[tool]
            order.write_bytes(pickle.dumps(contents))
            target = [sys.executable, LAUNCH, "0", "randviz.tracing.target", str(order)]
            command = [self._program, *self._options(cases), "-o", str(report), *target]
            status, output = run_tool(
                command, START_S + plan.timeout_s * len(cases), self._isolation
            )
            if status or not report.exists():
                raise InputError(f"{tool} left no usable report: {_remedy(output, Path(folder))}")
            traced = self._read(report, points)
            draft = shutil.move(report, self.path.with_name(f".{Path(folder).name}"))
            Path(draft).replace(self.path)
        return Trace(tool=tool, file=self.path.name, cases=traced)

    def _options(self, cases: Sequence[Case]) -> list[str]:
        if self._tool == "ncu":
            ranges = ["--nvtx", "--nvtx-include", f"{DOMAIN}@{MEASURE}/"]
            return ["--clock-control", "none", *ranges, *counters.OPTIONS]
        apis = ["--trace=nvtx"]
        if any(case.on_gpu for case in cases):  # by default a CUDA graph's kernels are left out
            apis = ["--trace=cuda,nvtx", "--cuda-graph-trace=node"]
        # The default end of a capture range kills the program.
        window = ["-c", "nvtx", "-p", f"{SWEEP}@{DOMAIN}", "--capture-range-end=stop"]
        return ["profile", *apis, "--sample=none", "--cpuctxsw=none", *window]

    def _read(self, report: Path, points: Sequence[Point]) -> tuple[TracedCase, ...]:
        cases = [point.case for point in points]
        if self._tool == "ncu":
            found = counters.read_counters(report, [case.title for case in cases])
        else:
            found = timeline.read_timeline(report)
        by_title = {traced.title: traced for traced in found}
        if missing := [case.title for case in cases if case.title not in by_title]:
            raise InputError(f"the capture holds nothing for {missing[0]}; did it launch anything?")
        saw_kernels = any(traced.launches or traced.counters for traced in found)
        if any(case.on_gpu for case in cases) and not saw_kernels:
            raise InputError("the capture holds no kernels; use an nsys as new as the driver")
        return tuple(
            by_title[point.case.title].model_copy(update={"bytes_moved": point.bytes_moved})
            for point in points
        )


def _remedy(output: str, folder: Path) -> str:
    if "ERR_NVGPUCTRPERM" in output:
        return (
            "you may not read the GPU's counters; run as root, or have an administrator load the "
            "driver with NVreg_RestrictProfilingToAdminUsers=0"
        )
    if any(folder.glob("*.qdstrm")):
        return (
            "it could not convert its raw capture, which usually means that libdw.so.1 is "
            "missing; install it (libdw1 on Debian and Ubuntu, elfutils-libs on Fedora)"
        )
    return (
        f"{complaint(output)}; if your code needs an environment variable, "
        "name it in RANDVIZ_TRACE_ENV"
    )
