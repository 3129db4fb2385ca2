"""Lanes as Triton source for one warp, with branches and loops.

Triton chooses which thread holds each element of a tensor, and around control flow it chooses
badly and moves values between threads. So here every tensor has one element for each thread, and
lanes that differ are a tuple of such tensors: one for each of a thread's neighbouring elements.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from ...language.lanes import Lanes
from .source import Source, triton_type

# One warp decides its branches without shared memory, and waits for no other's retries.
THREADS = 32


class Variable(NamedTuple):
    names: str | tuple[str, ...]
    dtype: torch.dtype


class Warp(Source):
    def __init__(self) -> None:
        super().__init__()
        self._flags: list[str] = []  # of the loops that are still open

    def emit(self, op: str, dtype: torch.dtype, *operands: Lanes) -> Any:
        x, count = operands[0], max(len(_several(x.value)) for x in operands)
        if not count:
            return super().emit(op, dtype, *operands)
        match op:
            case "even" | "odd":
                return x.value[op == "odd" :: 2]
            case "interleave":
                return tuple(
                    name for pair in zip(x.value, operands[1].value, strict=True) for name in pair
                )
            case "halves":
                return self.emit("interleave", dtype, x.to(dtype), (x >> 32).to(dtype))
        each = (
            [Lanes(self, _spread(x, count)[i], x.dtype) for x in operands] for i in range(count)
        )
        return tuple(Source.emit(self, op, dtype, *ones) for ones in each)

    def numbered(self, each: int, dtype: torch.dtype) -> Lanes:
        """0, 1, 2 and so on, where a thread has `each` of them."""
        first = self.name(f"tl.arange(0, {THREADS}).to({triton_type(dtype)}) * {each}")
        return Lanes(self, tuple(self.name(f"{first} + {i}") for i in range(each)), dtype)

    def join(self, names: Sequence[str]) -> str:
        """One tensor of all the elements in order, for a vector store."""
        if len(names) == 1:
            return names[0]
        return self.name(f"tl.interleave({self.join(names[::2])}, {self.join(names[1::2])})")

    def split(self, name: str, each: int) -> list[str]:
        """The reverse of `join`."""
        if each == 1:
            return [name]
        even, odd = (self.split(self.name(f"pair({name}, {i})"), each // 2) for i in (0, 1))
        return [name for both in zip(even, odd, strict=True) for name in both]

    def assign(self, names: Sequence[str], values: Sequence[str]) -> None:
        for name, value in zip(names, values, strict=True):
            self.line(f"{name} = {value}")

    def variable(self, initial: Lanes, lanes: int) -> Variable:
        """`lanes` counts those of one thread."""
        names = tuple(self.fresh_name() for _ in range(lanes)) or self.fresh_name()
        self.write(variable := Variable(names, initial.dtype), initial)
        return variable

    def read(self, variable: Variable) -> Lanes:
        names, dtype = variable
        copies = tuple(self.fresh_name() for _ in _several(names) or [names])
        self.assign(copies, _several(names) or [str(names)])
        return Lanes(self, copies if _several(names) else copies[0], dtype)

    def write(self, variable: Variable, value: Lanes) -> None:
        if not (names := _several(variable.names)):
            self.line(f"{variable.names} = {value.value}")
        elif _several(value.value):
            self.assign(names, value.value)
        else:  # a variable keeps its shape from one turn of a loop to the next
            self.assign(names, [f"tl.broadcast_to({value.value}, [{THREADS}])"] * len(names))

    def begin_if_any(self, condition: Lanes) -> None:
        self._open(f"if {_any(condition)}:")

    def end_if(self) -> None:
        self._names = self._names.parents

    def begin_loop(self) -> None:
        self._flags.append(self.fresh_name())
        self.line(f"{self._flags[-1]} = tl.full([], 1, tl.int1)")
        self._open(f"while {self._flags[-1]}:")

    def repeat_if_any(self, condition: Lanes) -> None:
        self.line(f"{self._flags.pop()} = {_any(condition)}")
        self.end_if()

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """The lines recorded inside are indented under this one."""
        self._open(header)
        yield
        self.end_if()

    def _open(self, header: str) -> None:
        self.line(header)
        self._names = self._names.new_child()


def _several(value: str | tuple[str, ...]) -> tuple[str, ...]:
    """Nothing for a value that is the same in all lanes."""
    return value if isinstance(value, tuple) else ()


def _spread(x: Lanes, count: int) -> tuple[str, ...]:
    return _several(x.value) or (x.value,) * count


def _any(condition: Lanes) -> str:
    if names := _several(condition.value):
        return f"tl.max(({' | '.join(names)}).to(tl.int32)) != 0"
    return str(condition.value)
