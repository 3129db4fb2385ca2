"""The inner loops of the reductions, which take inputs into the states of a tile's outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from torch import float64, int64

from ...language.lanes import Lanes, where
from .jit import FLOATS, native
from .reduce import Variant
from .summaries import PIVOT, SCALE, SQUARES, TOTAL
from .tiling import STREAMS, register_lanes, vector_lanes
from .vectors import CACHE_LINE, I32, PREFETCH_BYTES, Vectors, element

# A stream's vectors are added in batches, which keeps the chains of additions short.
# A state that is wider than its inputs, or takes several vectors at once, can afford longer ones.
BATCH, LONG_BATCH = 64, 256
# An output on its own is cut into streams if that leaves each this many inputs.
LEAST_STREAM = 64
# The hardware takes a few pages to follow a stream, and then needs help only just ahead.
LONG_STREAM_BYTES, NEAR_BYTES = 2**14, 512
# Up to this many rows, a tile's successor fits in the second-level cache.
FEW_ROWS = 40

# A lane of the summary, and the address of its inputs.
Stream = tuple[Lanes, Lanes]


def sweeper(variant: Variant) -> Callable[..., Any]:
    """sweep(state, address, width, column_step, count, step, fold), with steps in bytes.

    It adds `count` inputs to each of `width` outputs.
    """

    @native(types.void, FLOATS, *[types.int64] * 6)
    def sweep(vectors: Vectors, state: Any, *values: Any) -> None:
        *shape, fold = (Lanes(vectors, v, int64) for v in values)
        loops = _Loops(variant, vectors, state, *shape)
        if variant.along and variant.contiguous:  # a constant step saves registers
            loops.step = loops.step.like(variant.dtype.itemsize)
        if variant.along:
            loops.along()
        else:
            loops.across(fold)

    return sweep


def _ahead(distance: Lanes, streams: int) -> Lanes:
    """How far to prefetch in streams that lie end to end. Short ones fetch their successors."""
    successor = (distance * streams).at_least(PREFETCH_BYTES)
    return where(distance <= LONG_STREAM_BYTES, successor, NEAR_BYTES)


@dataclass
class _Loops:
    variant: Variant
    vectors: Vectors
    state: Any
    address: Lanes
    width: Lanes
    column_step: Lanes
    count: Lanes
    step: Lanes

    @property
    def _lanes(self) -> int:
        """Of a register that holds the state."""
        return (
            register_lanes() * 8 // self.variant.reduction.state_dtype(self.variant.dtype).itemsize
        )

    def along(self) -> None:
        """Each output's inputs fill the lanes. A stream is a share of the outputs, or of one."""
        builder, size, count = self.vectors.builder, self._lanes, self.count
        streams = min(STREAMS, register_lanes())  # each takes three registers, and AVX2 has 16
        each = where(count >= size, self.width / streams, 0)
        part = where(count >= streams * LEAST_STREAM, count / (streams * size) * size, 0)
        with self.vectors.range(0, self.width - each * (streams - 1)) as turn:
            several = turn < each  # the outputs that are left over then come one at a time
            lane, gap = where(several, turn, turn + each * (streams - 1)), where(several, each, 0)
            start, length = self.address + lane * self.column_step, where(several, count, part)
            distance = where(several, each * self.column_step, part * self.step)
            with builder.if_then((length > 0).value):
                rows = [(lane + gap * i, start + distance * i) for i in range(streams)]
                self._rows(rows, length, _ahead(distance, streams))
            rest = where(several, count.like(0), count - part * streams)
            rows = [(lane, start + part * streams * self.step)]
            with builder.if_else((rest < size).value) as (few, many):
                with few, builder.if_then((rest > 0).value):
                    self._add(lane, *self._sums(1, rows, rest, self.step))
                with many:
                    self._rows(rows, rest, rest.like(PREFETCH_BYTES))

    def across(self, fold: Lanes) -> None:
        """The outputs lie side by side in the lanes. A stream is a share of the rows."""
        row_step, whole, size = self.step * fold, self.count / fold, register_lanes()
        turns = (whole + (STREAMS - 1)) / STREAMS
        least = whole / turns.at_least(1)
        longer, left = whole - least * turns, self.count - whole * fold
        # A tile that is narrower than the rows prefetches the next tile, or else a later row.
        span, distance = self.width * self.column_step, row_step * turns
        ahead = where(whole <= FEW_ROWS, span, where(span < NEAR_BYTES, row_step * 4, row_step))
        ahead = where(span < self.step, ahead, _ahead(distance, STREAMS))
        with self.vectors.range(0, turns + left.at_most(1)) as turn:
            last = turn.equals(turns)  # takes what is left of a folded row
            start = self.address + where(last, whole, turn) * row_step
            rows = where(turn < longer, least + 1, where(last, turn.like(1), least))
            lanes = self.width * where(last, left, fold)

            def sums(lane: Lanes, size: int) -> list[Lanes]:
                stream = lane, start + lane * self.column_step
                return self._sums(size, [stream], rows, distance, ahead)[0]

            wide = lanes & -vector_lanes()
            with self.vectors.range(0, wide, vector_lanes()) as lane:
                self._add(lane, sums(lane, vector_lanes()))
            with self.vectors.range(wide, where(lanes < size, wide, lanes), size) as lane:
                first = lane.at_most(lanes - size)
                self._add(first, self._last(size - (lane - first), sums(first, size)))
            with self.vectors.range(0, where(lanes < size, lanes, 0)) as lane:
                self._add(lane, sums(lane, 1))

    def _rows(self, rows: Sequence[Stream], count: Lanes, ahead: Lanes) -> None:
        """Add `count` inputs from each address to its lane. They fill at least a register."""
        size, step = self._lanes, self.step
        reduction, dtype = self.variant.reduction, self.variant.dtype
        is_wider = reduction.in_float64 and dtype != float64
        whole, most = count / size, LONG_BATCH if is_wider or reduction.at_once > 1 else BATCH
        with self.vectors.range(0, whole, most) as first:
            left = where(first > 0, first.like(0), count & size - 1)
            ends = [(lane, address + (count - size) * step) for lane, address in rows]
            sums = [self._last(left, x) for x in self._sums(size, ends, count.like(1), step)]
            batch = [(lane, address + first * size * step) for lane, address in rows]
            sums = self._sums(size, batch, (whole - first).at_most(most), step * size, ahead, sums)
            for (lane, _), stream in zip(rows, sums, strict=True):
                self._add(lane, self._collapse(stream))

    def _last(self, count: Lanes, sums: Sequence[Lanes]) -> list[Lanes]:
        """A row ends with a vector that overlaps the one before. This keeps its new lanes."""
        size = sums[0].value.type.count
        lanes = self.vectors.numbered(size, int64)
        both = zip(sums, self._start(), strict=True)
        return [where(lanes >= size - count, x, start) for x, start in both]

    def _start(self) -> list[float]:
        """Adding to -0.0, unlike 0.0, is something that the compiler may leave out."""
        return [value or -0.0 for value in self.variant.start]

    def _sums(
        self,
        size: int,
        streams: Sequence[Stream],
        count: Lanes,
        step: Lanes,
        ahead: Lanes | None = None,
        initial: Sequence[Sequence[Lanes]] | None = None,
    ) -> list[list[Lanes]]:
        """For each lane and address: the state of `count` vectors from there."""
        builder, variant = self.vectors.builder, self.variant
        dtype = variant.reduction.state_dtype(variant.dtype)
        vector = ir.VectorType(element(dtype), size)
        start = [Lanes(self.vectors, vector([value] * size), dtype) for value in self._start()]
        initial = initial or [start] * len(streams)
        slots = [
            [(cgutils.alloca_once_value(builder, x.value), dtype) for x in own] for own in initial
        ]
        known = [
            [self._load(lane + row, 0 if variant.along else size) for row in (PIVOT, SCALE)]
            for lane, _ in streams
        ]
        # A turn takes a cache line or more from each stream, where they are dense, and then less.
        most = max(CACHE_LINE // (size * variant.dtype.itemsize), variant.reduction.at_once)
        dense = variant.along and variant.contiguous and ahead is not None
        done = count.like(0)
        for vectors in (most, 1) if dense and most > 1 else (1,):
            with self.vectors.range(done, count & -vectors, vectors) as i:
                for (_, address), (pivot, scale), own in zip(streams, known, slots, strict=True):
                    if ahead is not None and size > 1:
                        for line in range(0, vectors * size * variant.dtype.itemsize, CACHE_LINE):
                            self.vectors.prefetch((address + step * i + ahead + line).value)
                    places = (address + step * (i + j) for j in range(vectors))
                    self._step([self._elements(size, at) for at in places], pivot, scale, own)
            done = count & -vectors
        return [[self.vectors.read(slot) for slot in own] for own in slots]

    def _step(self, inputs: list[Lanes], pivot: Lanes, scale: Lanes, slots: Sequence[Any]) -> None:
        state = tuple(map(self.vectors.read, slots))
        inputs = [x.to(state[0].dtype) for x in inputs]
        inputs = [x * scale for x in inputs] if self.variant.guarded else inputs
        for slot, x in zip(slots, self.variant.reduction.step(state, inputs, pivot), strict=True):
            self.vectors.write(slot, x)

    def _elements(self, size: int, address: Lanes) -> Lanes:
        dtype, step = self.variant.dtype, self.step if self.variant.along else self.column_step
        x = self.vectors.load(address.value, dtype, size)
        if self.variant.contiguous:
            return x
        gathered = x.value.type(None)  # the unused load is optimised away
        for lane in range(size):
            one = self.vectors.load((address + step * lane).value, dtype, 0)
            gathered = self.vectors.builder.insert_element(gathered, one.value, I32(lane))
        return Lanes(self.vectors, gathered, dtype)

    def _add(self, lane: Lanes, state: Sequence[Lanes]) -> None:
        """Combines a state with the summary's, which is in float64."""
        places = [lane + row for row in (TOTAL, SQUARES)[: len(state)]]
        before = tuple(self._load(place, state[0].value.type.count) for place in places)
        after = self.variant.reduction.combine(before, tuple(x.to(float64) for x in state))
        for place, x in zip(places, after, strict=True):
            self.vectors.store(self.vectors.address(self.state, place), x)

    def _collapse(self, state: Sequence[Lanes]) -> Sequence[Lanes]:
        """Combines all the lanes into one."""

        def part(start: int, count: int) -> tuple[Lanes, ...]:
            picks = list(range(start, start + count))
            return tuple(
                Lanes(self.vectors, self.vectors.shuffle(x.value, x.value, picks), x.dtype)
                for x in state
            )

        while half := state[0].value.type.count // 2:
            state = self.variant.reduction.combine(part(0, half), part(half, half))
        return state

    def _load(self, index: Lanes, size: int) -> Lanes:
        return self.vectors.load(self.vectors.address(self.state, index), float64, size)
