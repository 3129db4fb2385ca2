"""A formula traced for one dtype and one kind of parameters: all that a backend compiles."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_
from typing import Any, NamedTuple

import torch

from ..dtypes import FLOAT8, below, dtype_name, stored_as, working
from .lanes import FormulaError, Lanes, where
from .rng import MOST_TURNS, OWN_IN_RETRIES, Rng
from .tracing import Changes, Instruction, Trace, Variable
from .window import Form, Window

# The built-in laws with a closed formula take fewer steps than this.
MOST_UNROLLED_STEPS = 80

# From a value for each of a kernel's parameters to whether they keep a rule.
Check = Callable[[Sequence[Lanes]], Lanes]


class Parameter(NamedTuple):
    """A kernel's argument: one number, or a tensor of dtype `stored` that is read as `dtype`."""

    dtype: torch.dtype
    stored: torch.dtype | None = None


class Attempt(NamedTuple):
    """One try at each element's value, and the places of its results among its instructions.

    `valid` says that the element's parameters keep the rules, and `rejected` that it needs another
    try. `position` is the number of the block at which a retry leaves off.
    """

    instructions: tuple[Instruction, ...]
    value: int
    valid: int | None
    rejected: int | None
    position: int | None


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    dtype: torch.dtype
    parameters: tuple[Parameter, ...]
    first: Attempt
    retry: Attempt | None
    shard: Form | None = None  # its last parameters are then those of a `Window`

    def window(self, words: Sequence[Lanes]) -> Window | None:
        """From a uint64 for each parameter."""
        return Window(self.shard, words[-2 - 3 * self.shard.axes :]) if self.shard else None

    @cached_property
    def digest(self) -> str:
        """Equal for kernels that compute the same, whatever Python code they were traced from."""
        content = self.name, self.dtype, self.parameters, self.first, self.retry, self.shard
        return hashlib.sha256(repr(content).encode()).hexdigest()

    @cached_property
    def shared_draws(self) -> list[tuple[int, int]]:
        """The number and width of each draw that neighbours take from the same blocks."""
        return [i.detail for i in self.first.instructions if i.op == "shared draw"]

    @cached_property
    def per_block(self) -> int:
        """The most elements that one Philox block serves."""
        return 128 // min((width for _, width in self.shared_draws), default=32)

    @cached_property
    def is_short(self) -> bool:
        """Whether it is one draw and a few steps without control flow, and so worth unrolling."""
        instructions = self.first.instructions
        steps = sum(i.changes == Changes.BY_ELEMENT for i in instructions)
        control = self.retry or any(i.op in ("if", "repeat", "block") for i in instructions)
        return not control and len(self.shared_draws) <= 1 and steps <= MOST_UNROLLED_STEPS

    @property
    def checks(self) -> bool:
        return self.first.valid is not None

    @property
    def tensors(self) -> dict[int, torch.dtype]:
        """The place and stored dtype of each tensor among the parameters."""
        return {i: p.stored for i, p in enumerate(self.parameters) if p.stored}


def trace_kernel(
    name: str,
    formula: Callable[[Rng, Sequence[Lanes]], Any],
    dtype: torch.dtype,
    parameters: tuple[Parameter, ...],
    checks: Sequence[Check] = (),
    marks: bool = True,
) -> Kernel:
    """With `marks`, an element that fails a check gets an `impossible` value."""

    def attempt(is_retry: bool) -> Attempt:
        trace = Trace(working(dtype))
        values = [_argument(trace, place, p) for place, p in enumerate(parameters)]
        valid = None if is_retry or not checks else reduce(and_, (c(values) for c in checks))
        active = (
            trace.record("active", torch.bool, changes=Changes.BY_ELEMENT) if is_retry else valid
        )
        rng = Rng(trace, dtype, is_retry, active)
        value = as_output(rng.constant(_one_value(formula(rng, values))), dtype)

        failed = [~valid] if valid is not None and marks else []
        rejected = rng.rejected.read() if rng.rejects or is_retry else None
        position = rng.position.read() + 1 if is_retry else None
        if position is not None and rejected is not None:
            exhausted = position >= OWN_IN_RETRIES + MOST_TURNS
            failed.append(rejected & exhausted)
            rejected &= ~exhausted
        if rng.loops:
            failed.append(rng.stuck.read())
            rejected = None if rejected is None else rejected & ~failed[-1]
        for condition in failed:
            value = where(condition, impossible(value, dtype), value)
        # A backend stores a vector, even where the formula gives all elements one value.
        value = Variable(trace, value).read()
        places = (None if x is None else x.value for x in (valid, rejected, position))
        return Attempt(tuple(trace.instructions), value.value, *places)

    first = attempt(is_retry=False)
    retry = None if first.rejected is None else attempt(is_retry=True)
    return Kernel(f"randviz_{name}_{dtype_name(dtype)}", dtype, parameters, first, retry)


def as_output(x: Lanes, dtype: torch.dtype) -> Lanes:
    """In the dtype's stored form. A float saturates in an integer type, where NaN is impossible."""
    if dtype in FLOAT8 and x.dtype != torch.uint8:
        raise FormulaError(f"a formula for {dtype_name(dtype)} must return its bits, as a uint8")
    if dtype == torch.bool and x.dtype != torch.uint8:
        return x.to(dtype).to(torch.uint8)
    if dtype.is_floating_point or not x.dtype.is_floating_point:
        return x.to(stored_as(dtype))
    x, info = x.to(working(x.dtype)), torch.iinfo(dtype)
    held = x.at_least(info.min).at_most(below(info.max + 1, x.dtype))
    whole = held.to(dtype if dtype.itemsize >= 4 else torch.int32).to(dtype)
    whole = where(x < info.max + 1, whole, info.max)
    return where(x.equals(x), whole, impossible(whole, dtype))


def impossible(model: Lanes, dtype: torch.dtype) -> Lanes:
    """NaN, or the least signed integer, or the greatest unsigned one, or False."""
    if model.dtype.is_floating_point:
        return model.like(math.nan)
    if dtype == torch.bool:
        return model.like(0)
    info = torch.iinfo(model.dtype)
    return model.like(info.min or info.max)


def _argument(trace: Trace, place: int, parameter: Parameter) -> Lanes:
    if parameter.stored is None:
        return trace.record("number", parameter.dtype, detail=place)
    stored = trace.record("tensor", stored_as(parameter.stored), (), place, Changes.BY_ELEMENT)
    return stored.to(parameter.dtype)


def _one_value(result: Any) -> Any:
    if not isinstance(result, (Lanes, int, float)):
        raise FormulaError(f"a formula must return one value, not {type(result).__name__}")
    return result
