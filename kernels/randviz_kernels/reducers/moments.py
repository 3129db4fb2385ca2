"""The variance and the standard deviation, alone or with the mean."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from ..language.lanes import Lanes, fma, sqrt, where
from .declaration import Backward, Reduction, State, Summary, add
from .pivots import unit_of


def _step(state: State, inputs: Iterable[Lanes], pivot: Lanes) -> State:
    total, squares = state
    for x in inputs:
        deviation = x - pivot
        total, squares = total + deviation, fma(deviation, deviation, squares)
    return total, squares


def _pivot(x: Lanes) -> Lanes:
    """An infinite pivot would turn an infinite mean into NaN."""
    return where(abs(x) < math.inf, x, 0)


def spread(*, root: bool, with_mean: bool) -> Reduction:
    """With `root`, the standard deviation."""

    def finish(summary: Summary) -> tuple[Lanes, ...]:
        total, squares = summary.state
        unit, offset = unit_of(summary.scale), total / summary.count
        deviations = fma(-total, offset, squares)
        variance = where(deviations < 0, deviations.like(0), deviations) / summary.divisor
        value = sqrt(variance) * unit if root else variance * unit * unit
        return (value, (summary.pivot + offset) * unit) if with_mean else (value,)

    def gradient(call: Backward) -> Tensor:
        # In 16 bits the factor below underflows. Near the top of any range a deviation can
        # overflow, and so can the result, so widely spread values are quartered and their std is
        # taken anew.
        working = torch.promote_types(call.result.dtype, torch.float32)
        scale = torch.where(call.result > 1, 0.25, 1.0).to(working)
        deviations = call.x * scale
        for _ in range(2):  # one subtraction of a rounded mean leaves an offset
            std, mean = call.reduce("std_mean", deviations)
            deviations = deviations - mean
        factor = call.grads[0].to(working) / max(0, call.count - call.correction)
        if root:
            grad = deviations / std.masked_fill(std == 0, math.inf) * factor
        else:
            grad = deviations * (2 * factor / scale)
        return grad + call.grads[1] / call.count if with_mean else grad

    def from_parts(stds: Tensor, means: Tensor) -> list[Tensor]:
        """The variance of a complex number is the sum of those of its parts."""
        std = torch.hypot(*stds.unbind(-1))
        return [std if root else std.square_(), torch.view_as_complex(means)][: 1 + with_mean]

    return Reduction(
        init=lambda _: (0.0, 0.0),
        step=_step,
        combine=add,
        finish=finish,
        gradient=gradient,
        empty=math.nan,
        pivot=_pivot,
        results=1 + with_mean,
        from_parts=from_parts,
    )
