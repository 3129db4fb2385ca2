"""The two functions that every compiled kernel exports. See `cache.Native`."""

from collections.abc import Callable, Iterator
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from torch import int64

from ...language.lanes import Lanes
from .cache import machine
from .vectors import I64, Vectors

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


def module_of(symbol: str, emit: Callable[[Vectors, Any, Lanes, Lanes], None]) -> Any:
    """An optimised module around what `emit(vectors, job, first_task, stop_task)` writes."""
    module = ir.Module()
    module.triple = llvm.get_process_triple()
    body = ir.Function(module, ir.FunctionType(ir.VoidType(), [I64.as_pointer(), I64, I64]), "body")
    body.linkage = "internal"
    body.attributes.add("noinline")
    vectors = Vectors(ir.IRBuilder(body.append_basic_block()))
    job, first, stop = body.args
    emit(vectors, job, Lanes(vectors, first, int64), Lanes(vectors, stop, int64))
    vectors.builder.ret_void()
    for builder, arguments in entries(module, symbol):
        builder.call(body, arguments)

    parsed, target = llvm.parse_assembly(str(module)), machine()
    parsed.data_layout = str(target.target_data)
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
    passes = llvm.create_pass_builder(target, options)
    passes.getModulePassManager().run(parsed, passes)
    return parsed
