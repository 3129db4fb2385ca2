"""A reduction's shapes and strides, reduced to the few axes that a kernel indexes."""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..runtime import layout, targets
from ..runtime.layout import Axis
from .catalogue import REDUCTIONS
from .declaration import Reduction

# How many kept and how many reduced axes a kernel can index: enough for any dense 6-D tensor.
AXES = 3

Plan = Callable[[Tensor], list[Tensor]]


@dataclass(frozen=True)
class Problem:
    """A reduction in a form that both targets take.

    Kept axes have the input's and the output's strides; reduced ones the input's. Each side is in
    memory order, and padded in front to `AXES` axes.
    """

    op: str
    dtype: torch.dtype
    result_dtype: torch.dtype
    kept: tuple[Axis, ...]
    reduced: tuple[Axis, ...]
    divisor: float

    @property
    def reduction(self) -> Reduction:
        return REDUCTIONS[self.op]

    @property
    def divisor_bits(self) -> int:
        """The float64 divisor as a word, since kernels take nothing but words."""
        return int.from_bytes(struct.pack("<d", self.divisor), "little")

    @property
    def outputs(self) -> int:
        return math.prod(axis.size for axis in self.kept)

    @property
    def count(self) -> int:
        """How many elements go into each output."""
        return math.prod(axis.size for axis in self.reduced)


def result_shape(shape: Sequence[int], dims: Sequence[int], keepdim: bool) -> list[int]:
    return [1 if d in dims else n for d, n in enumerate(shape) if keepdim or d not in dims]


def make_plan(
    op: str,
    cuda: bool,
    dtype: torch.dtype,
    result_dtype: torch.dtype,
    shape: Sequence[int],
    strides: Sequence[int],
    dims: Sequence[int],
    correction: float,
    keepdim: bool,
) -> Plan | None:
    """A function that reduces such a tensor, or None if there are too many axes."""
    kept, reduced, step = [], [], 1
    for d in reversed(range(len(shape))):
        if shape[d] > 1 and d in dims:
            reduced.append(Axis(shape[d], (strides[d],)))
        elif shape[d] > 1:
            kept.append(Axis(shape[d], (strides[d], step)))
            step *= shape[d]
    kept, reduced = (layout.merged(layout.memory_order(axes[::-1])) for axes in (kept, reduced))
    if max(len(kept), len(reduced)) > AXES:
        return None
    problem = Problem(
        op,
        dtype,
        result_dtype,
        (*[Axis(1, (0, 0))] * (AXES - len(kept)), *kept),
        (*[Axis(1, (0,))] * (AXES - len(reduced)), *reduced),
        max(0, math.prod(axis.size for axis in reduced) - correction),
    )
    target = targets.load(cuda, "reduce")
    launch, with_mean = target.launcher(problem), problem.reduction.results == 2
    new = target.allocator(tuple(result_shape(shape, dims, keepdim)), result_dtype)

    def plan(x: Tensor) -> list[Tensor]:
        results = [new(x), new(x)] if with_mean else [new(x)]
        launch(x, results[0].data_ptr(), results[1].data_ptr() if with_mean else 0)
        return results

    return plan
