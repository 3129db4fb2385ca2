"""What a sampling kernel knows of its tensors' layout, and how its source addresses them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch

from ...dtypes import stored_as
from ...runtime.layout import Axis
from .source import Source, triton_type

# Below this, indices and offsets fit in 32 bits with room for a block to run past the end.
NARROW = 2**31 - 2**16
# From this many elements, even the longest blocks fill a GPU several times over.
LONG = 2**23


class Access(NamedTuple):
    """What is known of a tensor when compiling.

    `stride` is its innermost one, if that is 0 or 1. `aligned` says that its address is a multiple
    of 16 bytes, and its outer strides of `Layout.vector` elements.
    """

    stride: int | None
    aligned: bool


class Layout(NamedTuple):
    """The output's and each tensor parameter's access.

    `vector` divides the innermost size, `long` says that there is one dense tensor of `LONG`
    elements or more, and `wide` asks for 64-bit indices.
    """

    accesses: tuple[Access, ...]
    rank: int = 1
    vector: int = 1
    long: bool = False
    wide: bool = False
    key_in_memory: bool = False

    @property
    def is_dense(self) -> bool:
        return self.rank == 1 and all(access.stride == 1 for access in self.accesses)

    @property
    def integer(self) -> str:
        return "tl.int64" if self.wide else "tl.int32"

    def geometry_names(self) -> list[str]:
        """The kernel's last arguments. `geometry` has their values."""
        if self.is_dense:
            return []
        tensors, axes = range(len(self.accesses)), range(self.rank)
        return [f"size{a}" for a in axes[1:]] + [f"stride{t}_{a}" for t in tensors for a in axes]

    def geometry(self, axes: Sequence[Axis]) -> list[int]:
        if self.is_dense:
            return []
        tensors = range(len(self.accesses))
        return [axis.size for axis in axes[1:]] + [a.strides[t] for t in tensors for a in axes]

    def pointers(
        self, source: Source, index: str, tensor: int, base: str, dtype: torch.dtype
    ) -> str:
        """To the elements of a tensor at these flat indices."""
        (stride, aligned), inner = self.accesses[tensor], self.rank - 1
        factor = self.vector if aligned else 1
        steps = [self._multiple(f"stride{tensor}_{axis}", factor) for axis in range(inner)]
        steps.append(
            self._multiple(f"stride{tensor}_{inner}", 1) if stride is None else str(stride)
        )
        terms = []
        for axis in range(inner, 0, -1):
            size = self._multiple(f"size{axis}", self.vector if axis == inner else 1)
            terms.append(f"{source.name(f'{index} % {size}')} * {steps[axis]}")
            index = source.name(f"{index} // {size}")
        offset = " + ".join([f"{index} * {steps[0]}", *terms[::-1]])
        start = f"{base}.to(tl.pointer_type({triton_type(stored_as(dtype))}))"
        return f"{f'tl.multiple_of({start}, 16)' if aligned else start} + ({offset})"

    def _multiple(self, name: str, factor: int) -> str:
        """An argument in a form that shows the compiler what divides it."""
        return f"({name}.to({self.integer}) // {factor} * {factor})"


def layout_of(aligned: Sequence[bool], axes: Sequence[Axis], key_in_memory: bool) -> Layout:
    *outer, inner = axes
    count, vector = math.prod(axis.size for axis in axes), math.gcd(inner.size, 16) if outer else 1
    accesses, reach = [], count
    for t, on_boundary in enumerate(aligned):
        stride = inner.strides[t]
        if stride == 1 and on_boundary:
            vector = math.gcd(vector, *(axis.strides[t] for axis in outer))
        accesses.append(Access(stride if stride < 2 else None, stride == 1 and on_boundary))
        reach = max(reach, sum(axis.size * axis.strides[t] for axis in axes))
    long = count >= LONG and len(axes) == len(aligned) == inner.strides[0] == 1
    return Layout(tuple(accesses), len(axes), vector, long, reach > NARROW, key_in_memory)
