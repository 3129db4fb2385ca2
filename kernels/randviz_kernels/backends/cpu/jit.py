"""Compiling with Numba, and the few operations on raw memory that its loops need."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm
import numba
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.extending import intrinsic

from ...language.lanes import Lanes
from .entries import TASK, entries
from .vectors import I32, I64, Vectors, element

JOB, FLOATS = types.CPointer(types.int64), types.CPointer(types.float64)
# Without exceptions or reference counts, the machine code needs nothing from Numba to run.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def to_llvm(body: Callable[[Any, int, int], None], symbol: str) -> Any:
    """A module for `body(job, first, stop)`, with the two entries of a `cache.Native`.

    Numba's own C wrapper calls its run time to report exceptions. That would crash a process that
    reads the code from the cache without importing Numba.
    """
    if numba.config.DISABLE_JIT:
        raise RuntimeError("the CPU reductions are compiled by Numba; unset NUMBA_DISABLE_JIT")
    arguments = JOB, types.int64, types.int64
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    compiled = numba.njit(types.void(*arguments), **wrappers, **_OPTIONS)(body)
    entry, pointer = ir.Module(), cgutils.voidptr_t
    # Numba's functions first take places for a result and an exception.
    kind = ir.FunctionType(I32, [pointer.as_pointer()] * 2 + [I64.as_pointer(), I64, I64])
    inner = ir.Function(entry, kind, compiled.overloads[arguments].fndesc.llvm_func_name)
    for builder, given in entries(entry, symbol):
        builder.call(inner, [*[builder.alloca(pointer)] * 2, *given])
    module = llvm.parse_assembly(compiled.inspect_llvm(arguments))
    module.link_in(llvm.parse_assembly(str(entry)))
    return module


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A Python function that a kernel may call."""
    made: Callable[..., Any] = numba.njit(inline="always", **_OPTIONS)(function)
    return made


def native(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make `emit(vectors, *values)`, which writes LLVM instructions, callable from Numba."""

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, call: Any, packed: Any) -> Any:
            given = zip(cgutils.unpack_tuple(builder, packed[0]), call.args[0], strict=True)
            values = [
                context.cast(builder, v, t, a) for (v, t), a in zip(given, arguments, strict=True)
            ]
            value = emit(Vectors(builder), *values)
            if isinstance(result, types.UniTuple):
                return cgutils.pack_array(builder, value)
            return context.get_dummy_value() if value is None else value

        def typed(_: Any, *given: Any) -> Any:
            return signature(result, types.StarArgTuple.from_types(given)), generate

        made: Callable[..., Any] = intrinsic(typed)
        return made

    return decorate


def on_scalars(formula: Callable[..., Sequence[Lanes]], results: int) -> Callable[..., Any]:
    """A float64 formula, callable from Numba."""

    @native(
        types.UniTuple(types.float64, results),
        *[types.float64] * len(inspect.signature(formula).parameters),
    )
    def apply(vectors: Vectors, *values: Any) -> list[Any]:
        return [x.value for x in formula(*(Lanes(vectors, v, torch.float64) for v in values))]

    return apply


def reader(dtype: torch.dtype) -> Callable[..., Any]:
    """read(address): the element there, as a float64."""
    return native(types.float64, types.int64)(
        lambda vectors, address: vectors.load(address, dtype, 0).to(torch.float64).value
    )


def stack(size: int, dtype: torch.dtype = torch.int64) -> Callable[..., Any]:
    """allocate(): a pointer to `size` elements on the stack, int64 or float64."""

    @native(FLOATS if dtype.is_floating_point else JOB)
    def allocate(vectors: Vectors) -> Any:
        with vectors.builder.goto_entry_block():
            pointer = vectors.builder.alloca(element(dtype), size)
        pointer.align = 64
        return pointer

    return allocate


@native(types.int64, JOB)
def address_of(vectors: Vectors, pointer: Any) -> Any:
    return vectors.builder.ptrtoint(pointer, I64)


@native(FLOATS, types.int64)
def floats_at(vectors: Vectors, address: Any) -> Any:
    return vectors.builder.inttoptr(address, ir.DoubleType().as_pointer())


@native(types.int64, JOB, types.int64)
def count_up(vectors: Vectors, job: Any, place: Any) -> Any:
    """Add one to a word and return what it held. Earlier callers' writes are then visible."""
    word = vectors.builder.gep(job, [place])
    return vectors.builder.atomic_rmw("add", word, I64(1), "acq_rel")


@native(types.void, *[types.int64] * 3)
def run_task(vectors: Vectors, entry: Any, job: Any, task: Any) -> None:
    """Call a kernel's `task` entry on the job at an address."""
    builder = vectors.builder
    function = builder.inttoptr(entry, TASK.as_pointer())
    builder.call(function, [builder.inttoptr(job, I64.as_pointer()), task])
