"""What both kinds of sampling kernel are made of: arguments, loads, stores and draws."""

from collections.abc import Callable
from typing import Any

import torch

from ...dtypes import stored_as
from ...language.kernel import Attempt, Kernel
from ...language.lanes import Lanes
from ...language.lowering import Lowering
from ...language.philox import Draw, Stream
from .addressing import Layout
from .source import Source

HELPERS = """
@triton.jit
def pair(x, which: tl.constexpr):
    even, odd = tl.split(tl.reshape(x, [x.shape[0] // 2, 2]))
    return odd if which else even

@triton.jit
def report(invalid, valid):
    if tl.min(valid.to(tl.int32)) == 0:
        tl.store(invalid.to(tl.pointer_type(tl.int32)), 1, invalid != 0)

"""
# The widest load or store of one thread.
VECTOR_BYTES = 16


def argument_names(kernel: Kernel, layout: Layout) -> list[str]:
    """`invalid` is the address of a flag to raise for a bad parameter, or 0."""
    words = [f"word{i}" for i in range(len(kernel.parameters))]
    flag = ["invalid"] * kernel.checks
    return ["key", "stream", "count", "out", *words, *flag, *layout.geometry_names()]


def key_loads(in_memory: bool) -> list[str]:
    names = ("key", "stream") if in_memory else ()
    return [f"{name} = tl.load({name}.to(tl.pointer_type(tl.uint64)))" for name in names]


def neighbours(kernel: Kernel) -> int:
    """How many neighbouring elements a thread takes: whole blocks, and enough for one store.

    A long formula is short of registers, so it takes one block and may store less.
    """
    return max(kernel.per_block, VECTOR_BYTES // kernel.dtype.itemsize if kernel.is_short else 0)


class Body:
    """The source of one Triton function that runs a kernel's formula."""

    def __init__(self, kernel: Kernel, layout: Layout, source: Source) -> None:
        self.kernel, self.layout, self.source = kernel, layout, source
        self._words = [self.word(f"word{i}") for i in range(len(kernel.parameters))]
        window = kernel.window(self._words)
        self.stream = Stream(self.word("key"), self.word("stream"), torch.uint32, window)

    def word(self, name: str) -> Lanes:
        return self.source.lanes(f"{name}.to(tl.uint64)", torch.uint64)

    def lowering(self, attempt: Attempt) -> Lowering:
        return Lowering(self.kernel, attempt, self.source, self.stream, self._words)

    def indices(self, size: int) -> str:
        """Those of the `size` elements from `start`, which is a multiple of it."""
        start = f"tl.multiple_of(start.to({self.layout.integer}), {size})"
        return self.source.name(f"{start} + tl.arange(0, {size})")

    def inside(self, index: str) -> str:
        return f"{index} < count.to({self.layout.integer})"

    def clamped(self, index: str) -> str:
        """Lanes past the end read the last element, whose parameters are valid."""
        return self.source.name(f"tl.minimum({index}, count.to({self.layout.integer}) - 1)")

    def load(self, i: int, index: str) -> str:
        tensor, dtype = 1 + list(self.kernel.tensors).index(i), self.kernel.tensors[i]
        return f"tl.load({self.layout.pointers(self.source, index, tensor, f'word{i}', dtype)})"

    def store(self, index: str, value: str, mask: str | None = None) -> None:
        pointers = self.layout.pointers(self.source, index, 0, "out", self.kernel.dtype)
        self.source.line(f"tl.store({pointers}, {value}, {mask})")

    def tensor(self, i: int, value: Any) -> Lanes:
        return Lanes(self.source, value, stored_as(self.kernel.tensors[i]))

    def shared_draw(self, steps: Callable[[int], Lanes], number: int, width: int) -> Draw:
        """For the elements from `start`. `steps(blocks)` numbers a program's blocks from there.

        A thread's neighbouring elements take that many blocks.
        """
        per_block = 128 // width
        first = self.word("start") >> per_block.bit_length() - 1
        return self.stream.deal(first, steps(neighbours(self.kernel) // per_block), number, width)
