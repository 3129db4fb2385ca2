"""What a target provides for one task's work on a row. Control flow is the same in all lanes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, Protocol

import torch

from ..language.lanes import Lanes, constant
from ..language.lowering import Backend

Values = Sequence[Lanes]
Combine = Callable[[Values, Values], Values]


class Stretch(NamedTuple):
    """Some neighbouring values of an array. `load(address)` reads those of any array of reals."""

    places: Lanes
    load: Callable[[Lanes], Lanes]


class Tile(NamedTuple):
    """One or more blocks of a row, each with a `number`. Only those that are `present` count.

    A block's elements are dealt over several vectors of `values`, and `indices()` has their places
    in the row. Places outside the row hold the variant's neutral value.
    """

    number: Lanes
    present: Lanes
    values: Values
    indices: Callable[[], Values]


class Machine(Backend, Protocol):
    """Addresses are int64, and counts and indices int32."""

    blocks_at_once: int

    def begin_if_any(self, condition: Lanes) -> None: ...
    def end_if(self) -> None: ...
    def begin_loop(self) -> None: ...
    def repeat_if_any(self, condition: Lanes) -> None: ...

    def open_row(self, address: Lanes) -> None:
        """Make this the row that `tiles` and `elements` read."""

    def tiles(
        self, start: Lanes, stop: Lanes, listed: Lanes | None
    ) -> AbstractContextManager[Tile]:
        """Loop over a range of blocks, or over those in a range of the list at `listed`."""

    def elements(self, block: Lanes) -> AbstractContextManager[tuple[Lanes, Lanes]]:
        """Loop over one block in order, with vectors of indices and values."""

    def stretches(self, count: Lanes) -> AbstractContextManager[Stretch]:
        """Loop over arrays of this length. Past the end, they may hold anything."""

    def fold(self, values: Values, combine: Combine, by_block: bool = False) -> Values:
        """Combine all the lanes into one, or those of each block of a tile."""

    def running_sum(self, x: Lanes) -> Lanes: ...
    def fetch(self, address: Lanes, dtype: torch.dtype) -> Lanes: ...

    def put(self, address: Lanes, value: Lanes, mask: Lanes | None = None) -> None:
        """Store a value from each lane, or from those in the mask."""

    def put_by_block(self, address: Lanes, value: Lanes, tile: Tile) -> None:
        """Store a value for each block that is present."""

    def publish(self) -> None:
        """Let every lane read what any lane has stored."""

    def is_last(self, counter: Lanes, tasks: Lanes) -> Lanes:
        """Whether all the other tasks have been here. If so, what they stored can be read."""


class Scalars:
    """Variables that hold one value for all lanes."""

    def __init__(self, machine: Machine, *initial: Lanes) -> None:
        self._machine = machine
        self._variables = [machine.variable(x, 0) for x in initial]

    def read(self) -> list[Lanes]:
        return [self._machine.read(variable) for variable in self._variables]

    def write(self, *values: Any) -> None:
        for variable, old, new in zip(self._variables, self.read(), values, strict=True):
            self._machine.write(variable, old.like(new))

    def absorb(self, values: Values, combine: Combine) -> None:
        """Combine them with all the lanes of these values."""
        self.write(*combine(self.read(), self._machine.fold(values, combine)))


@contextmanager
def only_if(machine: Machine, condition: Lanes) -> Iterator[None]:
    machine.begin_if_any(condition)
    yield
    machine.end_if()


@contextmanager
def as_long_as(machine: Machine, condition: Callable[[], Lanes]) -> Iterator[None]:
    with only_if(machine, condition()):
        machine.begin_loop()
        yield
        machine.repeat_if_any(condition())


@contextmanager
def counting(machine: Machine, start: Lanes | int, stop: Lanes) -> Iterator[Lanes]:
    first = start if isinstance(start, Lanes) else constant(machine, start, stop.dtype)
    counter = Scalars(machine, first)
    with as_long_as(machine, lambda: counter.read()[0] < stop):
        (now,) = counter.read()
        yield now
        counter.write(now + 1)


def added(a: Values, b: Values) -> Values:
    return [x + y for x, y in zip(a, b, strict=True)]


def larger(a: Values, b: Values) -> Values:
    return [x.at_least(y) for x, y in zip(a, b, strict=True)]
