"""Reads an Nsight Systems report, or its SQLite export, into cases and their kernels."""

import sqlite3
import tempfile
from bisect import bisect_left, bisect_right
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from randviz.errors import InputError
from randviz.results.traces import Launch, Span, TracedCase
from randviz.timing.ranges import CALL, DOMAIN, MEASURE
from randviz.tracing.tools import complaint, find_tool, run_tool

MOST_LAUNCHES = 100_000  # in a trace without randviz's ranges, which is read as one case
EXPORT_S = 600
PUSH_POP, DOMAIN_CREATE = 59, 75  # NVTX_EVENTS.eventType

# A global thread id holds the process in all but its low 24 bits. Domain and correlation ids are
# unique only within a process. Python's ranges keep their text in StringIds.
_RANGES = f"""
    SELECT e.globalTid, e.start, e.end, COALESCE(e.text, s.value), COALESCE(e.int64Value, 1)
    FROM NVTX_EVENTS e LEFT JOIN StringIds s ON s.id = e.textId
    WHERE e.eventType = {PUSH_POP} AND e.end IS NOT NULL AND (e.globalTid >> 24, e.domainId) IN (
        SELECT globalTid >> 24, domainId FROM NVTX_EVENTS
        WHERE eventType = {DOMAIN_CREATE} AND text = '{DOMAIN}')
    ORDER BY e.globalTid, e.start, e.end DESC
"""
_KERNELS = """
    SELECT globalPid >> 24, correlationId, start, end, value, deviceId,
        gridX, gridY, gridZ, blockX, blockY, blockZ, registersPerThread
    FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = demangledName
"""
_LAUNCH_CALLS = "SELECT globalTid >> 24, correlationId, start FROM CUPTI_ACTIVITY_KIND_RUNTIME"


class _Range(NamedTuple):
    thread: int
    start: int
    end: int
    name: str
    calls: int


class _Kernel(NamedTuple):
    launched: int  # when the host asked for it
    start: int
    end: int
    name: str
    device: int
    geometry: list[int]


def read_timeline(path: Path) -> list[TracedCase]:
    if path.suffix.lower() != ".nsys-rep":
        return _read_export(path, path.name)
    with tempfile.TemporaryDirectory(prefix="randviz-export-") as folder:
        export = Path(folder, "trace.sqlite")
        command = [find_tool("nsys"), "export", "--type=sqlite", "-o", str(export)]
        status, output = run_tool([*command, str(path.absolute())], EXPORT_S)
        if status or not export.exists():
            raise InputError(f"nsys cannot read {path.name}: {complaint(output)}")
        return _read_export(export, path.name)


def _read_export(path: Path, name: str) -> list[TracedCase]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            tables = {table for (table,) in database.execute("SELECT name FROM sqlite_master")}
            rows = database.execute(_RANGES) if "NVTX_EVENTS" in tables else ()
            measured = _last_measurements([_Range(*row) for row in rows])
            kernels = _kernels(database) if "CUPTI_ACTIVITY_KIND_KERNEL" in tables else {}
    except sqlite3.Error as error:
        raise InputError(f"{name} is not an export of Nsight Systems: {error}") from error
    if measured:
        return [_case(title, phase, calls, kernels) for title, (phase, *calls) in measured.items()]
    every = sorted((k for process in kernels.values() for k in process), key=lambda k: k.start)
    if not every:
        raise InputError(f"{name} holds no kernels and no ranges of the {DOMAIN} domain")
    if len(every) > MOST_LAUNCHES:
        raise InputError(f"{name} is past the limit of {MOST_LAUNCHES:,} launches")
    launches = tuple(_launch(kernel, every[0].start) for kernel in every)
    return [TracedCase(title=name, calls=1, launches=launches)]


def _last_measurements(ranges: list[_Range]) -> dict[str, list[_Range]]:
    """Each case's last measure range, then the call ranges inside it."""
    measured: dict[str, list[_Range]] = {}
    stack: list[_Range] = []
    for one in ranges:
        stack = [outer for outer in stack if outer.thread == one.thread and outer.end >= one.end]
        if one.name == CALL and len(stack) > 1 and stack[-1].name == MEASURE:
            case, phase = stack[-2:]
            if case.name not in measured or measured[case.name][0] != phase:
                measured[case.name] = [phase]
            measured[case.name].append(one)
        stack.append(one)
    return measured


def _kernels(database: sqlite3.Connection) -> dict[int, list[_Kernel]]:
    """Each process's kernels, in the order of their launches."""
    launched = {(pid, link): start for pid, link, start in database.execute(_LAUNCH_CALLS)}
    kernels = defaultdict(list)
    for pid, link, start, end, name, device, *geometry in database.execute(_KERNELS):
        asked = launched.get((pid, link), start)
        kernels[pid].append(_Kernel(asked, start, end, name, device, geometry))
    return {pid: sorted(found) for pid, found in kernels.items()}


def _case(
    title: str, phase: _Range, calls: list[_Range], kernels: dict[int, list[_Kernel]]
) -> TracedCase:
    theirs = kernels.get(phase.thread >> 24, [])
    launches = []
    for call in calls:
        first = bisect_left(theirs, call.start, key=lambda kernel: kernel.launched)
        last = bisect_right(theirs, call.end, key=lambda kernel: kernel.launched)
        launches += [_launch(kernel, phase.start) for kernel in theirs[first:last]]
    spans = [
        Span(name=r.name, start_s=(r.start - phase.start) / 1e9, duration_s=(r.end - r.start) / 1e9)
        for r in (phase, *calls)
    ]
    count = sum(call.calls for call in calls)
    return TracedCase(title=title, calls=count, spans=tuple(spans), launches=tuple(launches))


def _launch(kernel: _Kernel, origin: int) -> Launch:
    x, y, z, width, height, depth, registers = kernel.geometry
    return Launch(
        kernel=kernel.name,
        device=kernel.device,
        start_s=(kernel.start - origin) / 1e9,
        duration_s=(kernel.end - kernel.start) / 1e9,
        grid=(x, y, z),
        block=(width, height, depth),
        registers=registers,
    )
