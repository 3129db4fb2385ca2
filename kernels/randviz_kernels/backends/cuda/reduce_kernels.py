"""The reduction kernels, as Triton functions that a named entry point calls with its constants.

A program's tile spans KEPT outputs and REDUCED inputs of each. The upper-case arguments that are
called are those of `reduce_formulas`. `total` and `squares` are the reduction's state, named for
the variance's. The sizes of the kept and reduced axes are k and r; ks and rs are their strides in
the input, and os those of the kept axes in the result.
"""
# mypy: ignore-errors
# (Triton evaluates annotations, and its functions take no Python types.)

import triton
import triton.language as tl

from .arrivals import is_last
from .sweep import locate, sweep

# The mean of fewer inputs than this is often too far off for a pivot.
LEAST_TRIAL = tl.constexpr(4)


@triton.jit
def reduce(
    source, result, mean, partials, counters, divisor, outputs, count, chunk, splits,
    k1, k2, ks0, ks1, ks2, os0, os1, os2, r1, r2, rs0, rs1, rs2,
    START: tl.constexpr, STEP_MASKED: tl.constexpr, STEP_FOUR: tl.constexpr, FOLD: tl.constexpr,
    COMBINE: tl.constexpr, FOLD_CHUNKS: tl.constexpr, AS_PIVOT: tl.constexpr,
    SCALE_FOR: tl.constexpr, MOVE: tl.constexpr, FINISH: tl.constexpr, PAIR: tl.constexpr,
    CENTRED: tl.constexpr, WITH_MEAN: tl.constexpr, GUARDED: tl.constexpr, DTYPE: tl.constexpr,
    KEPT_RANK: tl.constexpr, RANK: tl.constexpr, KEPT: tl.constexpr, REDUCED: tl.constexpr,
    UNROLL: tl.constexpr, PEEL: tl.constexpr, TRIAL: tl.constexpr, SPLITS: tl.constexpr,
    SUMMARISES: tl.constexpr, FINISHES: tl.constexpr,
):  # fmt: skip
    """Summarise a chunk of a tile of outputs, finish the tile, or both.

    With several chunks, a kernel that does both leaves the finishing to the tile's last program.
    """
    tile, split, finishes = tl.program_id(0).to(count.dtype), 0, FINISHES
    if SUMMARISES and SPLITS > 1:
        tiles = tl.cdiv(outputs, KEPT)
        tile, split = tile % tiles, tile // tiles
    output = tile * KEPT + tl.arange(0, KEPT)
    live, plane = output < outputs, outputs * splits

    if SUMMARISES:
        rows = source + locate(output, k1, k2, ks0, ks1, ks2, KEPT_RANK)
        pivot, total, squares, scale = summarise(
            rows, live, split * chunk, tl.minimum(chunk, count - split * chunk),
            r1, r2, rs0, rs1, rs2,
            START, STEP_MASKED, STEP_FOUR, FOLD, COMBINE, AS_PIVOT, SCALE_FOR,
            CENTRED, GUARDED, RANK, KEPT, REDUCED, UNROLL, PEEL, TRIAL,
        )  # fmt: skip
        if SPLITS > 1:
            place = partials + output * splits + split
            tl.store(place, total, live)
            if PAIR:
                tl.store(place + plane, squares, live)
            if CENTRED:
                tl.store(place + 2 * plane, pivot, live)
            if GUARDED:
                tl.store(place + 3 * plane, scale, live)
            if FINISHES:
                finishes = is_last(counters.to(tl.pointer_type(tl.int64)) + tile, splits)

    if finishes:
        if SPLITS > 1:
            pivot, total, squares, scale = merge(
                partials + output * splits, plane, live, count, chunk, splits,
                FOLD_CHUNKS, MOVE, AS_PIVOT, PAIR, CENTRED, GUARDED, KEPT, SPLITS,
            )  # fmt: skip
        offset = locate(output, k1, k2, os0, os1, os2, KEPT_RANK)
        over = divisor.to(tl.uint64).to(tl.float64, bitcast=True)
        if WITH_MEAN:
            value, centre = FINISH(total, squares, pivot, scale, count.to(tl.float64), over)
            store(mean, offset, centre, live, DTYPE)
        else:
            value = FINISH(total, squares, pivot, scale, count.to(tl.float64), over)
        store(result, offset, value, live, DTYPE)


