"""Samples on their way to being counted."""

from dataclasses import dataclass

import torch

from randviz.correctness.counting.counts import Place

_SIGNED = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


@dataclass(frozen=True)
class Span:
    """Where a batch came from: consecutive calls of one size, or a piece of one call."""

    call: int
    size: int
    calls: int = 1
    offset: int = 0

    def place(self, index: int) -> Place:
        call, index = divmod(self.offset + index, self.size)
        return Place(self.call + call, index, self.size)


@dataclass(frozen=True)
class Batch:
    """Sizes and indices count a complex number's parts as two values."""

    values: torch.Tensor  # flat, contiguous and real; bools as bytes
    groups: torch.Tensor | None  # each value's law, where there are several
    span: Span
    searched: bool  # for repeated stretches
    window: slice | None = None  # the values to test for correlation and resolution


def flat_values(tensor: torch.Tensor) -> torch.Tensor:
    if not (tensor.is_complex() or tensor.dtype == torch.bool) and tensor.stride() == (1,):
        return tensor.resolve_neg()
    tensor = tensor.detach().resolve_conj().resolve_neg()
    tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return (
        (tensor.view(torch.uint8) if tensor.dtype == torch.bool else tensor)
        .reshape(-1)
        .contiguous()
    )


def bits_of(values: torch.Tensor) -> torch.Tensor:
    return values.view(_SIGNED[values.itemsize]) if values.is_floating_point() else values


def keys_of(values: torch.Tensor) -> torch.Tensor:
    """Integers that sort as the values do: a negative float's key is minus its magnitude's bits."""
    bits = bits_of(values)
    if not values.is_floating_point():
        return bits
    negative = bits >> (8 * bits.itemsize - 1)
    return (bits & torch.iinfo(bits.dtype).max).bitwise_xor_(negative).sub_(negative)
