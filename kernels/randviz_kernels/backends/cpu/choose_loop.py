"""The CPU's `Machine`: a task is one thread, and a tile is one block."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from numba.core import cgutils
from torch import int32, int64

from ...choice import task
from ...choice.job import Variant
from ...choice.machine import Combine, Stretch, Tile, Values
from ...language.lanes import Lanes, constant, where
from .cache import has
from .entries import module_of
from .vectors import CACHE_LINE, I32, I64, PREFETCH_BYTES, Buffer, Vectors


def build(symbol: str, variant: Variant) -> Any:
    def emit(vectors: Vectors, job: Any, first: Lanes, stop: Lanes) -> None:
        thread = _Thread(vectors.builder, variant, job)
        words = thread.words
        groups = (words["rows"] + words["batch"] - 1) / words["batch"]
        first, stop = (Lanes(thread, x.value, int64) for x in (first, stop))
        with thread.range(first, stop.at_most(groups * words["splits"])) as number:
            group = number / words["splits"]
            task.emit(thread, variant, words, group, number - group * words["splits"], True)

    return module_of(symbol, emit)


class _Thread(Vectors):
    blocks_at_once = 1

    def __init__(self, builder: Any, variant: Variant, job: Any) -> None:
        super().__init__(builder)
        self.words = {
            name: Lanes(self, builder.load(builder.gep(job, [I64(place)])), int64)
            for place, name in enumerate(variant.words)
        }
        self._variant, self._block_bytes = variant, variant.block * variant.dtype.itemsize
        self._width = (64 if has("avx512f") else 32) // variant.real.itemsize
        # A row's last block is copied here if it is short, and the rest stays neutral.
        self._spare = Buffer(self, variant.dtype, variant.block)
        neutral = constant(self, variant.neutral, variant.dtype)
        self._spare.store(0, Lanes(self, self.splat(neutral.value, variant.block), variant.dtype))
        self._unwanted = Buffer(self, int64, 1).address()

    def open_row(self, address: Lanes) -> None:
        variant, count = self._variant, self.words["count"]
        self._row, self._whole = address, count / variant.block
        ends = self._spare.address(), address + self._whole * self._block_bytes
        pointers = (self.builder.inttoptr(x.value, cgutils.voidptr_t) for x in ends)
        left = count - self._whole * variant.block
        cgutils.raw_memcpy(self.builder, *pointers, left.value, variant.dtype.itemsize)

    @contextmanager
    def tiles(self, start: Lanes, stop: Lanes, listed: Lanes | None) -> Iterator[Tile]:
        with self.range(start.to(int64), stop.to(int64)) as place:
            block = place.to(int32) if listed is None else self.fetch(listed + place * 4, int32)
            address, firsts = self._start_of(block), range(0, self._variant.block, self._width)
            for line in range(0, self._block_bytes, CACHE_LINE) if listed is None else ():
                self.prefetch((address + (PREFETCH_BYTES + line)).value)
            yield Tile(
                block,
                constant(self, True, torch.bool),
                [self._values(address, place.like(first)) for first in firsts],
                lambda: [self._indices(block, place.like(first)) for first in firsts],
            )

    @contextmanager
    def elements(self, block: Lanes) -> Iterator[tuple[Lanes, Lanes]]:
        address = self._start_of(block)
        with self.range(0, address.like(self._variant.block), self._width) as first:
            yield self._indices(block, first), self._values(address, first)

    @contextmanager
    def stretches(self, count: Lanes) -> Iterator[Stretch]:
        real, width = self._variant.real, self._width
        with self.range(0, count.to(int64), width) as first:
            index = first.to(int32) + self.numbered(width, int32)

            def load(array: Lanes) -> Lanes:
                values = self.load((array + first * real.itemsize).value, real, width)
                return where(index < count, values, 0)  # stray subnormals would be slow

            yield Stretch(index, load)

    def fold(self, values: Values, combine: Combine, by_block: bool = False) -> Values:
        width = self._width
        while width := width // 2:
            halves = (list(range(start, start + width)) for start in (0, width))
            values = combine(*([self._lanes(x, x, half) for x in values] for half in halves))
        return [Lanes(self, self.builder.extract_element(x.value, I32(0)), x.dtype) for x in values]

    def running_sum(self, x: Lanes) -> Lanes:
        zeros, width, gap = Lanes(self, x.value.type(None), x.dtype), self._width, 1
        while gap < width:
            x, gap = x + self._lanes(zeros, x, list(range(width - gap, 2 * width - gap))), 2 * gap
        return x

    def fetch(self, address: Lanes, dtype: torch.dtype) -> Lanes:
        return self.load(address.value, dtype, 0)

    def put(self, address: Lanes, value: Lanes, mask: Lanes | None = None) -> None:
        """A lane that is masked off stores to a spare word, which costs less than a branch."""
        address = address if mask is None else where(mask, address, self._unwanted)
        if not hasattr(address.value.type, "count"):
            self.store(address.value, value)
            return
        for lane in map(I32, range(self._width)):
            place, one = (self.builder.extract_element(x.value, lane) for x in (address, value))
            self.store(place, Lanes(self, one, value.dtype))

    def put_by_block(self, address: Lanes, value: Lanes, tile: Tile) -> None:
        self.store(address.value, value)

    def publish(self) -> None:
        pass

    def is_last(self, counter: Lanes, tasks: Lanes) -> Lanes:
        pointer = self.builder.inttoptr(counter.value, I64.as_pointer())
        before = self.builder.atomic_rmw("add", pointer, I64(1), "acq_rel")
        return Lanes(self, before, int64).equals(tasks - 1)

    def _start_of(self, block: Lanes) -> Lanes:
        number = block.to(int64)
        in_row = self._row + number * self._block_bytes
        return where(number < self._whole, in_row, self._spare.address())

    def _values(self, block_address: Lanes, first: Lanes) -> Lanes:
        dtype = self._variant.dtype
        address = block_address + first * dtype.itemsize
        return self.load(address.value, dtype, self._width).to(self._variant.real)

    def _indices(self, block: Lanes, first: Lanes) -> Lanes:
        return block * self._variant.block + first.to(int32) + self.numbered(self._width, int32)

    def _lanes(self, a: Lanes, b: Lanes, places: list[int]) -> Lanes:
        return Lanes(self, self.shuffle(a.value, b.value, places), a.dtype)