@triton.jit
def summarise(
    rows, live, first, length, r1, r2, rs0, rs1, rs2,
    START: tl.constexpr, STEP_MASKED: tl.constexpr, STEP_FOUR: tl.constexpr, FOLD: tl.constexpr,
    COMBINE: tl.constexpr, AS_PIVOT: tl.constexpr, SCALE_FOR: tl.constexpr, CENTRED: tl.constexpr,
    GUARDED: tl.constexpr, RANK: tl.constexpr, KEPT: tl.constexpr, REDUCED: tl.constexpr,
    UNROLL: tl.constexpr, PEEL: tl.constexpr, TRIAL: tl.constexpr,
):  # fmt: skip
    """The pivot, total, squares and scale of `length` inputs of each output, from the `first`."""
    pivot, scale = tl.zeros([KEPT], tl.float64), tl.full([KEPT], 1, tl.float64)
    if CENTRED:
        origin = tl.load(rows + locate(first, r1, r2, rs0, rs1, rs2, RANK), live, 0)
        pivot = AS_PIVOT((origin if GUARDED else origin.to(tl.float32)).to(tl.float64))
    if GUARDED:
        # A trial over the start of the chunk moves the pivot near the mean. If the values prove
        # extreme, a second attempt rescales them.
        total, squares, attempt = pivot, pivot, 0
        while attempt < 2:
            pivot = AS_PIVOT(origin * scale)
            if TRIAL:
                turns = tl.maximum(length // (32 * REDUCED), (LEAST_TRIAL - 1) // REDUCED + 1)
                taken = tl.minimum(length, turns * REDUCED)
                total, squares = sweep(
                    rows, live, first, taken, pivot, scale, r1, r2, rs0, rs1, rs2,
                    START, STEP_MASKED, STEP_FOUR, FOLD, COMBINE, RANK, KEPT, REDUCED, 1, 1,
                )  # fmt: skip
                pivot = AS_PIVOT(pivot + total * (1 / taken.to(tl.float64)))
            total, squares = sweep(
                rows, live, first, length, pivot, scale, r1, r2, rs0, rs1, rs2,
                START, STEP_MASKED, STEP_FOUR, FOLD, COMBINE, RANK, KEPT, REDUCED, UNROLL, PEEL,
            )  # fmt: skip
            scale = tl.where(live & (attempt == 0), SCALE_FOR(pivot, squares), scale)
            attempt += 2 - tl.max((scale != 1).to(tl.int32))
    else:
        total, squares = sweep(
            rows, live, first, length, pivot, scale, r1, r2, rs0, rs1, rs2,
            START, STEP_MASKED, STEP_FOUR, FOLD, COMBINE, RANK, KEPT, REDUCED, UNROLL, PEEL,
        )  # fmt: skip
    return pivot, total, squares, scale


@triton.jit
def merge(
    first, plane, live, count, chunk, splits,
    FOLD_CHUNKS: tl.constexpr, MOVE: tl.constexpr, AS_PIVOT: tl.constexpr, PAIR: tl.constexpr,
    CENTRED: tl.constexpr, GUARDED: tl.constexpr, KEPT: tl.constexpr, SPLITS: tl.constexpr,
):  # fmt: skip
    """One summary of each output's chunks. With a pivot, it is about their common mean."""
    split = tl.arange(0, SPLITS)[None, :]
    place, mask = first[:, None] + split, live[:, None] & (split < splits)
    totals = tl.load(place, mask, 0)
    pivot, scale = tl.zeros([KEPT], tl.float64), tl.full([KEPT], 1, tl.float64)
    squares = tl.load(place + plane, mask, 0) if PAIR else totals
    if CENTRED:
        pivots = tl.load(place + 2 * plane, mask, 0)
        sizes = tl.where(mask, tl.minimum(chunk, count - split * chunk), 0).to(tl.float64)
        ratio = tl.full([], 1, tl.float64)
        pivot = tl.load(first + 2 * plane, live, 0)
        if GUARDED:
            scales = tl.load(place + 3 * plane, mask, float("inf"))
            scale = tl.min(scales, 1)
            ratio = tl.where(mask, scale[:, None] / scales, 0)
            pivot *= scale / tl.load(first + 3 * plane, live, 1)
        moved, _ = MOVE(sizes, pivots, totals, squares, ratio, pivot[:, None])
        pivot = AS_PIVOT(pivot + tl.sum(moved, 1) / count.to(tl.float64))
        totals, squares = MOVE(sizes, pivots, totals, squares, ratio, pivot[:, None])
    total, square = FOLD_CHUNKS(totals, squares, mask)
    return pivot, total, square, scale


@triton.jit
def store(address, offset, value, live, DTYPE: tl.constexpr):
    if tl.float64 != DTYPE:
        value = value.to(tl.float32)
    tl.store(address.to(tl.pointer_type(DTYPE)) + offset, value.to(DTYPE), live)
