"""Lays a tensor of a given shape over flat memory."""

import math

import torch

from randviz.plan.sizes import Shape


def span(shape: Shape, layout: str) -> int:
    """How many elements of flat memory the layout takes."""
    return math.prod(shape) * (2 if layout == "strided" else 1) + (layout == "misaligned")


def lay_out(flat: torch.Tensor, start: int, shape: Shape, layout: str) -> torch.Tensor:
    dims = range(len(shape))
    step, strides = 2 if layout == "strided" else 1, [0] * len(shape)
    for dim in dims if layout == "transposed" else reversed(dims):
        strides[dim], step = step, step * shape[dim]
    return flat.as_strided(shape, strides, start + (layout == "misaligned"))
