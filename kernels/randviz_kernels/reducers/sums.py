"""The sum and the mean."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..language.lanes import Lanes, fma, where
from .declaration import Reduction, State, Summary, add

# Scaled by this, no number of float64 values can overflow their sum.
_SHRINK = 2.0**-64


def _step(state: State, inputs: Iterable[Lanes], _: Lanes) -> State:
    return (sum(inputs, state[0]),)


SUM = Reduction(
    init=lambda _: (0.0,),
    step=_step,
    combine=add,
    finish=lambda summary: summary.state,
    gradient=lambda call: call.grads[0],
    empty=0.0,
    linear=True,
)
MEAN = replace(
    SUM,
    finish=lambda summary: (summary.state[0] / summary.count,),
    gradient=lambda call: call.grads[0] / call.count,
    empty=math.nan,
)


def _step_at_both_scales(state: State, inputs: Iterable[Lanes], _: Lanes) -> State:
    plain, shrunk = state
    for x in inputs:
        plain, shrunk = plain + x, fma(x, _SHRINK, shrunk)
    return plain, shrunk


def _divided(summary: Summary, count: Lanes | float) -> tuple[Lanes]:
    """The shrunk sum has lost the smallest values, so it serves only where the other overflowed."""
    plain, shrunk = summary.state
    return (where(abs(plain) < math.inf, plain / count, shrunk / count / _SHRINK),)


# For float64 inputs, whose partial sums may overflow where their result does not.
_SCALED: dict[str, Any] = {"init": lambda _: (0.0, 0.0), "step": _step_at_both_scales}
SUM_SCALED = replace(SUM, **_SCALED, finish=lambda summary: _divided(summary, 1))
MEAN_SCALED = replace(MEAN, **_SCALED, finish=lambda summary: _divided(summary, summary.count))
