"""The inner loops of the reductions, which add inputs to the sums of a tile's outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from torch import float64, int64

from ..formulas import moments
from ..formulas.lanes import Lanes, where
from .jit import I64, native
from .jobs import MOST_LANES
from .reduce import Variant, vector_lanes
from .vectors import CACHE_LINE, I32, PREFETCH_BYTES, Vectors

# A tile's state is a row of float64 for each of these, with a column per lane.
PIVOT, SCALE, TOTAL, SQUARES = range(0, 4 * MOST_LANES, MOST_LANES)
STATE_WORDS = 4 * MOST_LANES
# Rows are added in batches, which keeps the chains of additions short. A wide tile reads few
# side by side, because the hardware prefetches few streams.
LONG_BATCH, WIDE_BATCH = 64, 8


def sweeper(variant: Variant) -> Callable[..., Any]:
    """sweep(state, address, width, fold, lane_step, count, step), with steps in bytes.

    It adds `count` inputs to each of `width` outputs. The lanes span `fold` inputs of each.
    """

    @native(types.void, types.CPointer(types.float64), *[types.int64] * 6)
    def sweep(vectors: Vectors, state: Any, *values: Any) -> None:
        address, width, fold, lane_step, count, step = (Lanes(vectors, v, int64) for v in values)
        loops = _Loops(variant, vectors, state, lane_step)
        if variant.along:
            loops.along(address, count, step)
        else:
            loops.across(address, width, fold, count, step)

    return sweep


@dataclass
class _Loops:
    variant: Variant
    vectors: Vectors
    state: Any
    lane_step: Lanes

    def along(self, address: Lanes, count: Lanes, step: Lanes) -> None:
        """One output, whose inputs fill the lanes."""
        builder, size, first = self.vectors.builder, vector_lanes(), address.like(0)
        whole, row_step, ahead = count / size, step * size, step.like(PREFETCH_BYTES)
        with builder.if_else((count < size).value) as (few, many):
            with few:
                self._add(first, self._rows(1, first, address, count, step, ahead))
            with many:
                # The last vector ends with the inputs, and skips those that the others cover.
                lanes = Lanes(self.vectors, ir.VectorType(I64, size)(list(range(size))), int64)
                end, fresh = address + (count - size) * step, lanes >= size - (count & size - 1)
                sums = self._rows(size, first, end, count.like(1), row_step, ahead)
                sums = [where(fresh, x, 0) for x in sums]
                slots = [cgutils.alloca_once_value(builder, x.value) for x in sums]
                with cgutils.for_range_slice(builder, I64(0), whole.value, I64(LONG_BATCH)) as (
                    i,
                    _,
                ):
                    row = Lanes(self.vectors, i, int64)
                    rows = (whole - row).at_most(LONG_BATCH)
                    sums = self._rows(size, first, address + row * row_step, rows, row_step, ahead)
                    for slot, x in zip(slots, sums, strict=True):
                        builder.store((self._read(slot) + x).value, slot)
                self._add(first, [self._collapse(self._read(slot)) for slot in slots])

    def across(self, address: Lanes, width: Lanes, fold: Lanes, count: Lanes, step: Lanes) -> None:
        """Several outputs, side by side in the lanes."""
        builder, row_step = self.vectors.builder, step * fold
        whole = where(fold > 1, count / vector_lanes(), count)
        near = row_step < PREFETCH_BYTES // WIDE_BATCH
        ahead = where(near, step.like(PREFETCH_BYTES), row_step * WIDE_BATCH)
        stop = (whole + WIDE_BATCH).value  # the last turn takes what is left of a folded row
        with cgutils.for_range_slice(builder, I64(0), stop, I64(WIDE_BATCH)) as (turn, _):
            row = Lanes(self.vectors, turn, int64).at_most(whole)
            rows = (whole - row).at_most(WIDE_BATCH).at_least(1)
            lanes, done = width * where(row < whole, fold, count - whole * fold), I64(0)
            for size in vector_lanes(), 4, 1:
                with cgutils.for_range_slice(builder, done, (lanes & -size).value, I64(size)) as (
                    i,
                    _,
                ):
                    lane = Lanes(self.vectors, i, int64)
                    start = address + row * row_step + lane * self.lane_step
                    self._add(lane, self._rows(size, lane, start, rows, row_step, ahead))
                done = (lanes & -size).value

    def _rows(
        self, size: int, lane: Lanes, address: Lanes, rows: Lanes, step: Lanes, ahead: Lanes
    ) -> Sequence[Lanes]:
        """The total, and the squares if needed, of several rows of `size` lanes."""
        builder, variant = self.vectors.builder, self.variant
        lanes = 0 if variant.along else size
        pivot, scale = (
            self.vectors.load(self._place(f, lane), float64, lanes) for f in (PIVOT, SCALE)
        )
        zero = ir.VectorType(ir.DoubleType(), size)([-0.0] * size)
        slots = [cgutils.alloca_once_value(builder, zero) for _ in range(1 + variant.spread)]
        with cgutils.for_range(builder, rows.value) as loop:
            start = address + step * Lanes(self.vectors, loop.index, int64)
            for line in range(0, size * variant.dtype.itemsize * (size > 4), CACHE_LINE):
                self.vectors.prefetch((start + ahead + line).value)
            x = self._elements(size, start).to(float64)
            x, sums = x * scale if variant.guarded else x, [self._read(slot) for slot in slots]
            added = moments.accumulate(x, pivot, *sums) if variant.spread else (sums[0] + x,)
            for slot, value in zip(slots, added, strict=True):
                builder.store(value.value, slot)
        return [self._read(slot) for slot in slots]

    def _elements(self, size: int, address: Lanes) -> Lanes:
        dtype = self.variant.dtype
        x = self.vectors.load(address.value, dtype, size)
        if self.variant.contiguous:
            return x
        gathered = x.value.type(None)  # the unused load is optimised away
        for lane in range(size):
            one = self.vectors.load((address + self.lane_step * lane).value, dtype, 0)
            gathered = self.vectors.builder.insert_element(gathered, one.value, I32(lane))
        return Lanes(self.vectors, gathered, dtype)

    def _add(self, lane: Lanes, sums: Sequence[Lanes]) -> None:
        for field, x in zip((TOTAL, SQUARES), sums, strict=False):
            place = self._place(field, lane)
            self.vectors.store(place, self.vectors.load(place, float64, x.value.type.count) + x)

    def _collapse(self, x: Lanes) -> Lanes:
        while half := x.value.type.count // 2:
            halves = (list(range(start, start + half)) for start in (0, half))
            a, b = (self.vectors.shuffle(x.value, x.value, picks) for picks in halves)
            x = Lanes(self.vectors, a, float64) + Lanes(self.vectors, b, float64)
        return x

    def _place(self, field: int, lane: Lanes) -> Any:
        builder = self.vectors.builder
        return builder.ptrtoint(builder.gep(self.state, [(lane + field).value]), I64)

    def _read(self, slot: Any) -> Lanes:
        return Lanes(self.vectors, self.vectors.builder.load(slot), float64)
