"""The sampling kernel: a formula on vectors, over neighbouring elements."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from numba.core import cgutils
from torch import int64, uint32, uint64

from ...language.kernel import Kernel
from ...language.lanes import Lanes, constant, where
from ...language.lowering import Elements, Lowering, Outcome
from ...language.philox import Draw, Stream
from .ars import AesStream
from .cache import has
from .entries import module_of
from .jobs import COUNT, FIRST, INVALID, KEY, OUT, PAST_CACHE, STREAM, TASK_ELEMENTS
from .retries import Retries
from .vectors import CACHE_LINE, I64, PREFETCH_BYTES, Buffer, Vectors

# Philox is a long chain of dependent multiplies, so several vectors of blocks go side by side:
# as many, for each width of draw, as ran fastest before registers spilled.
BLOCKS = {8: 8, 16: 8, 32: 16, 64: 16}
AVX512_BLOCKS = {8: 32, 16: 32, 32: 64, 64: 32}
# A long formula would spill at that width, so it takes this many elements at a time.
LANES, AVX512_LANES = 32, 64


def build(symbol: str, kernel: Kernel, uses_aes: bool) -> Any:
    def emit(vectors: Vectors, job: Any, first_task: Lanes, stop_task: Lanes) -> None:
        loop = _Loop(kernel, vectors, job, AesStream if uses_aes else Stream)
        loop.emit(first_task, stop_task)
        with vectors.if_any(loop.streams):  # so that another thread sees those stores
            vectors.builder.fence("seq_cst")

    return module_of(symbol, emit)


class _Loop:
    """A step draws the bits of `step` elements. The formula then runs on `lanes` at a time."""

    def __init__(self, kernel: Kernel, vectors: Vectors, job: Any, generator: type[Stream]) -> None:
        self.kernel, self.vectors, self.job = kernel, vectors, job
        self.blocks = AVX512_BLOCKS if has("avx512f") else BLOCKS
        widths = [width for _, width in kernel.shared_draws] or [32]
        self.step = max(self.blocks[width] * 128 // width for width in widths)
        self.lanes = self.step if kernel.is_short else AVX512_LANES if has("avx512f") else LANES
        self.first, self.out = self._word(FIRST), self._word(OUT).signed()
        self.words = [self._word(OUT + 1 + i) for i in range(len(kernel.parameters))]
        # In 64-bit lanes, one instruction multiplies the low halves and no shuffle is needed.
        self.stream = generator(
            self._word(KEY), self._word(STREAM), uint64, kernel.window(self.words)
        )

        # A retry would have to read its line back.
        is_large = self._word(PAST_CACHE) > 0
        self.streams = is_large & (self.out & CACHE_LINE - 1).equals(0) & (kernel.retry is None)

    def emit(self, first_task: Lanes, stop_task: Lanes) -> None:
        kernel, vectors = self.kernel, self.vectors
        stop = (stop_task * TASK_ELEMENTS).at_most(self._word(COUNT).signed())
        formula = Lowering(kernel, kernel.first, vectors, self.stream, self.words)
        if not kernel.retry:
            with vectors.range(first_task * TASK_ELEMENTS, stop, self.step) as start:
                for _ in self._step(formula, start, stop - start):
                    pass
            return
        retries = Retries(kernel, vectors, self.stream, self.words, self.lanes)
        with vectors.range(first_task * TASK_ELEMENTS, stop, TASK_ELEMENTS) as task:
            end = stop.at_most(task + TASK_ELEMENTS)
            with vectors.range(task, end, self.step) as start:
                for place, outcome in self._step(formula, start, end - start):
                    retries.note(place - task, outcome)
            retries.finish(self.first, self.out, task, end - task)

    def _step(
        self, formula: Lowering, start: Lanes, left: Lanes
    ) -> Iterator[tuple[Lanes, Outcome]]:
        """Yields once, inside the loop over the step's vectors: one's start and its results."""
        kernel, vectors = self.kernel, self.vectors
        index = self.first + start.view(uint64)
        sources = {i: self._source(i, dtype, start, left) for i, dtype in kernel.tensors.items()}
        address, spare, out = self._place(self.out, kernel.dtype, start, left, self.streams)
        kept = {} if kernel.is_short else {d: self._kept(index, *d) for d in kernel.shared_draws}
        valid = vectors.variable(constant(vectors, True, torch.bool), self.lanes)

        with self._vectors_of_step(left) as lane:

            def shared_draw(number: int, width: int) -> Any:
                if kernel.is_short:
                    return self._deal(index, number, width)
                return [buffer.load(lane, self.lanes) for buffer in kept[number, width]]

            def load(i: int) -> Lanes:
                dtype = kernel.tensors[i]
                return vectors.load((sources[i] + lane * dtype.itemsize).value, dtype, self.lanes)

            def indices() -> Lanes:
                return index + lane.view(uint64) + vectors.numbered(self.lanes, uint64)

            outcome = formula.run(Elements(self.lanes, indices, load, shared_draw))
            self._store(out + lane * kernel.dtype.itemsize, outcome.value)
            if outcome.valid is not None:
                vectors.write(valid, vectors.read(valid) & outcome.valid)
            yield start + lane, outcome
        with self._if_short(left):
            self._copy(address, spare, left, kernel.dtype)
        # Tested any earlier, the comparisons crowd Philox's vectors out of the registers.
        with vectors.if_any(~vectors.read(valid)):
            vectors.builder.store(I64(1), vectors.builder.gep(self.job, [I64(INVALID)]))

    def _store(self, address: Lanes, values: Lanes) -> None:
        with self.vectors.builder.if_else(self.streams.value) as (past_the_cache, as_usual):
            with past_the_cache:
                self.vectors.stream(address.value, values)
            with as_usual:
                self.vectors.store(address.value, values)

    @contextmanager
    def _vectors_of_step(self, left: Lanes) -> Iterator[Lanes]:
        if self.kernel.is_short:
            yield left.like(0)
        else:
            with self.vectors.range(0, left.at_most(self.step), self.lanes) as lane:
                yield lane

    def _deal(self, index: Lanes, number: int, width: int) -> Draw:
        steps = self.vectors.numbered(self.blocks[width], uint64)
        return self.stream.deal(index / (128 // width), steps, number, width)

    def _kept(self, index: Lanes, number: int, width: int) -> list[Buffer]:
        """A draw's bits and any spare bits, for the whole step."""
        vectors, word = self.vectors, uint64 if width == 64 else uint32
        buffers = [Buffer(vectors, word, self.step) for _ in range(1 + (width > 16))]
        at_once = self.blocks[width] * 128 // width
        with vectors.range(0, constant(vectors, self.step, int64), at_once) as lane:
            draw: Any = self._deal(index + lane.view(uint64), number, width)
            for buffer, part in zip(buffers, draw, strict=False):
                buffer.store(lane, part)
        return buffers

    def _place(
        self,
        base: Lanes,
        dtype: torch.dtype,
        start: Lanes,
        left: Lanes,
        streams: Lanes | None = None,
    ) -> tuple[Lanes, Lanes, Lanes]:
        """Where a step's elements lie, a spare place for a short step, and which to use."""
        address = base + start * dtype.itemsize
        spare = Buffer(self.vectors, dtype, self.step).address()
        ahead = address + PREFETCH_BYTES
        ahead = ahead if streams is None else where(streams, spare, ahead)
        for line in range(0, self.step * dtype.itemsize, CACHE_LINE):
            self.vectors.prefetch((ahead + line).value)
        return address, spare, where(left < self.step, spare, address)

    def _source(self, i: int, dtype: torch.dtype, start: Lanes, left: Lanes) -> Lanes:
        """Where to read a parameter. Lanes past the end repeat a real element, which is valid."""
        vectors = self.vectors
        address, spare, chosen = self._place(self.words[i].signed(), dtype, start, left)
        with self._if_short(left):
            one = vectors.load(address.value, dtype, 0)
            vectors.store(spare.value, Lanes(vectors, vectors.splat(one.value, self.step), dtype))
            self._copy(spare, address, left, dtype)
        return chosen

    def _if_short(self, left: Lanes) -> Any:
        return cgutils.if_unlikely(self.vectors.builder, (left < self.step).value)

    def _copy(self, to: Lanes, source: Lanes, count: Lanes, dtype: torch.dtype) -> None:
        builder = self.vectors.builder
        pointers = (builder.inttoptr(x.value, cgutils.voidptr_t) for x in (to, source))
        cgutils.raw_memcpy(builder, *pointers, count.value, dtype.itemsize)

    def _word(self, place: int) -> Lanes:
        builder = self.vectors.builder
        return Lanes(self.vectors, builder.load(builder.gep(self.job, [I64(place)])), uint64)
