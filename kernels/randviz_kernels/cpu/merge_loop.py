"""The end of a reduction: merging the summaries of an output's chunks, and storing the result."""

from collections.abc import Callable
from typing import Any

import torch
from numba import types
from numba.core import cgutils

from ..formulas import moments
from ..formulas.lanes import Lanes
from .jit import I64, address_of, claim, floats_at, native, on_scalars
from .jobs import (
    CHUNK,
    DIVISOR,
    KEPT,
    MEAN,
    MERGED_TOGETHER,
    PARTIAL_WORDS,
    PARTIALS,
    REDUCED,
    RESULT,
    RESULT_STEPS,
    SPLITS,
)
from .reduce import Variant
from .vectors import Vectors

# Summaries are added in groups, to keep the chains of additions short.
GROUP = 128


@native(types.int64, types.CPointer(types.int64), *[types.int64] * 3)
def locate(vectors: Vectors, job: Any, sizes: Any, steps: Any, index: Any) -> Any:
    """The offset in bytes of a flat index into the three axes that the job has at these places."""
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


def finisher(variant: Variant) -> Callable[..., Any]:
    """finish(result, mean, pivot, total, squares, scale, count, divisor), with two addresses."""

    @native(types.void, types.int64, types.int64, *[types.float64] * 6)
    def finish(vectors: Vectors, result: Any, mean: Any, *values: Any) -> None:
        results = moments.finish(variant.op, *(Lanes(vectors, v, torch.float64) for v in values))
        for address, value in zip((result, mean), results, strict=False):
            vectors.store(address, value.to(variant.result_dtype))

    return finish


def build(variant: Variant) -> Callable[[Any], None]:
    finish, spread, guarded = finisher(variant), variant.spread, variant.guarded
    move, as_pivot = on_scalars(moments.move, 2), on_scalars(moments.as_pivot, 1)

    def merge(job: Any) -> None:
        partials, splits, chunk = floats_at(job[PARTIALS]), job[SPLITS], job[CHUNK]
        outputs = job[KEPT] * job[KEPT + 1] * job[KEPT + 2]
        count = job[REDUCED] * job[REDUCED + 1] * job[REDUCED + 2]
        divisor, step = floats_at(address_of(job))[DIVISOR], PARTIAL_WORDS * outputs
        while True:
            start = claim(job) * MERGED_TOGETHER
            if start >= outputs:
                return
            for output in range(start, min(start + MERGED_TOGETHER, outputs)):
                first = PARTIAL_WORDS * output
                scale = partials[first + 3]
                for split in range(splits if guarded else 0):
                    scale = min(scale, partials[first + split * step + 3])
                pivot = partials[first] * (scale / partials[first + 3])
                total = squares = 0.0
                for _ in range(1 + spread):  # the first turn finds the mean
                    (pivot,) = as_pivot(pivot + total / count)
                    total = squares = 0.0
                    for group in range(0, splits, GROUP):
                        group_total = group_squares = 0.0
                        for split in range(group, min(group + GROUP, splits)):
                            at = first + split * step
                            ratio = scale / partials[at + 3] if guarded else 1.0
                            size = min(chunk, count - split * chunk)
                            moved = move(
                                size, partials[at], partials[at + 1], partials[at + 2], ratio, pivot
                            )
                            group_total, group_squares = (
                                group_total + moved[0],
                                group_squares + moved[1],
                            )
                        total, squares = total + group_total, squares + group_squares
                place = locate(job, KEPT, RESULT_STEPS, output)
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

    return merge
