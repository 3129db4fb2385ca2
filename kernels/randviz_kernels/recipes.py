"""What a law hands to a target: which kernel to run, and with which numbers."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import torch

from .dtypes import dtype_name, stored_as
from .formulas.lanes import Lanes
from .formulas.philox import deal

_PACKING = {torch.float32: "f", torch.float64: "d"}
_UNSIGNED = {4: torch.uint32, 8: torch.uint64}


class Domain(NamedTuple):
    """The closed interval, which must hold zero, in which a tensor's elements have to lie."""

    name: str
    low: float
    high: float


class Parameter(NamedTuple):
    """An argument of a formula: one number, or a tensor of dtype `stored` read as `dtype`."""

    dtype: torch.dtype
    stored: torch.dtype | None = None
    domain: Domain | None = None


class Scalar(NamedTuple):
    value: float
    dtype: torch.dtype


@dataclass(frozen=True, eq=False)
class Kernel:
    """A formula with its types. Each element consumes `width` bits of the Philox stream."""

    formula: Callable[..., Lanes]
    dtype: torch.dtype
    width: int
    parameters: tuple[Parameter, ...]

    @property
    def name(self) -> str:
        return f"randviz_{self.formula.__name__}_{dtype_name(self.dtype)}"

    @property
    def per_block(self) -> int:
        """How many elements one Philox block serves."""
        return 128 // self.width

    def evaluate(
        self, first: Lanes, steps: Lanes, key: Lanes, stream: Lanes, arguments: Sequence[Lanes]
    ) -> tuple[Lanes, Lanes | None]:
        """The values for a run of blocks, and which elements have valid parameters.

        A scalar argument is the uint64 that `recipe` made of it; a tensor's is its elements.
        """
        values, valid = [], None
        for (dtype, stored, domain), argument in zip(self.parameters, arguments, strict=True):
            if stored is None:
                values.append(argument.to(_UNSIGNED[dtype.itemsize]).view(dtype))
                continue
            values.append(argument.to(dtype))
            if domain:
                valid = (values[-1] >= domain.low) & (values[-1] <= domain.high)
        draw = deal(first, steps, key, stream, self.width, self.dtype)
        return self.formula(draw, *values).to(stored_as(self.dtype)), valid


class Recipe(NamedTuple):
    """A kernel and a 64-bit word for each parameter: a scalar's bits, or 0 for a tensor."""

    kernel: Kernel
    words: tuple[int, ...]


_kernel = cache(Kernel)


def recipe(
    formula: Callable[..., Lanes], dtype: torch.dtype, width: int, *arguments: Scalar | Parameter
) -> Recipe:
    parameters = tuple(a if isinstance(a, Parameter) else Parameter(a.dtype) for a in arguments)
    words = tuple(0 if isinstance(a, Parameter) else _bits(a) for a in arguments)
    return Recipe(_kernel(formula, dtype, width, parameters), words)


def _bits(scalar: Scalar) -> int:
    if scalar.dtype in _PACKING:
        return int.from_bytes(struct.pack("<" + _PACKING[scalar.dtype], scalar.value), "little")
    return int(scalar.value) % 2**64
