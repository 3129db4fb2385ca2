"""The sum and the mean."""

import math
from collections.abc import Iterable
from dataclasses import replace

from ..language.lanes import Lanes
from .declaration import Reduction, State, add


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
