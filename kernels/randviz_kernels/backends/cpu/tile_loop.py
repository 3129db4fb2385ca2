"""Sampling with strides: gather a tile of each parameter, run the dense kernel, and scatter."""

from typing import Any

import torch
from numba import types
from numba.core import cgutils

from ...runtime.recipes import MOST_TENSORS
from .jit import address_of, native, run_task, stack, to_llvm
from .jobs import (
    COUNT,
    FIRST,
    INVALID,
    KERNEL,
    OUT,
    RANK,
    SAMPLING_WORDS,
    SIZES,
    TASK_ELEMENTS,
    TENSORS,
)
from .vectors import I64, Vectors

TILE = 2048
MOST_AXES = 64
# Starting a copy costs about as much as copying this many elements.
SHORT_ROW = 32
_WORDS = {1: torch.uint8, 2: torch.uint16, 4: torch.uint32, 8: torch.uint64}


@native(types.void, *[types.int64] * 6)
def copy(
    vectors: Vectors, to: Any, to_step: Any, source: Any, step: Any, count: Any, size: Any
) -> None:
    """Copy a row. The loops with constant steps are there to be vectorised."""
    builder, done = vectors.builder, vectors.builder.append_basic_block()
    for width, dtype in _WORDS.items():
        for steps in (I64(width), I64(width)), (I64(width), I64(0)), (to_step, step):
            pairs = zip((size, to_step, step), (I64(width), *steps), strict=True)
            a, b, c = (builder.icmp_signed("==", *pair) for pair in pairs)
            with builder.if_then(builder.and_(a, builder.and_(b, c))):
                first = vectors.load(source, dtype, 0)
                with cgutils.for_range(builder, count) as loop:
                    there, here = (builder.mul(loop.index, x) for x in steps)
                    fixed = steps[1] == I64(0)
                    value = first if fixed else vectors.load(builder.add(source, here), dtype, 0)
                    vectors.store(builder.add(to, there), value)
                builder.branch(done)
    builder.branch(done)
    builder.position_at_end(done)


def build(symbol: str) -> Any:
    new_job, new_tiles, new_index = (
        stack(SAMPLING_WORDS),
        stack((1 + MOST_TENSORS) * TILE),
        stack(MOST_AXES),
    )

    def sample_tiles(job: Any, first: int, stop: int) -> None:
        dense, tiles, index = new_job(), address_of(new_tiles()), new_index()
        rank, tensors = job[RANK], job[TENSORS]
        for start in range(first * TASK_ELEMENTS, min(stop * TASK_ELEMENTS, job[COUNT]), TILE):
            for word in range(SAMPLING_WORDS):
                dense[word] = job[word]
            count = min(TILE, job[COUNT] - start)
            dense[FIRST], dense[COUNT] = start, count
            # The output is tensor 0 and comes last: the kernel runs just before it is copied.
            for tensor in range(tensors - 1, -1, -1):
                entry = SIZES + rank + tensor * (rank + 2)
                place, size, steps = job[entry], job[entry + 1], entry + 2
                address, rest, span, contiguous = job[place], start, size, True
                for axis in range(rank):
                    index[axis], rest = rest % job[SIZES + axis], rest // job[SIZES + axis]
                    address += index[axis] * job[steps + axis]
                    contiguous &= job[steps + axis] == span
                    span *= job[SIZES + axis]
                direct = contiguous or (job[steps] == size and index[0] + count <= job[SIZES])
                tile = tiles + 8 * TILE * tensor
                dense[place] = address if direct else tile
                if place == OUT:
                    run_task(job[KERNEL], address_of(dense), 0)
                left = 0 if direct else count
                while left:
                    run = min(left, job[SIZES] - index[0])
                    copies, length, tile_step, step, rows = 1, run, size, job[steps], 1
                    if rank > 1 and run == job[SIZES] and run < SHORT_ROW:  # a column at a time
                        rows = min(left // run, job[SIZES + 1] - index[1])
                        copies, length, tile_step, step = run, rows, run * size, job[steps + 1]
                        index[1] += rows - 1
                    for i in range(copies):
                        ends = (tile + i * size, tile_step, address + i * job[steps], step)
                        if place == OUT:
                            ends = (ends[2], ends[3], ends[0], ends[1])
                        copy(ends[0], ends[1], ends[2], ends[3], length, size)
                    tile, left = tile + rows * run * size, left - rows * run
                    address += (rows - 1) * step
                    address -= index[0] * job[steps]
                    index[0] = 0
                    for axis in range(1, rank):
                        index[axis] += 1
                        address += job[steps + axis]
                        if index[axis] < job[SIZES + axis]:
                            break
                        address -= index[axis] * job[steps + axis]
                        index[axis] = 0
            if dense[INVALID]:
                job[INVALID] = 1

    return to_llvm(sample_tiles, symbol)
