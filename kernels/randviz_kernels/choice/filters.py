"""Drawing a token. Every filter keeps the logits above some floor, so ties stay together.

Top-p needs no floor in advance. A token is drawn, and kept if those above it weigh less than the
nucleus. If they do not, it becomes the floor for the next draw, which is then still exact.
"""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from operator import and_

import torch
from torch import int32

from ..language.elementary import LN2
from ..language.lanes import Lanes, constant, where
from ..language.math import log
from ..language.rules import Rule, within
from .machine import Scalars, as_long_as, only_if
from .row import Pick, Row
from .scores import Logits
from .selection import just_below, top_k_floor

RULES = {
    "temperature": Rule(
        "temperature",
        "finite and at least 0",
        lambda temperature: (temperature >= 0) & (temperature < math.inf),
    ),
    "top_k": Rule("top_k", "positive, or 0 or -1 for no limit", lambda top_k: top_k >= -1),
    "top_p": within("top_p", 0, 1),
    "min_p": within("min_p", 0, 1),
}
# The options that a row has, each as a float64.
Options = Mapping[str, Lanes]


def are_valid(options: Options) -> Lanes:
    valid: Lanes = reduce(and_, (RULES[name].holds(options) for name in options))
    return valid


def logits_at(temperature: Lanes, real: torch.dtype) -> Logits:
    """The scale is neither 0 nor infinite, since it multiplies both -inf and 0."""
    scale = where(temperature > 0, (1 / LN2) / temperature, 1)
    return Logits(scale.at_least(torch.finfo(real).tiny).at_most(torch.finfo(real).max).to(real))


def draw_token(
    row: Row,
    options: Options,
    may_be_greedy: bool,
    count: Lanes,
    largest: Lanes,
    total: Lanes,
    uniform: Callable[[Lanes], Lanes],
) -> Lanes:
    """`total` weighs all `count` logits, and `uniform(n)` is the row's n-th random number."""
    machine, temperature = row.machine, options["temperature"]
    if len(options) == 1 and not may_be_greedy:
        return row.pick(uniform(row.zero), largest, total, None).index_in_row

    is_greedy = temperature.equals(0) if may_be_greedy else constant(machine, False, torch.bool)
    state = Scalars(machine, largest.like(-math.inf), total)

    def raise_floor(floor: Lanes, enough: Lanes | None = None) -> None:
        state.write(floor, row.raise_floor(largest, floor, enough))

    if "top_k" in options:
        k = options["top_k"]
        with only_if(machine, (k > 0) & (k < count.to(k.dtype)) & ~is_greedy):
            raise_floor(top_k_floor(row, k.to(int32), largest))
    nucleus = state.read()[1] * options["top_p"] if "top_p" in options else None
    if may_be_greedy or "min_p" in options:
        floor = _min_p_floor(largest, temperature, options.get("min_p", temperature.like(0)))
        with only_if(machine, floor > state.read()[0]):
            raise_floor(floor)

    def pick(turn: Lanes) -> Pick:
        """Greedy rows keep only the largest logits, and take the first."""
        floor, total = state.read()
        return row.pick(where(is_greedy, 0, uniform(turn)), largest, total, floor)

    if nucleus is None:
        return pick(row.zero).index_in_row

    def is_inside(above: Lanes) -> Lanes:
        return (above < nucleus) | above.equals(0) | options["top_p"].equals(1)

    progress = Scalars(machine, row.zero, row.zero - 1)
    with as_long_as(machine, lambda: progress.read()[1] < 0):
        turn, _ = progress.read()
        index, logit, _ = pick(turn)
        progress.write(turn + 1, index)
        # The blocks with anything above it weigh at least as much, and need not be read.
        with only_if(machine, ~is_inside(row.total(largest, logit))):
            raise_floor(logit, enough=nucleus)
            progress.write(turn + 1, where(is_inside(state.read()[1]), index, -1))
    return progress.read()[1]


def _min_p_floor(largest: Lanes, temperature: Lanes, min_p: Lanes) -> Lanes:
    """The floor under the logits with at least `min_p` of the largest one's probability."""
    reach = where(temperature > 0, temperature * log(min_p), 0)
    edge = (largest.to(reach.dtype) + reach).to(largest.dtype)
    is_kept = (edge.to(reach.dtype) - largest.to(reach.dtype) >= reach) & (edge > -math.inf)
    return where(is_kept, just_below(edge), edge)
