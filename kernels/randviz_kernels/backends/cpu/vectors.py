"""Lanes as LLVM vectors. Explicit vectors leave nothing to the whims of a loop vectoriser."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from llvmlite import ir
from numba.core import cgutils
from torch import bfloat16, float16, float32, int16, int32

from ...dtypes import stored_as
from ...language.lanes import Lanes, where
from .cache import has, processor

# The builder's method for floats, signed integers and unsigned integers.
_ARITHMETIC = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "div": ("fdiv", "sdiv", "udiv"),
    "neg": ("fneg", "neg", "neg"),
    "and": (None, "and_", "and_"),
    "or": (None, "or_", "or_"),
    "xor": (None, "xor", "xor"),
    "shl": (None, "shl", "shl"),
    "shr": (None, "ashr", "lshr"),
    "where": ("select",) * 3,
}
_COMPARE = "fcmp_ordered", "icmp_signed", "icmp_unsigned"
_RELATIONS = {"lt": "<", "le": "<=", "eq": "==", "min": "<", "max": ">"}
_INTRINSICS = {"fma": "fma", "sqrt": "sqrt", "floor": "floor", "ceil": "ceil", "abs": "fabs"}
I32, I64 = ir.IntType(32), ir.IntType(64)
CACHE_LINE = 64
# How far ahead to ask for memory. One core cannot keep memory busy on the hardware's guesses alone.
PREFETCH_BYTES = 4096


def element(dtype: torch.dtype) -> Any:
    """16-bit floats are held as integers: LLVM's types need run-time helpers on older CPUs."""
    floats = {float32: ir.FloatType(), torch.float64: ir.DoubleType()}
    return floats.get(dtype, ir.IntType(1 if dtype == torch.bool else 8 * dtype.itemsize))


