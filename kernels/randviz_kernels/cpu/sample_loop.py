"""The sampling kernel: a formula on vectors, over neighbouring elements."""

from collections.abc import Callable
from typing import Any

import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..formulas.lanes import Lanes
from ..recipes import Kernel
from .cache import has
from .jit import I64, JOB, native
from .jobs import COUNT, FIRST, INVALID, KEY, OUT, STREAM, TASK_ELEMENTS
from .vectors import CACHE_LINE, PREFETCH_BYTES, Vectors

# Philox is a long chain of dependent multiplies, so several vectors of blocks go side by side:
# as many, for each width of draw, as ran fastest before registers spilled.
BLOCKS = {8: 8, 16: 8, 32: 16, 64: 16}
AVX512_BLOCKS = {8: 32, 16: 32, 32: 64, 64: 32}


def build(kernel: Kernel) -> Callable[[Any, int, int], None]:
    @native(types.void, JOB, types.int64, types.int64)
    def fill(vectors: Vectors, job: Any, start: Any, stop: Any) -> None:
        _emit_loop(kernel, vectors, job, start, stop)

    def sample(job: Any, first: int, stop: int) -> None:
        fill(job, first * TASK_ELEMENTS, min(stop * TASK_ELEMENTS, job[COUNT]))

    return sample


def _emit_loop(kernel: Kernel, vectors: Vectors, job: Any, start: Any, stop: Any) -> None:
    builder = vectors.builder
    blocks = (AVX512_BLOCKS if has("avx512f") else BLOCKS)[kernel.width]
    step = blocks * kernel.per_block

    def word(place: int) -> Lanes:
        return Lanes(vectors, builder.load(builder.gep(job, [I64(place)])), torch.uint64)

    first, key, stream, out = map(word, (FIRST, KEY, STREAM, OUT))
    words = [word(OUT + 1 + i) for i in range(len(kernel.parameters))]
    # In 64-bit lanes, one instruction multiplies the low halves and no shuffle is needed.
    steps = Lanes(vectors, ir.VectorType(I64, blocks)(list(range(blocks))), torch.uint64)

    with cgutils.for_range_slice(builder, start, stop, I64(step)) as (position, _):
        index = Lanes(vectors, position, torch.uint64)
        left = builder.sub(stop, position)
        short = builder.icmp_signed("<", left, I64(step))

        def place(base: Lanes, dtype: torch.dtype) -> tuple[Any, Any, Any]:
            """Where a vector lies, a spare one for a step that is cut short, and which to use."""
            address = (base + index * dtype.itemsize).value
            spare = cgutils.alloca_once(builder, ir.ArrayType(I64, step * dtype.itemsize // 8))
            spare = builder.ptrtoint(spare, I64)
            for line in range(0, step * dtype.itemsize, CACHE_LINE):
                vectors.prefetch(builder.add(address, I64(PREFETCH_BYTES + line)))
            return address, spare, builder.select(short, spare, address)

        def copy_if_short(to: Any, source: Any, dtype: torch.dtype) -> None:
            with cgutils.if_unlikely(builder, short):
                pointers = (builder.inttoptr(x, cgutils.voidptr_t) for x in (to, source))
                cgutils.raw_memcpy(builder, *pointers, left, dtype.itemsize)

        arguments = list(words)
        for i, parameter in enumerate(kernel.parameters):
            if parameter.stored:
                address, spare, chosen = place(words[i], parameter.stored)
                copy_if_short(spare, address, parameter.stored)
                arguments[i] = vectors.load(chosen, parameter.stored, step)
        values, valid = kernel.evaluate(
            (first + index) / kernel.per_block, steps, key, stream, arguments
        )
        address, spare, chosen = place(out, kernel.dtype)
        vectors.store(chosen, values)
        copy_if_short(address, spare, kernel.dtype)
        if valid is not None:
            all_valid = vectors.call(
                f"llvm.vector.reduce.and.v{step}i1", ir.IntType(1), valid.value
            )
            with cgutils.if_unlikely(builder, builder.not_(all_valid)):
                builder.store(I64(1), builder.gep(job, [I64(INVALID)]))
