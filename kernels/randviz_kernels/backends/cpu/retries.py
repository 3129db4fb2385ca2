"""Trying a task's rejected elements again. They are packed together, so that no lane idles."""

from collections.abc import Sequence

import torch
from llvmlite import ir
from torch import int64, uint8, uint32, uint64

from ...language.kernel import Kernel
from ...language.lanes import Lanes, constant, where
from ...language.lowering import Elements, Lowering, Outcome
from ...language.philox import Stream
from ...language.rng import OWN_IN_RETRIES
from .jobs import TASK_ELEMENTS
from .vectors import Buffer, Vectors


class Retries:
    """The first attempt leaves a bit for each element. Those set become a queue of offsets."""

    def __init__(
        self, kernel: Kernel, vectors: Vectors, stream: Stream, words: Sequence[Lanes], lanes: int
    ) -> None:
        assert kernel.retry
        self.kernel, self.vectors, self.words, self.lanes = kernel, vectors, words, lanes
        self.formula = Lowering(kernel, kernel.retry, vectors, stream, words)
        self.marks = Buffer(vectors, uint8, TASK_ELEMENTS // 8)
        self.offsets, self.positions = (
            Buffer(vectors, uint32, TASK_ELEMENTS + lanes) for _ in range(2)
        )
        self.queued = vectors.variable(constant(vectors, 0, int64))

    def note(self, offset: Lanes, outcome: Outcome) -> None:
        """Mark the rejected lanes of the vector that starts at this offset in its task."""
        assert outcome.rejected is not None
        bits = self.vectors.builder.bitcast(outcome.rejected.value, ir.IntType(self.lanes))
        self.marks.store(offset >> 3, Lanes(self.vectors, bits, uint8))

    def finish(self, first: Lanes, out: Lanes, task: Lanes, count: Lanes) -> None:
        """Retry until all `count` elements from `task` are accepted."""
        vectors = self.vectors
        self._queue_marked(count)
        with vectors.while_positive(self.queued) as queued:
            vectors.write(self.queued, queued.like(0))
            with vectors.range(0, queued, self.lanes) as start:
                self._retry(first, out, task, start, (queued - start).at_most(self.lanes))

    def _queue_marked(self, count: Lanes) -> None:
        vectors = self.vectors
        with vectors.range(0, count, 64) as start:
            word = vectors.load((self.marks.address() + (start >> 3)).value, uint64, 0)
            unused = (start + 64 - count).at_least(0).view(uint64)
            left = vectors.variable(word << unused >> unused)
            with vectors.while_positive(left) as bits:
                zeros = vectors.call("llvm.cttz.i64", bits.value.type, bits.value, ir.IntType(1)(1))
                offset = (start + Lanes(vectors, zeros, int64)).to(uint32)
                self._queue(offset, offset.like(OWN_IN_RETRIES), start.like(1))
                vectors.write(left, bits & (bits - 1))

    def _queue(self, offset: Lanes, position: Lanes, count: Lanes) -> None:
        """Add an element if `count` is 1. A branch here would often be mispredicted."""
        end = self.vectors.read(self.queued)
        self.offsets.store(end, offset)
        self.positions.store(end, position)
        self.vectors.write(self.queued, end + count)

    def _retry(self, first: Lanes, out: Lanes, task: Lanes, start: Lanes, count: Lanes) -> None:
        """One attempt at `count` elements of the queue. Those rejected go back in behind them."""
        kernel, vectors, lanes = self.kernel, self.vectors, self.lanes
        active = vectors.numbered(lanes, uint32) < count.to(uint32)
        offsets = where(active, self.offsets.load(start, lanes), 0)

        def address(base: Lanes, dtype: torch.dtype, offset: Lanes) -> Lanes:
            return base.signed() + (task + offset.to(int64)) * dtype.itemsize

        def gather(i: int) -> Lanes:
            dtype, picked = kernel.tensors[i], Buffer(vectors, kernel.tensors[i], lanes)
            with vectors.range(0, start.like(lanes)) as lane:
                offset = self.offsets.load(start + lane.at_most(count - 1))
                source = address(self.words[i], dtype, offset)
                picked.store(lane, vectors.load(source.value, dtype, 0))
            return picked.load(0, lanes)

        def indices() -> Lanes:
            return first + task.view(uint64) + offsets.to(uint64)

        position = self.positions.load(start, lanes)
        value, _, rejected, after = self.formula.run(
            Elements(lanes, indices, gather, None, position, active)
        )
        assert rejected is not None and after is not None
        results = []
        for x in value, rejected.to(uint8), after:
            results.append(Buffer(vectors, x.dtype, lanes))
            results[-1].store(0, x)
        with vectors.range(0, count) as lane:
            value, again, after = (buffer.load(lane) for buffer in results)
            offset = self.offsets.load(start + lane)
            vectors.store(address(out, kernel.dtype, offset).value, value)
            self._queue(offset, after, again.to(int64))
