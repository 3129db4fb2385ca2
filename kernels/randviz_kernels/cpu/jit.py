"""Compiling with Numba, and the few operations on raw memory that its loops need."""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.extending import intrinsic

from ..formulas.lanes import Lanes
from .vectors import Vectors, element

I64 = ir.IntType(64)
# Without exceptions or reference counts, the machine code needs nothing from Numba to run.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def to_llvm(body: Callable[[Any], None], symbol: str) -> str:
    """The optimised module of a kernel that takes a pointer to its job."""
    compiled = numba.cfunc(types.void(types.CPointer(types.int64)), **_OPTIONS)(body)
    text: str = compiled.inspect_llvm()
    return text.replace(f"@{compiled.native_name}(", f"@{symbol}(")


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

    @native(types.UniTuple(types.float64, results), *[types.float64] * formula.__code__.co_argcount)
    def call(vectors: Vectors, *values: Any) -> list[Any]:
        return [x.value for x in formula(*(Lanes(vectors, v, torch.float64) for v in values))]

    return call


def reader(dtype: torch.dtype) -> Callable[..., Any]:
    """read(address): the element there, as a float64."""
    return native(types.float64, types.int64)(
        lambda vectors, address: vectors.load(address, dtype, 0).to(torch.float64).value
    )


def stack(size: int, dtype: torch.dtype = torch.int64) -> Callable[..., Any]:
    """allocate(): a pointer to `size` elements on the stack, int64 or float64."""

    @native(types.CPointer(types.float64 if dtype.is_floating_point else types.int64))
    def allocate(vectors: Vectors) -> Any:
        with vectors.builder.goto_entry_block():
            pointer = vectors.builder.alloca(element(dtype), size)
        pointer.align = 64
        return pointer

    return allocate


@native(types.int64, types.CPointer(types.int64))
def address_of(vectors: Vectors, pointer: Any) -> Any:
    return vectors.builder.ptrtoint(pointer, I64)


@native(types.CPointer(types.float64), types.int64)
def floats_at(vectors: Vectors, address: Any) -> Any:
    return vectors.builder.inttoptr(address, ir.DoubleType().as_pointer())


@native(types.int64, types.CPointer(types.int64))
def claim(vectors: Vectors, job: Any) -> Any:
    """The number of the next task. A job's first word counts those handed out."""
    return vectors.builder.atomic_rmw("add", job, I64(1), "monotonic")
