"""What Nsight saw, as tables: launches per call, the kernels, and Nsight Compute's counters."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from randviz.results.traces import Trace, TracedCase
from randviz.views import units
from randviz.views.blocks import Cell, Column, Table, tidy_table

LONGEST_NAME = 90  # torch's templated kernel names run to hundreds of characters
_NOISE = re.compile(
    r"\bvoid |\bat::(native::)?|\(anonymous namespace\)::|<unnamed>::|templates::cuda::"
    r"|binary_internal::|, std::array<char \*, [^>]*>|::operator \(\)"
)
_ARGUMENTS = re.compile(r"\([^()]*\)( const)?")


def short_name(kernel: str) -> str:
    name = _NOISE.sub("", kernel)
    # The arguments of a lambda's home, and then the kernel's own, say little.
    while (shorter := _ARGUMENTS.sub("", name)) != name:
        name = shorter
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def told_apart(kernels: Iterable[str]) -> dict[str, str]:
    """Short names, with a number where different kernels would get the same."""
    alike = defaultdict(list)
    for kernel in dict.fromkeys(kernels):
        alike[short_name(kernel)].append(kernel)
    return {
        kernel: f"{name} #{number}" if len(group) > 1 else name
        for name, group in alike.items()
        for number, kernel in enumerate(group, 1)
    }


def several_devices(cases: Iterable[TracedCase]) -> bool:
    return len({launch.device for case in cases for launch in case.launches}) > 1


def trace_tables(trace: Trace) -> list[Table]:
    tables = [_counters(trace)] if trace.tool == "ncu" else [_summary(trace), _kernels(trace)]
    return [table for table in tables if table.rows]


def _rows(frame: Any) -> list[Any]:
    return list(frame.itertuples())


def _summary(trace: Trace) -> Table:
    several = several_devices(trace.cases)
    names = ("GPU", "Launches per call", "In kernels", "In gaps", "On the host")
    rows = [
        [
            Cell(row.case),
            Cell(str(row.device) * (several and on_gpu)),
            Cell(f"{row.launches_per_call:.3g}" * on_gpu, "best"),
            Cell(units.seconds(row.kernel_s) * on_gpu),
            Cell(units.seconds(row.gap_s) * on_gpu),
            Cell(units.seconds(row.host_s) if row.host_s else ""),
        ]
        for row in _rows(trace.summary)
        for on_gpu in [bool(row.launches_per_call)]
    ]
    notes = ["Times are per call, under the profiler. A gap is time in which a GPU ran no kernel."]
    if not any(case.launches for case in trace.cases):
        notes.append("The trace holds no GPU kernels, only the host's ranges.")
    columns = [Column("Case", numeric=False), *map(Column, names)]
    return tidy_table("Traced cases", columns, rows, notes=notes)


def _kernels(trace: Trace) -> Table:
    columns = [Column("Case", numeric=False), Column("Kernel", numeric=False)]
    frame, several = trace.kernels, several_devices(trace.cases)
    names = told_apart(frame.kernel)
    columns += [Column("GPU")] * several
    columns += [Column("Per call"), Column("Duration"), Column("Gap before", minor=True)]
    columns += [Column("Grid"), Column("Block"), Column("Regs")]
    rows = [
        [
            Cell(row.case),
            Cell(names[row.kernel]),
            *[Cell(str(row.device))] * several,
            Cell(f"{row.launches_per_call:.3g}"),
            *(Cell(units.seconds(time_s)) for time_s in (row.duration_s, row.gap_s)),
            *(Cell(_extent(sides)) for sides in (row.grid, row.block)),
            Cell(str(row.registers)),
        ]
        for row in _rows(frame)
    ]
    return Table("Kernels", columns, rows, keys=2)


def _extent(sides: tuple[int, ...]) -> str:
    return "×".join(map(str, sides)).removesuffix("×1").removesuffix("×1")


def _counters(trace: Trace) -> Table:
    columns = [Column(name, numeric=False) for name in ("Case", "Kernel", "Bound by")]
    columns += map(Column, ("Duration", "Read", "Written", "Stated bytes", "DRAM", "SM"))
    columns += [Column("Occupancy"), Column("Busiest pipe")]
    rows = [
        [
            Cell(case.title),
            Cell(short_name(row.kernel)),
            Cell(row.bound, "best"),
            Cell(units.seconds(row.duration_s)),
            *(Cell(units.memory(count)) for count in (row.dram_read_bytes, row.dram_write_bytes)),
            Cell(units.memory(case.bytes_moved) if case.bytes_moved else ""),
            *(Cell(f"{v:.0f}%") for v in (row.dram_percent, row.sm_percent, row.occupancy_percent)),
            Cell(f"{row.busiest_pipe} {row.pipe_percent:.0f}%"),
        ]
        for case in trace.cases
        for row in case.counters
    ]
    notes = ["Read and written are DRAM traffic; DRAM and SM are shares of the peak throughput."]
    return tidy_table("Nsight Compute counters", columns, rows, keys=2, notes=notes)
