"""The reduction kernel: summarise one chunk of one tile of outputs at a time."""

from collections.abc import Callable
from typing import Any

import torch
from numba import types
from numba.core import cgutils

from ...reducers import pivots
from . import jobs
from .jit import (
    JOB,
    address_of,
    count_up,
    floats_at,
    inlined,
    native,
    on_scalars,
    reader,
    stack,
    to_llvm,
)
from .reduce import Variant
from .summaries import (
    PITCH,
    PIVOT,
    ROWS,
    SCALE,
    SQUARES,
    TOTAL,
    finisher,
    folder,
    merger,
)
from .sweep import sweeper
from .vectors import I64, Vectors


@native(types.int64, JOB, *[types.int64] * 3)
def locate(vectors: Vectors, job: Any, sizes: Any, steps: Any, index: Any) -> Any:
    """The offset of a flat index into the three axes that the job has at these places."""
    builder = vectors.builder

    def word(place: Any, axis: int) -> Any:
        return builder.load(builder.gep(job, [builder.add(place, I64(axis))]))

    offset = cgutils.alloca_once_value(builder, builder.mul(index, word(steps, 2)))
    with builder.if_then(builder.icmp_signed(">=", index, word(sizes, 2))):  # division is slow
        total = I64(0)
        for axis in 2, 1, 0:
            along = builder.urem(index, word(sizes, axis)) if axis else index
            total = builder.add(total, builder.mul(along, word(steps, axis)))
            index = builder.udiv(index, word(sizes, axis))
        builder.store(total, offset)
    return builder.load(offset)


def build(symbol: str, variant: Variant) -> Any:
    new_state = stack(len(ROWS) * PITCH, torch.float64)
    fields, is_split = variant.fields, variant.split
    summarise, merge, finish = _summariser(variant), merger(variant), finisher(variant)

    def reduce(job: Any, first: int, stop: int) -> None:
        state, splits = new_state(), job[jobs.SPLITS]
        divisor = floats_at(address_of(job))[jobs.DIVISOR]
        for chunk in range(first * job[jobs.BATCH], min(stop * job[jobs.BATCH], job[jobs.CHUNKS])):
            tile, split = divmod(chunk, splits) if is_split else (chunk, 0)
            source = job[jobs.SOURCE] + locate(job, jobs.TILES, jobs.TILE_SOURCES, tile)
            column = locate(job, jobs.TILES, jobs.TILE_COLUMNS, tile)
            width = min(job[jobs.WIDTH], job[jobs.COLUMNS] - column)
            summarise(state, job, source, width, split * job[jobs.CHUNK])
            if is_split:  # whichever thread ends a tile's last chunk merges them all
                parts = floats_at(job[jobs.PARTIALS] + 8 * fields * job[jobs.WIDTH] * splits * tile)
                for row in range(fields):
                    for i in range(width):
                        parts[(row * splits + split) * width + i] = state[row * PITCH + i]
                if count_up(job, jobs.FINISHED + tile) < splits - 1:
                    continue
                merge(state, parts, job, width)
            place = locate(job, jobs.TILES, jobs.TILE_RESULTS, tile)
            result, mean = job[jobs.RESULT] + place, job[jobs.MEAN] + place
            finish(state, width, result, mean, job[jobs.RESULT_STEP], job[jobs.INPUTS], divisor)

    return to_llvm(reduce, symbol)


def _summariser(variant: Variant) -> Callable[..., Any]:
    """summarise(state, job, source, width, first): the chunk that starts at input `first`."""
    centred, guarded, along = variant.reduction.centred, variant.guarded, variant.along
    is_pair, first_start, second_start = (
        len(variant.start) == 2,
        variant.start[0],
        variant.start[-1],
    )
    as_pivot, fold = on_scalars(variant.reduction.as_pivot, 1), folder(variant)
    sweep, read = sweeper(variant), reader(variant.dtype)
    scale_for = on_scalars(pivots.scale_for, 1)

    @inlined
    def summarise(state: Any, job: Any, source: int, width: int, first: int) -> None:
        groups, column_step = 1 if along else job[jobs.FOLD], job[jobs.COLUMN_STEP]
        run, step = job[jobs.REDUCED + 2], job[jobs.REDUCED_STEPS + 2]
        length = min(job[jobs.CHUNK], job[jobs.INPUTS] - first)
        origin = source + locate(job, jobs.REDUCED, jobs.REDUCED_STEPS, first)

        # The pivot is the first element. Guarded, a trial over a sixteenth of the chunk moves
        # it to the mean; and a chunk whose values prove extreme starts again, rescaled.
        fresh, rescaled, trial = True, False, guarded
        while True:
            if centred:
                for i in range(width if fresh else 0):
                    scale = state[SCALE + i] = state[SCALE + i] if rescaled else 1.0
                    (state[PIVOT + i],) = as_pivot(read(origin + i * column_step) * scale)
                for i in range(width * groups - width):
                    state[PIVOT + width + i] = state[PIVOT + i]
                    state[SCALE + width + i] = state[SCALE + i]
            for i in range(width * groups):
                state[TOTAL + i] = first_start
                if is_pair:
                    state[SQUARES + i] = second_start

            taken = min(length, max(32, length // 16)) if trial else length
            position, done = first, first % run if first >= run else first
            while position < first + taken:
                address = source + locate(job, jobs.REDUCED, jobs.REDUCED_STEPS, position)
                rows = min(run - done, first + taken - position)
                sweep(state, address, width, column_step, rows, step, groups)
                position, done = position + rows, 0
            fold(state, PITCH, groups, width)

            if not guarded:
                break
            fresh = False
            for i in range(width):
                if trial:
                    (state[PIVOT + i],) = as_pivot(state[PIVOT + i] + state[TOTAL + i] / taken)
                elif not rescaled:
                    (state[SCALE + i],) = scale_for(state[PIVOT + i], state[SQUARES + i])
                    fresh |= state[SCALE + i] != 1
            if not (trial or fresh):
                break
            trial, rescaled = fresh, rescaled or fresh

    return summarise
