"""The vector norms of order 1, 2 and infinity."""

from collections.abc import Iterable
from dataclasses import replace

from torch import Tensor

from ..dtypes import working
from ..language.lanes import Lanes, fma, sqrt
from ..language.math import maximum
from .declaration import Backward, Reduction, State, add
from .pivots import unit_of


def _add_sizes(state: State, inputs: Iterable[Lanes], _: Lanes) -> State:
    return (sum(map(abs, inputs), state[0]),)


def _add_squares(state: State, inputs: Iterable[Lanes], _: Lanes) -> State:
    *others, squares = state
    for x in inputs:
        squares = fma(x, x, squares)
    return *others, squares


def _keep_largest(state: State, inputs: Iterable[Lanes], _: Lanes) -> State:
    """Sizes order as their bits do, and among those NaN is the largest."""
    largest = state[0].signed()
    for x in inputs:
        largest = largest.at_least(abs(x).signed())
    return (largest.view(state[0].dtype),)


def _direction(call: Backward) -> Tensor:
    """x over its norm. The norm itself may overflow or be rounded, so x is scaled down first."""
    (largest,) = call.reduce("norm_inf", call.x.detach())
    scaled = call.x.to(working(call.x.dtype)) / largest.masked_fill(largest == 0, 1)
    (norm,) = call.reduce(norm2_for(scaled), scaled)
    return scaled / norm.masked_fill(norm == 0, 1) * call.grads[0]


def _among_the_largest(call: Backward) -> Tensor:
    """As in torch, ties share the gradient equally."""
    tied = (call.x.abs() == call.result).to(working(call.x.dtype))
    return call.x.sign() * tied * (call.grads[0] / call.reduce("sum", tied)[0])


def norm2_for(x: Tensor) -> str:
    return "norm2_scaled" if x.dtype.itemsize == 8 else "norm2"


NORM1 = Reduction(
    init=lambda _: (0.0,),
    step=_add_sizes,
    combine=add,
    finish=lambda summary: summary.state,
    gradient=lambda call: call.x.sign() * call.grads[0],
    empty=0.0,
)
# No square of a float32 overflows or vanishes in float64.
NORM2 = replace(
    NORM1, step=_add_squares, finish=lambda summary: (sqrt(summary.state[0]),), gradient=_direction
)
# That of a float64 may. About a pivot of zero it is rescaled as a variance is.
NORM2_SCALED = replace(
    NORM2,
    init=lambda _: (0.0, 0.0),
    pivot=lambda x: (x.signed() & 0).view(x.dtype),
    finish=lambda summary: (sqrt(summary.state[1]) * unit_of(summary.scale),),
)
NORM_INF = replace(
    NORM1,
    step=_keep_largest,
    combine=lambda first, second: (maximum(first[0], second[0]),),
    gradient=_among_the_largest,
    in_float64=False,
)
