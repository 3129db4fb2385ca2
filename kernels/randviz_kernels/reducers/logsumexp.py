"""logsumexp in one pass. The state is the largest input, and the sum of exp(x - largest).

No infinity is subtracted from another. An input of infinity adds nothing to the sum, and shows as
the largest input instead.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from ..dtypes import working
from ..language.elementary import add_decay
from ..language.lanes import Lanes, fma, where
from ..language.math import log
from .declaration import Backward, Reduction, State, Summary


def _finite(largest: Lanes) -> Lanes:
    return largest.at_most(torch.finfo(largest.dtype).max)


def _decay(x: Lanes) -> Lanes:
    return add_decay(x, x.like(-0.0))  # unlike adding 0.0, this costs no instruction


def _step(state: State, inputs: Iterable[Lanes], _: Lanes) -> State:
    before, total = state
    first, *rest = vectors = list(inputs)
    largest = before
    for x in vectors:
        largest = x.at_least(largest)
    shift = _finite(largest)
    added = _decay(first - shift)
    for x in rest:
        added = add_decay(x - shift, added)
    return largest, fma(total, _decay(before - shift), added)


def _combine(first: State, second: State) -> State:
    (a, a_total), (b, b_total) = first, second
    lesser, greater = where(a < b, a_total, b_total), where(a < b, b_total, a_total)
    return a.at_least(b), fma(lesser, _decay(_finite(a) - b), greater)


def _finish(summary: Summary) -> tuple[Lanes]:
    """A finite largest input adds 1 to the sum, so with less than that it is an infinity."""
    largest, total = summary.state
    return (where(total < 0.5, largest * math.inf, largest + log(total)),)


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
