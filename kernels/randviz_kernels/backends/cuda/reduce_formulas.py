"""A reduction's declaration as Triton functions.

Every function takes and gives a state of two values. Where the reduction has one, the second is
passed along unchanged, and the compiler drops it.
"""

from functools import cache

import torch
from torch import float64

from ...language.lanes import Lanes, pairs, where
from ...reducers import pivots
from ...reducers.catalogue import REDUCTIONS
from ...reducers.declaration import State, Summary, add
from .source import function, of_formula, triton_type

# The kernels take each of these as an argument of the same name in capitals.
FUNCTIONS = (
    "start", "step_masked", "step_four", "fold", "fold_chunks", "combine",
    "as_pivot", "scale_for", "move", "finish",
)  # fmt: skip
_PAIR = """
@triton.jit
def pair(x, which: tl.constexpr):
    even, odd = tl.split(tl.reshape(x, [x.shape[0], x.shape[1] // 2, 2]))
    return odd if which else even

"""


def _dealt(x: Lanes, parts: int) -> list[Lanes]:
    """A tile's columns, dealt in turn to so many narrower tiles."""
    return [x] if parts == 1 else [y for half in pairs(x) for y in _dealt(half, parts // 2)]


@cache
def formulas(op: str, dtype: torch.dtype, sharing: int) -> str:
    """`sharing` neighbouring inputs of a tile go into one state."""
    reduction = REDUCTIONS[op]
    own, start = reduction.state_dtype(dtype), reduction.start(dtype)
    size = len(start)

    def step(a: Lanes, b: Lanes, pivot: Lanes, scale: Lanes, *loaded: Lanes) -> State:
        # Each is widened as it is used. Widening all first changes how ptxas orders the loads.
        inputs = (part for x in loaded for part in _dealt(widened(x, scale), sharing))
        return (*reduction.step((a, b)[:size], inputs, pivot), b)[:2]

    def step_masked(a: Lanes, b: Lanes, pivot: Lanes, scale: Lanes, x: Lanes, mask: Lanes) -> State:
        """What lies outside the mask has been loaded as 0."""
        x = widened(x, scale)
        if reduction.centred or reduction.neutral:
            x = where(mask, x, pivot if reduction.centred else reduction.neutral)
        return (*reduction.step((a, b)[:size], _dealt(x, sharing), pivot), b)[:2]

    def widened(x: Lanes, scale: Lanes) -> Lanes:
        return x * scale if reduction.is_guarded(dtype) else x.to(own)

    def finish(a: Lanes, b: Lanes, *rest: Lanes) -> tuple[Lanes, ...]:
        return reduction.finish(Summary((a, b)[:size], *rest))

    def or_start(a: Lanes, b: Lanes, mask: Lanes) -> State:
        return where(mask, a, start[0]), where(mask, b, start[-1])

    def fold(name: str, joined: str, first: list[str]) -> str:
        """Along the second axis, to float64."""
        folded = f"tl.reduce((a, b), 1, {joined})"
        folded = "tl.sum(a, 1), tl.sum(b, 1)" if reduction.combine is add else folded
        names = ["a", "b", "mask"] if first else ["a", "b"]
        last = [f"a, b = {folded}", "return a.to(tl.float64), b.to(tl.float64)"]
        return function(name, names, first + last)

    def filled(value: float) -> str:
        return f"tl.full([ROWS, COLUMNS // {sharing}], {value!r}, {triton_type(own)})"

    stepping = [own, own, float64, float64]
    shape = ["ROWS: tl.constexpr", "COLUMNS: tl.constexpr"]
    return "".join([
        _PAIR,
        function("start", shape, [f"return {filled(start[0])}, {filled(start[-1])}"]),
        of_formula("step_four", step, [*stepping, *[dtype] * 4]),
        of_formula("step_masked", step_masked, [*stepping, dtype, torch.bool]),
        of_formula("combine", reduction.combine_pairs, [float64] * 4),
        of_formula("combine_lanes", reduction.combine_pairs, [own] * 4),
        of_formula("or_start", or_start, [float64, float64, torch.bool]),
        fold("fold", "combine_lanes", []),
        fold("fold_chunks", "combine", ["a, b = or_start(a, b, mask)"]),
        of_formula("as_pivot", reduction.as_pivot, [float64]),
        of_formula("scale_for", pivots.scale_for, [float64] * 2),
        of_formula("move", pivots.move, [float64] * 6),
        of_formula("finish", finish, [float64] * 6),
    ])  # fmt: skip
