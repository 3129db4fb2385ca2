"""Lays a tensor of a given shape over flat memory."""

from dataclasses import dataclass

import torch

from randviz.plan.sizes import Shape


@dataclass(frozen=True)
class Geometry:
    """In elements."""

    shape: Shape
    strides: tuple[int, ...]
    offset: int = 0

    @staticmethod
    def of(shape: Shape, layout: str = "contiguous") -> "Geometry":
        dims = range(len(shape))
        step, strides = 2 if layout == "strided" else 1, [0] * len(shape)
        for dim in dims if layout == "transposed" else reversed(dims):
            strides[dim], step = step, step * max(shape[dim], 1)
        return Geometry(shape, tuple(strides), int(layout == "misaligned"))

    @property
    def span(self) -> int:
        """How much flat memory it takes, from the aligned start to its last element."""
        reaches = ((size - 1) * step for size, step in zip(self.shape, self.strides, strict=True))
        return self.offset + (1 + sum(reaches) if all(self.shape) else 0)

    def over(self, flat: torch.Tensor, start: int = 0) -> torch.Tensor:
        return flat.as_strided(
            self.shape, self.strides, flat.storage_offset() + start + self.offset
        )


def distinct_bytes(tensor: torch.Tensor) -> int:
    """An expanded dimension counts once, and a strided tensor only its own elements."""
    return without_expansion(tensor).numel() * tensor.itemsize


def without_expansion(tensor: torch.Tensor) -> torch.Tensor:
    return tensor[tuple(slice(None if step else 1) for step in tensor.stride())]
