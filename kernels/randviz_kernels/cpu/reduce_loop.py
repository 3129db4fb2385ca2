"""The reduction kernel: summarise one chunk of one tile of outputs at a time."""

from collections.abc import Callable
from typing import Any

import torch

from ..formulas import moments
from .jit import address_of, claim, floats_at, on_scalars, reader, stack
from .jobs import (
    BATCH,
    CHUNK,
    DIVISOR,
    FOLD,
    KEPT,
    KEPT_STEPS,
    LANE_STEP,
    MEAN,
    PARTIAL_WORDS,
    PARTIALS,
    REDUCED,
    REDUCED_STEPS,
    RESULT,
    RESULT_STEPS,
    SOURCE,
    SPLITS,
    WIDTH,
)
from .merge_loop import finisher, locate
from .reduce import Variant
from .sweep import PIVOT, SCALE, SQUARES, STATE_WORDS, TOTAL, sweeper


def build(variant: Variant) -> Callable[[Any], None]:
    spread, guarded, along = variant.spread, variant.guarded, variant.along
    new_state, read = stack(STATE_WORDS, torch.float64), reader(variant.dtype)
    sweep, finish = sweeper(variant), finisher(variant)
    as_pivot, scale_for = on_scalars(moments.as_pivot, 1), on_scalars(moments.scale_for, 1)

    def summarise(job: Any) -> None:
        state = new_state()
        fold, splits = 1 if along else job[FOLD], job[SPLITS]
        columns, run = job[KEPT + 2], job[REDUCED + 2]
        count, step = job[REDUCED] * job[REDUCED + 1] * run, job[REDUCED_STEPS + 2]
        outputs, divisor = job[KEPT] * job[KEPT + 1] * columns, floats_at(address_of(job))[DIVISOR]
        tiles = (columns + job[WIDTH] - 1) // job[WIDTH]
        chunks = job[KEPT] * job[KEPT + 1] * tiles * splits
        chunk = stop = 0
        while True:
            if chunk == stop:
                chunk = claim(job) * job[BATCH]
                stop = chunk + job[BATCH]
            if chunk >= chunks:
                return
            tile, split = divmod(chunk, splits) if splits > 1 else (chunk, 0)
            outer, column = divmod(tile, tiles) if tile >= tiles else (0, tile)
            column *= job[WIDTH]
            width = 1 if along else min(job[WIDTH], columns - column)
            output = outer * columns + column
            source = job[SOURCE] + locate(job, KEPT, KEPT_STEPS, output)
            first = split * job[CHUNK]
            length = min(job[CHUNK], count - first)
            origin = source + locate(job, REDUCED, REDUCED_STEPS, first)

            # The pivot is the first element. Guarded, a trial over a sixteenth of the chunk moves
            # it to the mean; and a chunk whose values prove extreme starts again, rescaled.
            fresh, rescaled, trial = True, False, guarded
            while True:
                for i in range(width if spread else 0):
                    scale = state[SCALE + i] = state[SCALE + i] if rescaled else 1.0
                    if fresh:
                        (state[PIVOT + i],) = as_pivot(
                            read(origin + i * job[KEPT_STEPS + 2]) * scale
                        )
                for i in range(width * fold - width if spread else 0):
                    state[PIVOT + width + i], state[SCALE + width + i] = (
                        state[PIVOT + i],
                        state[SCALE + i],
                    )
                for i in range(width * fold):
                    state[TOTAL + i] = state[SQUARES + i] = 0.0

                taken = min(length, max(32, length // 16)) if trial else length
                position = first
                while position < first + taken:
                    address = source + locate(job, REDUCED, REDUCED_STEPS, position)
                    done = position % run if position >= run else position
                    rows = min(run - done, first + taken - position)
                    sweep(state, address, width, fold, job[LANE_STEP], rows, step)
                    position += rows

                lanes = width * fold
                while lanes > width:
                    lanes >>= 1
                    for i in range(lanes):
                        state[TOTAL + i] += state[TOTAL + lanes + i]
                        if spread:
                            state[SQUARES + i] += state[SQUARES + lanes + i]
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

            place = locate(job, KEPT, RESULT_STEPS, output)
            for i in range(width):
                pivot, scale = (
                    state[PIVOT + i] if spread else 0.0,
                    state[SCALE + i] if guarded else 1.0,
                )
                total, squares = state[TOTAL + i], state[SQUARES + i]
                if splits == 1:
                    finish(
                        job[RESULT] + place,
                        job[MEAN] + place,
                        pivot,
                        total,
                        squares,
                        scale,
                        count,
                        divisor,
                    )
                    place += job[RESULT_STEPS + 2]
                else:
                    partial = floats_at(
                        job[PARTIALS] + 8 * PARTIAL_WORDS * (split * outputs + output + i)
                    )
                    partial[0], partial[1], partial[2], partial[3] = pivot, total, squares, scale
            chunk += 1

    return summarise
