"""What a reduction declares. Both targets compile any such declaration."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..dtypes import working
from ..language.lanes import Lanes

# One or two running values. Each lane of a kernel has its own.
State = tuple[Lanes, ...]


@dataclass(frozen=True)
class Summary:
    """All of an output's inputs, in float64. `divisor` is the count less the correction."""

    state: State
    pivot: Lanes
    scale: Lanes
    count: Lanes
    divisor: Lanes


@dataclass(frozen=True)
class Backward:
    """What a gradient is computed from. `result` and `grads` keep the reduced dimensions."""

    x: Tensor
    result: Tensor
    grads: list[Tensor]
    dims: list[int]
    count: int
    correction: float

    def reduce(self, op: str, x: Tensor) -> list[Tensor]:
        """Another reduction over the same dimensions."""
        results: list[Tensor] = torch.ops.randviz.reduce(x, op, self.dims, self.correction, True)
        return results


def add(first: State, second: State) -> State:
    return tuple(a + b for a, b in zip(first, second, strict=True))


@dataclass(frozen=True)
class Reduction:
    """How to reduce the inputs of one output.

    Args:
        init: The state of no inputs, in a given dtype.
        step: `step(state, inputs, pivot)` takes in one vector of inputs, or several at once.
        combine: Joins the states of two sets of inputs.
        finish: The results.
        gradient: With respect to the input, in any float type.
        empty: The result where there is no input.
        neutral: An input that changes no state. With a `pivot`, that serves instead.
        in_float64: Whether the state is float64 even for narrower inputs, or else float32.
        at_once: How many vectors a step should get, if it has a fixed cost to spread.
        pivot: If given, the state is a total and squares about `pivot(x)`, where x is a typical
            input. float64 inputs are then also rescaled where their squares would leave the range.
        results: How many `finish` gives.
        linear: The gradient needs no input, and a complex tensor is reduced part by part.
        from_parts: For complex inputs that are not `linear`: the results, from the float64 standard
            deviations and means of the real and imaginary parts.
    """

    init: Callable[[torch.dtype], tuple[float, ...]]
    step: Callable[[State, Iterable[Lanes], Lanes], State]
    combine: Callable[[State, State], State]
    finish: Callable[[Summary], tuple[Lanes, ...]]
    gradient: Callable[[Backward], Tensor]
    empty: float
    neutral: float = 0.0
    in_float64: bool = True
    at_once: int = 1
    pivot: Callable[[Lanes], Lanes] | None = None
    results: int = 1
    linear: bool = False
    from_parts: Callable[[Tensor, Tensor], list[Tensor]] | None = None

    @property
    def centred(self) -> bool:
        return self.pivot is not None

    def state_dtype(self, dtype: torch.dtype) -> torch.dtype:
        return torch.float64 if self.in_float64 else working(dtype)

    def start(self, dtype: torch.dtype) -> tuple[float, ...]:
        """`init`, for inputs of this dtype."""
        return self.init(self.state_dtype(dtype))

    def combine_pairs(self, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> State:
        """`combine` of (a, b) and (c, d). Where a state has one value, b comes back as it is."""
        size = len(self.init(a.dtype))
        return (*self.combine((a, b)[:size], (c, d)[:size]), b)[:2]

    def as_pivot(self, x: Lanes) -> tuple[Lanes]:
        return (self.pivot(x) if self.pivot else x,)

    def is_guarded(self, dtype: torch.dtype) -> bool:
        """float64 has no wider type behind it, so it needs a good pivot and a safe scale."""
        return self.centred and dtype == torch.float64
