"""The two functions that every compiled kernel exports. See `cache.Native`."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir

from .vectors import I64

WHOLE, TASK = (ir.FunctionType(ir.VoidType(), [I64.as_pointer(), *n]) for n in ([], [I64]))
# More than any job has. A kernel stops at the end of its own.
MOST_TASKS = 2**40


def entries(module: Any, symbol: str) -> Iterator[tuple[Any, list[Any]]]:
    """A builder inside each, with its job, its first task and the task at which it stops."""
    for name, kind in (symbol, WHOLE), (f"{symbol}_task", TASK):
        builder = ir.IRBuilder(ir.Function(module, kind, name).append_basic_block())
        job, *task = builder.function.args
        tasks = (task[0], builder.add(task[0], I64(1))) if task else (I64(0), I64(MOST_TASKS))
        yield builder, [job, *tasks]
        builder.ret_void()
