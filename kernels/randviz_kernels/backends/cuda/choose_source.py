"""CUDA's `Machine`: a task is one program, and a few threads share each block of a tile.

Blocks start at multiples of 16 bytes in memory, so that any row is read in whole vectors. A ragged
row therefore starts a few elements into its first block.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import int32, int64, uint32

from ...choice import task
from ...choice.job import Variant
from ...choice.machine import Combine, Stretch, Tile, Values, added, larger
from ...language.lanes import Lanes, where
from . import arrivals
from .launch import Program
from .sample_parts import VECTOR_BYTES, key_loads
from .source import function, of_formula, triton_type
from .warp import THREADS, Warp

# With this many registers a thread nothing spills, and 16 warps fit on a multiprocessor.
MOST_REGISTERS = 128
_OWN_FOLDS: dict[Combine, str] = {added: "tl.sum", larger: "tl.max"}


class Cut(NamedTuple):
    """`stretch` is how many of a row's summaries are read at once."""

    warps: int
    stretch: int
    batched: bool
    ragged: bool
    key_in_memory: bool


def blocks_at_once(variant: Variant, warps: int) -> int:
    return THREADS * warps // _threads_per_block(variant)


def _threads_per_block(variant: Variant) -> int:
    """Fewer threads need fewer shuffles, and more registers each."""
    return max(4, variant.block * variant.real.itemsize // 128)


@lru_cache(maxsize=512)
def program(variant: Variant, cut: Cut) -> Program:
    machine = _Program(variant, cut)
    number = machine.lanes("tl.program_id(0)", int32)
    splits = machine.words["splits"].to(int32)
    group = machine.lanes(f"{number.value} // {splits.value}", int32)
    split = (number - group * splits).to(int64)
    task.emit(machine, variant, machine.words, group.to(int64), split, cut.batched)
    lines = [*key_loads(cut.key_in_memory), *machine.lines]
    text = "".join(machine.functions) + function(variant.name, variant.words, lines)
    return Program(variant.name, text, cut.warps, {"is_last": arrivals.is_last}, MOST_REGISTERS)


class _Program(Warp):
    def __init__(self, variant: Variant, cut: Cut) -> None:
        super().__init__()
        self.words = {name: self.lanes(f"{name}.to(tl.int64)", int64) for name in variant.words}
        self.functions: list[str] = []
        self.blocks_at_once = blocks_at_once(variant, cut.warps)
        self._variant, self._cut = variant, cut
        self._vector = VECTOR_BYTES // variant.dtype.itemsize

    def open_row(self, address: Lanes) -> None:
        self._length, self._shift = self.words["count"].to(int32), None
        end = self._length
        if self._cut.ragged:
            size_bits = self._variant.dtype.itemsize.bit_length() - 1
            self._shift = (address & VECTOR_BYTES - 1).to(int32) >> size_bits
            address, end = address & -VECTOR_BYTES, end + self._shift + (self._vector - 1)
        self._end = self._whole_vectors(end, self._vector)
        self._row = self._aligned(address, self._variant.dtype)

    @contextmanager
    def tiles(self, start: Lanes, stop: Lanes, listed: Lanes | None) -> Iterator[Tile]:
        variant = self._variant
        width = min(variant.block, _threads_per_block(variant) * self._vector)
        with self._range(start, stop, self.blocks_at_once) as first:
            block = first + self.lanes(f"tl.arange(0, {self.blocks_at_once})[:, None]", int32)
            present = block < stop
            if listed is not None:
                block = self._load(self._pointer(listed, int32), block, int32, present, 0)
            across = self.lanes(f"tl.arange(0, {width})[None, :]", int32)
            places = [block * variant.block + across + i for i in range(0, variant.block, width)]
            stored = [self._read_row(place, present & (place < self._end)) for place in places]
            values = list(map(self._trimmed, stored, places))
            yield Tile(block, present, values, lambda: list(map(self._index, places)))

    @contextmanager
    def elements(self, block: Lanes) -> Iterator[tuple[Lanes, Lanes]]:
        size = self._variant.block
        place = block * size + self.lanes(f"tl.arange(0, {size})", int32)
        yield self._index(place), self._trimmed(self._read_row(place, place < self._end), place)

    @contextmanager
    def stretches(self, count: Lanes) -> Iterator[Stretch]:
        real = self._variant.real
        with self._range(count.like(0), count, self._cut.stretch) as first:
            index = first + self.lanes(f"tl.arange(0, {self._cut.stretch})", int32)
            mask = index < self._whole_vectors(count + 3, 4)
            yield Stretch(
                index, lambda array: self._load(self._aligned(array, real), index, real, mask, 0)
            )

    def fold(self, values: Values, combine: Combine, by_block: bool = False) -> Values:
        axis = 1 if by_block else 0
        if own := _OWN_FOLDS.get(combine):  # Triton's interpreter is far quicker at these
            return [
                self.lanes(f"{own}({x.value}, {axis}, keep_dims={by_block})", x.dtype)
                for x in values
            ]
        name, count = f"combine{len(self.functions)}", len(values)
        dtypes = [x.dtype for x in values]
        self.functions.append(
            of_formula(name, lambda *x: combine(x[:count], x[count:]), dtypes * 2)
        )
        given = ", ".join(f"tl.ravel({x.value}, can_reorder=True)" for x in values)
        results = [self.fresh_name() for _ in values]
        self.line(f"{', '.join(results)} = tl.reduce(({given}), 0, {name})")
        return [Lanes(self, result, dtype) for result, dtype in zip(results, dtypes, strict=True)]

    def running_sum(self, x: Lanes) -> Lanes:
        return self.lanes(f"tl.cumsum({x.value}, 0)", x.dtype)

    def fetch(self, address: Lanes, dtype: torch.dtype) -> Lanes:
        return self._effect(f"tl.load({self._pointer(address, dtype)})", dtype)

    def put(self, address: Lanes, value: Lanes, mask: Lanes | None = None) -> None:
        pointer = self._pointer(address, value.dtype)
        self.line(f"tl.store({pointer}, {value.value}, {None if mask is None else mask.value})")

    def put_by_block(self, address: Lanes, value: Lanes, tile: Tile) -> None:
        """Given a column for each of a block's threads, Triton moves no value between warps."""
        column = self.lanes(f"tl.arange(0, {_threads_per_block(self._variant)})[None, :]", int32)
        pointers = f"{self._pointer(address, value.dtype)} + {column.value}"
        self.line(f"tl.store({pointers}, {value.value}, {(tile.present & column.equals(0)).value})")

    def publish(self) -> None:
        self.line("tl.debug_barrier()")

    def is_last(self, counter: Lanes, tasks: Lanes) -> Lanes:
        return self._effect(f"is_last({self._pointer(counter, int64)}, {tasks.value})", torch.bool)

    @contextmanager
    def _range(self, start: Lanes, stop: Lanes, step: int) -> Iterator[Lanes]:
        name = self.fresh_name()
        with self.block(f"for {name} in range({start.value}, {stop.value}, {step}):"):
            yield Lanes(self, name, int32)

    def _read_row(self, place: Lanes, mask: Lanes) -> Lanes:
        variant = self._variant
        return self._load(self._row, place, variant.dtype, mask, variant.neutral)

    def _trimmed(self, stored: Lanes, place: Lanes) -> Lanes:
        """Without the neighbours' elements that share the row's first and last vectors."""
        x = stored.to(self._variant.real)
        if self._shift is None:
            return x
        is_inside = self._index(place).view(uint32) < self._length.view(uint32)
        return where(is_inside, x, self._variant.neutral)

    def _index(self, place: Lanes) -> Lanes:
        return place if self._shift is None else place - self._shift

    def _load(
        self, base: str, index: Lanes, dtype: torch.dtype, mask: Lanes, other: float
    ) -> Lanes:
        value = f"float('{other}')" if dtype.is_floating_point else other
        # The rows leave the cache first, so that their summaries stay in it.
        policy = "evict_first" if base == self._row else ""
        load = f"tl.load({base} + {index.value}, {mask.value}, {value}, eviction_policy={policy!r})"
        return self._effect(load, dtype)

    def _effect(self, expression: str, dtype: torch.dtype) -> Lanes:
        """Unlike `lanes`, this never reuses an earlier result: memory may have changed."""
        self.line(f"{(name := self.fresh_name())} = {expression}")
        return Lanes(self, name, dtype)

    def _whole_vectors(self, count: Lanes, vector: int) -> Lanes:
        """Rounded down, in a form that shows the compiler what divides it."""
        return self.lanes(f"{count.value} // {vector} * {vector}", int32)

    def _aligned(self, address: Lanes, dtype: torch.dtype) -> str:
        return self.name(f"tl.multiple_of({self._pointer(address, dtype)}, {VECTOR_BYTES})")

    def _pointer(self, address: Lanes, dtype: torch.dtype) -> str:
        return f"{address.value}.to(tl.pointer_type({triton_type(dtype)}))"
