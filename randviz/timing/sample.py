"""What a worker measures, as plain data. The caller reads it without importing torch."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Traffic: TypeAlias = Literal["write", "read", "copy"]


class Sample(NamedTuple):
    """Seconds per call, over one batch of `calls` calls."""

    latency_s: float
    host_s: float | None
    calls: int
    synchronises: bool = False
    pace_s: float | None = None
    contended: bool = False


@dataclass(frozen=True)
class Footprint:
    """The memory that one call touches."""

    read_bytes: int  # each input and tensor parameter once
    written_bytes: int  # each result once
    cold_bytes: int  # of those, the operands': a result that the function allocates may be warm
    extra_bytes: int  # the most that it held beyond its operands and its results
    result_shapes: tuple[tuple[int, ...], ...]

    @property
    def bytes_moved(self) -> int:
        return self.read_bytes + self.written_bytes

    @property
    def traffic(self) -> Traffic:
        """Which of the device's ceilings bounds it."""
        if 8 * self.read_bytes < self.written_bytes:
            return "write"
        return "read" if 2 * self.written_bytes < self.read_bytes else "copy"


class Rates(NamedTuple):
    """In GB/s. A copy counts both directions."""

    write: float
    read: float
    copy: float
