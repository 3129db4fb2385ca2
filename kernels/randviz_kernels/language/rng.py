"""A formula's first argument: its random numbers, and the control flow that consumes them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import uint32, uint64

from ..dtypes import dtype_name, natural_width
from .elementary import LN2, REAL, float_below, full_turn, log2_unit, radius
from .lanes import FormulaError, Lanes, constant, interleave, pairs, where
from .philox import Draw
from .tracing import Changes, Trace, Variable

# The ranges of block numbers. Below the first, neighbouring elements share blocks and the number
# counts the formula's draws. From there on an element has blocks to itself.
OWN_IN_FIRST_ATTEMPT, OWN_IN_RETRIES, COMMON = 2**22, 2**23, 3 * 2**22
# An element that takes more turns of one loop, or more blocks in its retries, is given up.
MOST_TURNS = 2**16


@dataclass(frozen=True, eq=False)
class Uniform(Lanes):
    """A uniform float with the bits that it was rounded from, which keep its logarithm exact."""

    bits: Lanes

    @staticmethod
    def of(bits: Lanes) -> "Uniform":
        x = float_below(bits | 1) * 2.0**-bits.width
        return Uniform(x.target, x.value, x.dtype, bits)

    def __rsub__(self, other: Any) -> Lanes:
        if isinstance(other, (int, float)) and other == 1:
            return Uniform.of(~self.bits)
        return self.like(other) - Lanes(self.target, self.value, self.dtype)


class Rng:
    """`dtype` is the output's, and `real` is the float32 or float64 in which to compute.

    A formula is traced once for the first attempt at every element, and, if it rejects, once more
    with `is_retry` set. The first attempt shares Philox blocks between neighbours, which is
    cheaper. Retries and loops give each element blocks of its own, counted by `position`.
    """

    def __init__(
        self, trace: Trace, dtype: torch.dtype, is_retry: bool, active: Lanes | None
    ) -> None:
        self.dtype, self.real, self.is_retry = dtype, trace.real, is_retry
        self.trace = trace
        # The lanes that the current code is for. The others compute too, but decide nothing.
        self.active = active
        if is_retry:
            start = trace.record("position", uint32, changes=Changes.BY_ELEMENT)
        else:
            start = self.constant(OWN_IN_FIRST_ATTEMPT, uint32)
        self.position = Variable(trace, start)
        self.rejected, self.stuck = (Variable(trace, self.constant(False)) for _ in range(2))
        self.rejects = self.loops = False
        self._shares_blocks, self._shared_draws = not is_retry, 0
        self._words: list[Draw] = []
        self._second_normal: Lanes | None = None

    def constant(self, value: Any, dtype: torch.dtype | None = None) -> Lanes:
        """A number as lanes: of `dtype`, or else a condition for a bool and `real` for others."""
        if isinstance(value, Lanes):
            return value
        return constant(
            self.trace, value, dtype or (torch.bool if isinstance(value, bool) else self.real)
        )

    def uniform(self) -> Lanes:
        """Uniform between 0 and 1, and never either."""
        return Uniform.of(self.draw().bits)

    def exponential(self) -> Lanes:
        """A standard exponential, which is never 0."""
        return log2_unit(self.draw().bits, self.real) * -LN2

    def normal(self, mean: Lanes | float = 0, std: Lanes | float = 1) -> Lanes:
        """By Box and Muller's transform (1958), whose pairs go to neighbouring elements."""
        mean, std = self.constant(mean), self.constant(std) * math.sqrt(2 * LN2)
        precision = self.dtype if self.dtype.is_floating_point else self.real
        if self._shares_blocks:
            radius_bits, angle_bits = pairs(self.draw().bits)
            reach = radius(radius_bits, precision)
            size = interleave(reach, reach) * std
            direction = interleave(*full_turn(angle_bits, precision))
        elif self._second_normal is None:
            reach = radius(self.draw().bits, precision)
            direction, other = full_turn(self.draw().bits, precision)
            size, self._second_normal = reach * std, reach * other
        else:
            size, direction, self._second_normal = std, self._second_normal, None
        return size.apply("fma", size.dtype, size, direction, size.like(mean))

    def bits(self, width: int = 32) -> Lanes:
        """A uniform uint32 or uint64."""
        if width not in REAL:
            raise FormulaError(f"rng.bits takes a width of 32 or 64, not {width!r}")
        return self.draw(width).bits

    def draw(self, width: int | None = None) -> Draw:
        """A word with `width` leading bits of its own: by default, as many as the output has."""
        width = width or natural_width(self.dtype)
        if self._shares_blocks:
            word, detail = uint64 if width == 64 else uint32, (self._shared_draws, width)
            self._shared_draws += 1
            bits, *spare = self.trace.several(
                "shared draw", [word] * (1 + (width > 16)), [], detail
            )
            return Draw(bits, spare[0] if spare else None)
        if width < 64:
            return self._own_word()
        high, low = self._own_word(), self._own_word()
        assert high.spare is not None
        return Draw(Draw(high.bits, low.bits).widened(), Draw(high.spare, low.spare).widened())

    def index(self) -> Lanes:
        """The element's place in the stream, as a uint64."""
        return self.trace.record("index", uint64, changes=Changes.BY_ELEMENT)

    def common_words(self, number: Lanes | int) -> list[Lanes]:
        """Four uniform uint32 for each number below 2^22, the same for all elements of a call."""
        return self._block(self.constant(0, uint64), self.constant(number, uint32) + COMMON)[:4]

    def reject(self, condition: Lanes | bool) -> None:
        """Where the condition holds, the whole formula starts again with new random numbers."""
        self.rejects = True
        self.rejected.write(self.rejected.read() | self.active_where(condition))

    def branch(
        self, condition: Lanes | bool, then: Callable[[], Any], otherwise: Callable[[], Any]
    ) -> Any:
        """`then()` where the condition holds, and `otherwise()` elsewhere.

        Each returns a value or a tuple of them, and is skipped if no element nearby needs it.
        """
        if isinstance(condition, bool):
            return then() if condition else otherwise()
        sides: list[list[Lanes]] = []
        for side, holds in (then, condition), (otherwise, ~self._condition(condition)):
            # A side's dtypes are not known until it is traced, but its variables must come first.
            with self._rehearsal():
                model = side()
            kinds = [self.constant(x).dtype for x in _as_tuple(model)]
            if sides and kinds != [x.dtype for x in sides[0]]:
                raise FormulaError(
                    f"the sides of rng.branch return {_names([x.dtype for x in sides[0]])} and "
                    f"{_names(kinds)}; they must match"
                )
            results = [Variable(self.trace, self.constant(0, kind)) for kind in kinds]
            lanes = self.active_where(holds)
            with self.trace.only_if(lanes), self._scope(lanes):
                for result, value in zip(results, _as_tuple(side()), strict=True):
                    result.write(value)
            sides.append([result.read() for result in results])
        chosen = tuple(where(condition, a, b) for a, b in zip(*sides, strict=True))
        return chosen if isinstance(model, tuple) else chosen[0]

    def loop(self, condition: Callable[..., Any], step: Callable[..., Any], *state: Any) -> Any:
        """`while condition(*state): state = step(*state)` for each element. Returns the state."""
        self.loops = True
        variables = [Variable(self.trace, self.constant(x)) for x in state]
        turns = Variable(self.trace, self.constant(0, uint32), by_element=False)

        def goes_on() -> Lanes:
            """An element that has been rejected is finished with this attempt."""
            holds = self.active_where(condition(*(v.read() for v in variables)))
            return holds & ~self.rejected.read()

        going = Variable(self.trace, goes_on())

        def turn() -> Lanes:
            lanes, before = going.read(), [v.read() for v in variables]
            with self._scope(lanes, in_loop=True):
                after = _as_tuple(step(*before))
                if len(after) != len(before):
                    raise FormulaError(
                        f"the step of rng.loop takes {len(before)} values but returns {len(after)}"
                    )
                for variable, new, old in zip(variables, after, before, strict=True):
                    variable.write(where(lanes, old.like(new), old))
                going.write(goes_on())
            turns.write(turns.read() + 1)
            return going.read() & (turns.read() < MOST_TURNS)

        with self.trace.only_if(going.read()):
            self.trace.repeat(turn)
        self.stuck.write(self.stuck.read() | going.read())
        final = tuple(v.read() for v in variables)
        return final[0] if len(final) == 1 else final

    def _condition(self, condition: Lanes | bool) -> Lanes:
        lanes = self.constant(condition)
        if lanes.dtype != torch.bool:
            raise FormulaError(f"a condition must be a comparison, not {dtype_name(lanes.dtype)}")
        return lanes

    def active_where(self, condition: Lanes | bool) -> Lanes:
        """The condition, in the lanes that the current code is for."""
        lanes = self._condition(condition)
        return lanes if self.active is None else lanes & self.active

    @contextmanager
    def _scope(self, active: Lanes, in_loop: bool = False) -> Iterator[None]:
        """Words that are left over never cross a loop's or a branch's edge."""
        outside = self.active, self._shares_blocks, self._words, self._second_normal
        self.active, self._words, self._second_normal = active, [], None
        self._shares_blocks &= not in_loop
        yield
        self.active, self._shares_blocks, self._words, self._second_normal = outside

    @contextmanager
    def _rehearsal(self) -> Iterator[None]:
        """What is traced inside leaves no instructions and uses no draws."""
        draws = self._shared_draws
        with self.trace.discarded(), self._scope(self.constant(True)):
            yield
        self._shared_draws = draws

    def _own_word(self) -> Draw:
        if not self._words:
            position = self.position.read()
            words = self._block(self.index(), position)
            self.position.write(position + self.active_where(True).to(uint32))
            self._words = [Draw(words[i], words[i + 4]) for i in range(4)]
        return self._words.pop(0)

    def _block(self, index: Lanes, number: Lanes) -> list[Lanes]:
        return self.trace.several("block", [uint32] * 8, [index, number])


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _names(dtypes: Sequence[torch.dtype]) -> str:
    return f"({', '.join(map(dtype_name, dtypes))})"
