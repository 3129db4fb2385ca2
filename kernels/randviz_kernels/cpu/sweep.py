"""The inner loop of the reductions: adding rows of elements to the sums of a tile's lanes."""

from collections.abc import Callable
from typing import Any, cast

import torch
from numba import types
from numba.core import cgutils
from torch import float64

from ..formulas import moments
from ..formulas.lanes import Lanes, where
from .jit import I64, native
from .jobs import MOST_LANES
from .reduce import Variant, vector_lanes
from .vectors import I32, Vectors

# A tile's state is a row of float64 for each of these, with a column per lane.
PIVOT, SCALE, TOTAL, SQUARES = range(0, 4 * MOST_LANES, MOST_LANES)
STATE_WORDS = 4 * MOST_LANES
CACHE_LINE = 64
import os

PF = int(os.environ.get("PF", 2048))


def sweeper(variant: Variant) -> Callable[..., Any]:
    """sweep(state, address, width, fold, lane_step, count, step), with steps in bytes.

    It adds `count` inputs to each of `width` outputs, `fold` at a time.
    """

    @native(types.void, types.CPointer(types.float64), *[types.int64] * 6)
    def sweep(vectors: Vectors, state: Any, *values: Any) -> None:
        address, width, fold, lane_step, count, step = (
            Lanes(vectors, v, torch.int64) for v in values
        )
        builder, row_step = vectors.builder, step * fold
        whole = where(fold > 1, count / vector_lanes(), count)
        # Few rows are read side by side, as the hardware prefetches few streams. Short batches also
        # keep the chains of additions short.
        single = width * fold <= vector_lanes()
        batch = where(single, whole.like(64), 8)
        ahead = where(row_step < PF // 8, step.like(PF), row_step * 8)
        # The last turn takes what is left of a folded row.
        with cgutils.for_range_slice(builder, I64(0), (whole + batch).value, batch.value) as (
            turn,
            _,
        ):
            row = Lanes(vectors, turn, torch.int64).at_most(whole)
            rows = (whole - row).at_most(batch).at_least(1)
            lanes, done = width * where(row < whole, fold, count - whole * fold), I64(0)
            for size in vector_lanes(), 4, 1:
                stop = (lanes & -size).value
                with cgutils.for_range_slice(builder, done, stop, I64(size)) as (lane, _):
                    start = address + row * row_step + lane_step * Lanes(vectors, lane, torch.int64)
                    sums = builder.ptrtoint(builder.gep(state, [lane]), I64)
                    _add_rows(variant, size, sums, start, lane_step, rows, row_step, ahead)
                done = stop

    return sweep


def _add_rows(
    variant: Variant,
    width: int,
    state: Any,
    address: Lanes,
    lane_step: Lanes,
    rows: Lanes,
    row_step: Lanes,
    ahead: Lanes,
) -> None:
    vectors = cast(Vectors, address.target)
    builder = vectors.builder

    def at(row: int) -> Any:
        return builder.add(state, I64(8 * row))

    pivot, scale = (vectors.load(at(row), float64, width) for row in (PIVOT, SCALE))
    fields = (TOTAL, SQUARES)[: 1 + variant.spread]
    zero = pivot.value.type(None)
    slots = {row: cgutils.alloca_once_value(builder, zero) for row in (TOTAL, SQUARES)}

    with cgutils.for_range(builder, rows.value) as loop:
        start = address + row_step * Lanes(vectors, loop.index, torch.int64)
        x = _elements(variant, vectors, width, start, lane_step).to(float64)
        for line in range(0, width * variant.dtype.itemsize * (width > 4), CACHE_LINE):
            vectors.prefetch((start + ahead + line).value)
        total, squares = (Lanes(vectors, builder.load(s), float64) for s in slots.values())
        if variant.guarded:
            x = x * scale
        sums = moments.accumulate(x, pivot, total, squares) if variant.spread else (total + x,)
        for row, value in zip(fields, sums, strict=True):
            builder.store(value.value, slots[row])

    for row in fields:
        old, new = (
            vectors.load(at(row), float64, width),
            Lanes(vectors, builder.load(slots[row]), float64),
        )
        vectors.store(at(row), old + new)


def _elements(variant: Variant, vectors: Vectors, width: int, address: Lanes, step: Lanes) -> Lanes:
    x = vectors.load(address.value, variant.dtype, width)
    if variant.lane_stride == 1:
        return x
    builder, gathered = vectors.builder, x.value.type(None)  # the unused load is optimised away
    for lane in range(width):
        one = vectors.load((address + step * lane).value, variant.dtype, 0)
        gathered = builder.insert_element(gathered, one.value, I32(lane))
    return Lanes(vectors, gathered, variant.dtype)
