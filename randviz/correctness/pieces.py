"""Cuts a tensor of any size into pieces, so that examining it takes bounded memory."""

import math
from collections.abc import Iterator
from typing import TypeAlias

from randviz.plan.sizes import Shape

Index: TypeAlias = tuple[slice, ...]


def pieces(shape: Shape, most: int) -> Iterator[Index]:
    """Indices of up to `most` elements each, which follow one another in row-major order."""
    if math.prod(shape) <= most:
        yield ()
    elif (row := math.prod(shape[1:])) <= most:
        rows = math.ceil(shape[0] / math.ceil(shape[0] / (most // row)))  # pieces of equal length
        yield from ((slice(start, start + rows),) for start in range(0, shape[0], rows))
    else:
        for start in range(shape[0]):
            yield from ((slice(start, start + 1), *rest) for rest in pieces(shape[1:], most))


def piece_length(on_gpu: bool) -> int:
    return 2**25 if on_gpu else 2**20
