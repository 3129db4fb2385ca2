"""Where a shard's elements lie in the whole tensor's stream."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import uint32, uint64

from .lanes import Lanes

# A shard is drawn in granules of 2^4 elements, so that neighbours who share a block stay together.
GRANULE_BITS = 4
GRANULE = 2**GRANULE_BITS
# Below this, a granule's number can be divided by multiplying two 32-bit words.
MOST_GRANULES = 2**31


class Form(NamedTuple):
    """What a kernel is compiled for. `is_small` says that the stream has at most 2^32 elements."""

    axes: int
    is_small: bool


def words_of(first: int, length: int, axes: Sequence[tuple[int, int]]) -> list[int]:
    """A kernel's arguments for runs of `length` neighbours, the first of them at `first`.

    `axes` has the size and stride of each direction in which runs repeat, innermost first. `length`
    is a multiple of the granule, and each run is taken from the start of the granule that it is in.
    """
    words, divisor, covered = [first, length >> GRANULE_BITS], length >> GRANULE_BITS, 0
    for size, stride in axes:
        shift = 31 + (divisor - 1).bit_length()
        words += -(-(1 << shift) // divisor), shift, stride - covered
        divisor, covered = size, size * stride
    return words


class Window(NamedTuple):
    form: Form
    words: Sequence[Lanes]

    def place(self, index: Lanes, unit_bits: int = 0) -> Lanes:
        """From an index into the shard to one into the stream, both in units of 2^unit_bits."""
        kind, inner_bits = index.dtype, GRANULE_BITS - unit_bits
        first, granules, *rest = self.words
        start, turn = first.to(kind), index >> inner_bits
        for axis in range(self.form.axes):
            multiplier, shift, jump = rest[3 * axis : 3 * axis + 3]
            turn = (_low(turn, uint64) * _low(multiplier, uint64) >> shift).to(kind)
            start += _low(turn, kind) * (_low(jump, kind) if self.form.is_small else jump)
            if not axis:
                index -= _low(turn, kind) * _low(granules, kind) << inner_bits
        return index + (start >> GRANULE_BITS << inner_bits)


def _low(x: Lanes, dtype: torch.dtype) -> Lanes:
    """Knowing that 32 bits hold it, the compiler multiplies in one instruction."""
    return x.to(uint32).to(dtype)