class Vectors:
    """The CPU's `Backend`. A scalar stands for the same value in every lane."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder
        self._open: list[Any] = []  # where each unfinished branch ends, or each loop starts

    def constant(self, value: float, dtype: torch.dtype) -> Any:
        if dtype == float32:  # past its range a value becomes infinity, where llvmlite would raise
            value = ctypes.c_float(value).value
        return element(dtype)(float(value) if dtype.is_floating_point else value)

    def shortcut(self, function: Callable[..., Lanes], x: Lanes, *args: Any) -> Lanes | None:
        """Two of Philox's steps only move bytes about, which LLVM does not see for itself."""
        if function.__name__ == "splice":
            return self._pick_bytes(x, args[0], [args[1] >> 4 * place & 7 for place in range(4)])
        if function.__name__ == "join":
            return self._pick_bytes(x, args[0], [0, 1, 2, 3, 8, 9, 10, 11])
        return None

    def emit(self, op: str, dtype: torch.dtype, *operands: Lanes) -> Any:
        count = max(getattr(x.value.type, "count", 0) for x in operands)
        values = [self.splat(x.value, count) for x in operands]
        source = operands[0].dtype
        kind = 0 if source.is_floating_point else 1 if source.is_signed else 2
        if op in _ARITHMETIC:
            return getattr(self.builder, str(_ARITHMETIC[op][kind]))(*values)
        if op in _RELATIONS:
            holds = getattr(self.builder, _COMPARE[kind])(_RELATIONS[op], *values)
            return holds if dtype == torch.bool else self.builder.select(holds, *values)
        if op in _INTRINSICS:
            suffix = f"{f'v{count}' if count else ''}f{operands[0].width}"
            return self.call(f"llvm.{_INTRINSICS[op]}.{suffix}", values[0].type, *values)
        if op == "convert":
            return self._convert(operands[0], dtype)
        if op == "lookup":
            return self._gather(values[0], dtype, count)
        if op in ("view", "halves"):
            count *= source.itemsize // dtype.itemsize
            return self.builder.bitcast(values[0], _typed(element(dtype), count))
        if op == "interleave":
            return self.shuffle(
                values[0], values[1], [i // 2 + i % 2 * count for i in range(2 * count)]
            )
        return self.shuffle(values[0], values[0], list(range(("even", "odd").index(op), count, 2)))

    def variable(self, initial: Lanes, lanes: int = 0) -> tuple[Any, torch.dtype]:
        slot = cgutils.alloca_once(self.builder, _typed(element(initial.dtype), lanes))
        self.write((slot, initial.dtype), initial)
        return slot, initial.dtype

    def read(self, variable: tuple[Any, torch.dtype]) -> Lanes:
        return Lanes(self, self.builder.load(variable[0]), variable[1])

    def write(self, variable: tuple[Any, torch.dtype], value: Lanes) -> None:
        lanes = getattr(variable[0].allocated_type, "count", 0)
        self.builder.store(self.splat(value.value, lanes), variable[0])

    def begin_if_any(self, condition: Lanes) -> None:
        inside, after = (self.builder.append_basic_block() for _ in range(2))
        self.builder.cbranch(self._any(condition), inside, after)
        self.builder.position_at_end(inside)
        self._open.append(after)

    def end_if(self) -> None:
        self._go_to(self._open.pop())

    def begin_loop(self) -> None:
        self._open.append(self.builder.append_basic_block())
        self._go_to(self._open[-1])

    def repeat_if_any(self, condition: Lanes) -> None:
        after = self.builder.append_basic_block()
        self.builder.cbranch(self._any(condition), self._open.pop(), after)
        self.builder.position_at_end(after)

    @contextmanager
    def if_any(self, condition: Lanes) -> Iterator[None]:
        self.begin_if_any(condition)
        yield
        self.end_if()

    @contextmanager
    def while_positive(self, variable: tuple[Any, torch.dtype]) -> Iterator[Lanes]:
        with self.if_any(self.read(variable) > 0):
            self.begin_loop()
            yield self.read(variable)
            self.repeat_if_any(self.read(variable) > 0)

    @contextmanager
    def range(self, start: Lanes | int, stop: Lanes, step: int = 1) -> Iterator[Lanes]:
        first = stop.like(start).value
        with cgutils.for_range_slice(self.builder, first, stop.value, I64(step)) as (i, _):
            yield Lanes(self, i, torch.int64)

    def numbered(self, count: int, dtype: torch.dtype) -> Lanes:
        """0, 1, 2 and so on."""
        return Lanes(self, _typed(element(dtype), count)(list(range(count))), dtype)

    def _any(self, condition: Lanes) -> Any:
        if not (count := getattr(condition.value.type, "count", 0)):
            return condition.value
        return self.call(f"llvm.vector.reduce.or.v{count}i1", ir.IntType(1), condition.value)

    def _go_to(self, block: Any) -> None:
        self.builder.branch(block)
        self.builder.position_at_end(block)

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments)

    def shuffle(self, a: Any, b: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(a, b, ir.VectorType(I32, len(lanes))(lanes))

    def splat(self, value: Any, count: int) -> Any:
        if not count or isinstance(value.type, ir.VectorType):
            return value
        one = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, I32(0))
        return self.shuffle(one, one, [0] * count)

    def address(self, pointer: Any, index: Lanes) -> Any:
        return self.builder.ptrtoint(self.builder.gep(pointer, [index.value]), I64)

    def load(self, address: Any, dtype: torch.dtype, count: int) -> Lanes:
        """`count` neighbouring elements at an integer address, or a scalar if count is 0."""
        dtype = stored_as(dtype)
        pointer = self.builder.inttoptr(address, _typed(element(dtype), count).as_pointer())
        return Lanes(self, self.builder.load(pointer, align=1), dtype)

    def store(self, address: Any, x: Lanes) -> None:
        pointer = self.builder.inttoptr(address, x.value.type.as_pointer())
        self.builder.store(x.value, pointer, align=1)

    def stream(self, address: Any, x: Lanes) -> None:
        """Store past the caches, at a multiple of a cache line or of the vector's size."""
        pointer = self.builder.inttoptr(address, x.value.type.as_pointer())
        align = min(CACHE_LINE, x.value.type.count * x.dtype.itemsize)
        hint = self.builder.module.add_metadata([I32(1)])
        self.builder.store(x.value, pointer, align=align).set_metadata("nontemporal", hint)

    def prefetch(self, address: Any) -> None:
        pointer = self.builder.inttoptr(address, cgutils.voidptr_t)
        self.call("llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))

    def _gather(self, addresses: Any, dtype: torch.dtype, count: int) -> Any:
        """One load for each lane. The gather instructions are no faster on many processors."""
        if not count:
            return self.load(addresses, dtype, 0).value
        values = _typed(element(dtype), count)(None)
        for lane in map(I32, range(count)):
            one = self.load(self.builder.extract_element(addresses, lane), dtype, 0)
            values = self.builder.insert_element(values, one.value, lane)
        return values

    def _pick_bytes(self, a: Lanes, b: Lanes, places: list[int]) -> Lanes:
        """In each lane, the bytes at these places among those of a and then b."""
        size = len(places)
        total = size * a.value.type.count
        picks = [
            lane + p % size + p // size * total for lane in range(0, total, size) for p in places
        ]
        both = (self.builder.bitcast(x.value, _typed(ir.IntType(8), total)) for x in (a, b))
        return Lanes(
            self,
            self.builder.bitcast(self.shuffle(next(both), next(both), picks), a.value.type),
            a.dtype,
        )

    def _convert(self, x: Lanes, dtype: torch.dtype) -> Any:
        count = getattr(x.value.type, "count", 0)
        if x.dtype == torch.bool and dtype in (float16, bfloat16):
            return (x.to(int16) * (0x3C00 if dtype == float16 else 0x3F80)).value
        if x.dtype in (float16, bfloat16):
            return self._widen(x, count).to(dtype).value
        if dtype in (float16, bfloat16):
            return self._narrow(x.to(float32), dtype, count).value
        wider = dtype.itemsize > x.dtype.itemsize or x.dtype == torch.bool
        if x.dtype.is_floating_point and dtype.is_floating_point:
            how = "fpext" if wider else "fptrunc"
        elif x.dtype.is_floating_point:
            how = "fptosi" if dtype.is_signed else "fptoui"
        elif dtype.is_floating_point:
            how = "sitofp" if x.dtype.is_signed else "uitofp"
        else:
            how = "trunc" if not wider else "sext" if x.dtype.is_signed else "zext"
        return getattr(self.builder, how)(x.value, _typed(element(dtype), count))

    def _widen(self, x: Lanes, count: int) -> Lanes:
        if x.dtype == bfloat16:
            return (x.view(torch.uint16).to(int32) << 16).view(float32)
        if _converts_halves():
            half = self.builder.bitcast(x.value, _typed(ir.HalfType(), count))
            return Lanes(self, self.builder.fpext(half, _typed(ir.FloatType(), count)), float32)
        bits = x.view(int16).to(int32)
        shifted = (bits & 0x7FFF) << 13
        size = (shifted.view(float32) * 2.0**112).view(int32)  # moves the exponent's bias
        size = where(shifted < 0x0F800000, size, shifted | 0x7F800000)
        return (size | (bits & -(2**31))).view(float32)

    def _narrow(self, x: Lanes, dtype: torch.dtype, count: int) -> Lanes:
        bits = x.view(int32)
        if dtype == bfloat16:
            rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
            return where(x.equals(x), rounded, 0x7FC0).to(int16)
        if _converts_halves():
            half = self.builder.fptrunc(x.value, _typed(ir.HalfType(), count))
            return Lanes(self, self.builder.bitcast(half, _typed(element(int16), count)), int16)
        size = bits & 0x7FFFFFFF
        normal = ((size - (112 << 23) + 0xFFF + ((size >> 13) & 1)) >> 13).at_most(0x7C00)
        subnormal = (abs(x) + 0.5).view(int32) & 0x7FF  # the last place of 0.5 is float16's least
        size = where(x.equals(x), where(abs(x) < 2.0**-14, subnormal, normal), 0x7E00)
        return (size | ((bits >> 16) & 0x8000)).to(int16)


class Buffer:
    """An array on the stack. Its indices are int64 lanes or numbers."""

    def __init__(self, vectors: Vectors, dtype: torch.dtype, size: int) -> None:
        self._vectors, self._dtype = vectors, stored_as(dtype)
        with vectors.builder.goto_entry_block():
            self._start = vectors.builder.alloca(element(self._dtype), size)
        self._start.align = CACHE_LINE

    def address(self) -> Lanes:
        return Lanes(self._vectors, self._vectors.builder.ptrtoint(self._start, I64), torch.int64)

    def load(self, index: Lanes | int, count: int = 0) -> Lanes:
        pointer = self._pointer(index, _typed(element(self._dtype), count))
        return Lanes(self._vectors, self._vectors.builder.load(pointer, align=1), self._dtype)

    def store(self, index: Lanes | int, x: Lanes) -> None:
        self._vectors.builder.store(x.value, self._pointer(index, x.value.type), align=1)

    def _pointer(self, index: Lanes | int, kind: Any) -> Any:
        builder, offset = (
            self._vectors.builder,
            index.value if isinstance(index, Lanes) else I64(index),
        )
        return builder.bitcast(builder.gep(self._start, [offset]), kind.as_pointer())


def _converts_halves() -> bool:
    return has("f16c") or has("neon") or processor()[0].startswith("apple")


def _typed(scalar: Any, count: int) -> Any:
    return ir.VectorType(scalar, count) if count else scalar
