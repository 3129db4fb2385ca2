"""What happens to the states of a tile's outputs: folding, merging across chunks, and finishing.

A summary is four rows of float64, `pitch` apart, with a column for each lane. The first two hold
the reduction's state; they are named for the variance's.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from torch import float64, int64

from ...language.lanes import Lanes, where
from ...reducers import pivots
from ...reducers.declaration import Summary
from . import jobs
from .jit import FLOATS, inlined, native, on_scalars
from .reduce import Variant
from .tiling import MOST_LANES, register_lanes
from .vectors import I64, Vectors

ROWS = range(4)
# The pitch of the summary that a thread works on. Rows a multiple of 4 KiB apart would make
# loads wait for unrelated stores.
PITCH = MOST_LANES + 40
TOTAL, SQUARES, PIVOT, SCALE = (row * PITCH for row in ROWS)

_move = on_scalars(pivots.move, 2)


def folder(variant: Variant) -> Callable[..., Any]:
    """fold(summary, pitch, groups, width) combines groups of `width` lanes into the first.

    Halving keeps chains of additions short.
    """
    is_pair, combine = len(variant.start) == 2, on_scalars(variant.reduction.combine_pairs, 2)

    @inlined
    def fold(summary: Any, pitch: int, groups: int, width: int) -> None:
        while groups > 1:
            half = groups >> 1
            groups -= half
            for i in range(half * width):
                other = i + groups * width
                b, d = (summary[i + pitch], summary[other + pitch]) if is_pair else (0.0, 0.0)
                summary[i], b = combine(summary[i], b, summary[other], d)
                if is_pair:
                    summary[i + pitch] = b

    return fold


def merger(variant: Variant) -> Callable[..., Any]:
    """merge(state, parts, job, width): from the summary `parts`, with a group for each chunk."""
    centred, guarded, rows = variant.reduction.centred, variant.guarded, len(variant.start)
    as_pivot, fold = on_scalars(variant.reduction.as_pivot, 1), folder(variant)

    @inlined
    def merge(state: Any, parts: Any, job: Any, width: int) -> None:
        splits, chunk, inputs = job[jobs.SPLITS], job[jobs.CHUNK], job[jobs.INPUTS]
        pitch = splits * width
        if centred:
            for i in range(width):
                scale = own = parts[3 * pitch + i] if guarded else 1.0
                for split in range(splits if guarded else 0):
                    scale = min(scale, parts[3 * pitch + split * width + i])
                state[SCALE + i], state[TOTAL + i] = scale, 0.0
                state[PIVOT + i] = parts[2 * pitch + i] * (scale / own)
            for last in False, True:  # the first turn finds the mean
                for split in range(splits):
                    size = min(chunk, inputs - split * chunk)
                    for i in range(width):
                        at = split * width + i
                        ratio = state[SCALE + i] / parts[3 * pitch + at] if guarded else 1.0
                        sums = parts[2 * pitch + at], parts[at], parts[pitch + at]
                        total, squares = _move(size, *sums, ratio, state[PIVOT + i])
                        if last:
                            parts[at], parts[pitch + at] = total, squares
                        else:
                            state[TOTAL + i] += total
                for i in range(0 if last else width):
                    (state[PIVOT + i],) = as_pivot(state[PIVOT + i] + state[TOTAL + i] / inputs)
        fold(parts, pitch, splits, width)
        for row in range(rows):
            for i in range(width):
                state[row * PITCH + i] = parts[row * pitch + i]

    return merge


def finisher(variant: Variant) -> Callable[..., Any]:
    """finish(state, width, result, mean, step, count, divisor), with two addresses."""

    @native(types.void, FLOATS, *[types.int64] * 4, *[types.float64] * 2)
    def finish(vectors: Vectors, state: Any, *values: Any) -> None:
        width, *addresses, step = (Lanes(vectors, v, int64) for v in values[:4])
        count, divisor = (Lanes(vectors, v, float64) for v in values[4:])
        size, dtype = register_lanes(), variant.result_dtype
        whole = where(step.equals(dtype.itemsize), width & -size, 0).value
        for start, stop, lanes in (I64(0), whole, size), (whole, width.value, 1):
            with cgutils.for_range_slice(vectors.builder, start, stop, I64(lanes)) as (i, _):
                lane = Lanes(vectors, i, int64)
                *both, pivot, scale = (
                    vectors.load(vectors.address(state, lane + row * PITCH), float64, lanes)
                    for row in ROWS
                )
                scale = scale if variant.guarded else scale.like(1)
                own = tuple(both[: len(variant.start)])
                results = variant.reduction.finish(Summary(own, pivot, scale, count, divisor))
                for address, value in zip(addresses, results, strict=False):
                    vectors.store((address + lane * step).value, value.to(dtype))

    return finish
