"""logsumexp in one pass. The state is the largest input, and the sum of exp(x - largest).

The largest is kept finite, so that no infinity is subtracted from another: an input of infinity
makes the sum infinite instead.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from ..dtypes import working
from ..language.elementary import LN2, exp2_falling
from ..language.lanes import Lanes, fma, where
from ..language.math import log
from .declaration import Backward, Reduction, State, Summary


def _exp(x: Lanes) -> Lanes:
    return exp2_falling(x * (1 / LN2))


def _step(state: State, inputs: Iterable[Lanes], _: Lanes) -> State:
    largest, total = state
    new, vectors = largest, list(inputs)
    for x in vectors:
        new = x.at_least(new)
    new = new.at_most(torch.finfo(new.dtype).max)
    first, *rest = (_exp(x - new) for x in vectors)
    return new, fma(total, _exp(largest - new), sum(rest, first))


def _combine(first: State, second: State) -> State:
    (a, a_total), (b, b_total) = first, second
    lesser, greater = where(a < b, a_total, b_total), where(a < b, b_total, a_total)
    return a.at_least(b), fma(lesser, _exp(-abs(a - b)), greater)


def _finish(summary: Summary) -> tuple[Lanes]:
    """The largest input adds 1 to the sum, so with less than that all were -inf."""
    largest, total = summary.state
    return (where(total < 0.5, -math.inf, largest + log(total)),)


def _softmax(call: Backward) -> Tensor:
    """Not exp(x - result): the result's rounding would be in the exponent."""
    x = call.x.to(working(call.x.dtype))
    shifted = x - x.detach().amax(call.dims, keepdim=True).nan_to_num_(0, 0, 0)
    return (shifted - call.reduce("logsumexp", shifted)[0]).exp() * call.grads[0]


LOGSUMEXP = Reduction(
    init=lambda dtype: (torch.finfo(dtype).min, 0.0),
    step=_step,
    combine=_combine,
    finish=_finish,
    gradient=_softmax,
    empty=-math.inf,
    neutral=-math.inf,
    in_float64=False,
    at_once=8,
)
