"""The fastest ways to move memory on a CPU: stores that bypass the cache, and parallel reads.

An ordinary store reads its line first, so torch's `fill_` can be a third of what the memory gives.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from randviz.compiling import compiled

LINE_BYTES = 64
_LINE = ir.VectorType(ir.IntType(64), 8)


def _line_at(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, _LINE.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def _stream_line(context: Any, target: Any, source: Any) -> Any:
    """Copies one cache line with a streaming store."""

    def generate(context: Any, builder: Any, signature: Any, addresses: Any) -> None:
        line = builder.load(_line_at(builder, addresses[1]), align=LINE_BYTES)
        store = builder.store(line, _line_at(builder, addresses[0]), align=LINE_BYTES)
        store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return numba.void(numba.int64, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _word_at(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, addresses: Any) -> Any:
        return builder.load(builder.inttoptr(addresses[0], ir.IntType(64).as_pointer()))

    return numba.int64(numba.int64), generate


@compiled
def write(start: int, size: int) -> None:
    for offset in range(LINE_BYTES, size, LINE_BYTES):
        _stream_line(start + offset, start)


@compiled
def copy(start: int, size: int) -> None:
    """From the first half to the second."""
    for offset in range(0, size // 2, LINE_BYTES):
        _stream_line(start + size // 2 + offset, start + offset)


@compiled
def read(start: int, size: int, streams: int) -> int:
    """One word brings in its whole line. Several streams keep more lines in flight than one."""
    total, length = 0, size // streams
    for offset in range(0, length, LINE_BYTES):
        for stream in range(streams):
            total ^= _word_at(start + stream * length + offset)
    return total
