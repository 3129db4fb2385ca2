"""Recording a formula as a list of instructions, which no longer depends on its Python code."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, NamedTuple

import torch

from ..dtypes import dtype_name
from .lanes import FormulaError, Lanes

# The kinds of dtype that each operation takes, where it does not take them all.
_FLOATS, _INTEGERS, _CONDITIONS = "float32 or float64", "integers", "conditions"
_TAKES = {
    **dict.fromkeys(("div", "fma", "sqrt", "floor", "ceil"), (_FLOATS,)),
    **dict.fromkeys(("add", "sub", "mul", "neg", "min", "max", "lt", "le"), (_FLOATS, _INTEGERS)),
    **dict.fromkeys(("and", "or", "xor"), (_INTEGERS, _CONDITIONS)),
    **dict.fromkeys(("shl", "shr"), (_INTEGERS,)),
    "where": (_CONDITIONS,),
}


class Changes(IntEnum):
    """How often a value changes. One that never does is computed once, ahead of all elements."""

    NEVER = 0
    BY_TURN = 1  # the same in all lanes, but held in a variable
    BY_ELEMENT = 2


class Instruction(NamedTuple):
    """Operands are the places of earlier instructions. `lowering` gives each op's meaning."""

    op: str
    dtype: torch.dtype
    operands: tuple[int, ...]
    detail: Any
    changes: Changes


class Call(NamedTuple):
    """A portable function and its arguments, with `...` for each one that is an operand."""

    function: Callable[..., Lanes]
    arguments: tuple[Any, ...]

    def __repr__(self) -> str:
        return f"{self.function.__name__}{self.arguments}"


class Trace:
    """The `Target` that a formula is first run on. `real` is the dtype of its arithmetic."""

    def __init__(self, real: torch.dtype) -> None:
        self.real = real
        self.instructions: list[Instruction] = []
        self._out_of_reach: set[int] = set()

    def record(
        self,
        op: str,
        dtype: torch.dtype,
        operands: Sequence[Lanes] = (),
        detail: Any = None,
        changes: Changes = Changes.NEVER,
    ) -> Lanes:
        if any(x.target is not self or x.value in self._out_of_reach for x in operands):
            raise FormulaError(
                "a value is used outside the formula, loop or branch that made it; return it"
            )
        changes = max([changes, *map(self.changes, operands)])
        places = tuple(x.value for x in operands)
        self.instructions.append(Instruction(op, dtype, places, detail, changes))
        return Lanes(self, len(self.instructions) - 1, dtype)

    def changes(self, x: Lanes) -> Changes:
        return self.instructions[int(x.value)].changes

    def constant(self, value: float, dtype: torch.dtype) -> Any:
        return self.record("constant", dtype, detail=value).value

    def emit(self, op: str, dtype: torch.dtype, *operands: Lanes) -> Any:
        given = operands[0].dtype
        if op in _TAKES and _kind(given) not in _TAKES[op]:
            raise FormulaError(
                f"`{op}` takes {', or '.join(_TAKES[op])}, not {dtype_name(given)}; "
                "convert the value with .to(dtype), or compare it"
            )
        if op == "view" and (given.itemsize != dtype.itemsize or torch.bool in (given, dtype)):
            raise FormulaError(
                f"{dtype_name(given)} cannot be viewed as {dtype_name(dtype)}; use .to(dtype)"
            )
        return self.record(op, dtype, operands).value

    def shortcut(self, function: Callable[..., Lanes], x: Lanes, *args: Any) -> Lanes | None:
        """The call stays one instruction, so that each target may choose how to compute it."""
        with self.discarded():
            dtype = function(x, *args).dtype
        operands = [a for a in (x, *args) if isinstance(a, Lanes)]
        call = Call(function, tuple(... if isinstance(a, Lanes) else a for a in (x, *args)))
        return self.record("call", dtype, operands, call)

    def several(
        self, op: str, dtypes: Sequence[torch.dtype], operands: Sequence[Lanes], detail: Any = None
    ) -> list[Lanes]:
        """An instruction with a result of each dtype."""
        changes = Changes.BY_ELEMENT if op == "shared draw" else Changes.NEVER
        whole = self.record(op, dtypes[0], operands, detail, changes)
        return [self.record("pick", dtype, [whole], i) for i, dtype in enumerate(dtypes)]

    @contextmanager
    def only_if(self, condition: Lanes) -> Iterator[None]:
        """What is recorded inside is skipped where no lane of a vector meets the condition."""
        self.statement("if", condition)
        with self._region():
            yield
        self.statement("end if")

    def repeat(self, turn: Callable[[], Lanes]) -> None:
        """Run `turn`, and run it again while any lane meets the condition that it returns."""
        self.statement("repeat")
        with self._region():
            self.statement("while", turn())

    def statement(self, op: str, *operands: Lanes) -> None:
        self.record(op, torch.bool, operands, changes=Changes.BY_TURN)

    @contextmanager
    def discarded(self) -> Iterator[None]:
        """For running code only to learn the dtypes of its results."""
        start = len(self.instructions)
        yield
        self._out_of_reach.difference_update(range(start, len(self.instructions)))
        del self.instructions[start:]

    @contextmanager
    def _region(self) -> Iterator[None]:
        start = len(self.instructions)
        yield
        self._out_of_reach.update(range(start, len(self.instructions)))


class Variable:
    """Carries lanes out of a branch, or from one turn of a loop to the next.

    One that starts the same in all lanes must stay so, unless `by_element` is given.
    """

    def __init__(self, trace: Trace, initial: Lanes, by_element: bool = True) -> None:
        self._trace = trace
        changes = Changes.BY_ELEMENT if by_element else Changes.BY_TURN
        self._place = trace.record("variable", initial.dtype, [initial], changes=changes)

    def read(self) -> Lanes:
        return self._trace.record("read", self._place.dtype, [self._place])

    def write(self, value: Lanes | float) -> None:
        value = self._place.like(value)
        self._trace.statement("write", self._place, value)
        assert self._trace.changes(value) <= self._trace.changes(self._place)


def _kind(dtype: torch.dtype) -> str | None:
    if dtype.is_floating_point:
        return _FLOATS if dtype.itemsize >= 4 else None
    return _CONDITIONS if dtype == torch.bool else _INTEGERS
