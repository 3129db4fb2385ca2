"""Replaying a trace's instructions on a backend."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import torch

from .kernel import Attempt, Kernel
from .lanes import Lanes, Target
from .philox import Stream
from .tracing import Changes, Instruction

_UNSIGNED = {4: torch.uint32, 8: torch.uint64}


class Backend(Target, Protocol):
    """A target with variables. One of 0 lanes is a scalar.

    For a kernel that is not short, it also has `begin_if_any(condition)`, `end_if()`,
    `begin_loop()` and `repeat_if_any(condition)`.
    """

    def variable(self, initial: Lanes, lanes: int) -> Any: ...
    def read(self, variable: Any) -> Lanes: ...
    def write(self, variable: Any, value: Lanes) -> None: ...


class Elements(NamedTuple):
    """The elements that a vector's lanes stand for.

    `indices()` numbers them, and `load(i)` reads their part of tensor parameter i. A first attempt
    has `shared_draw(number, width)`; a retry has `position` and `active`, as in `Rng`.
    """

    lanes: int
    indices: Callable[[], Lanes]
    load: Callable[[int], Lanes]
    shared_draw: Callable[[int, int], Sequence[Lanes | None]] | None = None
    position: Lanes | None = None
    active: Lanes | None = None


class Outcome(NamedTuple):
    """The lanes of an `Attempt`'s results."""

    value: Lanes
    valid: Lanes | None
    rejected: Lanes | None
    position: Lanes | None


class Lowering:
    """Making one emits all that is the same for every element. `run` emits the rest.

    `words` has a uint64 for each parameter, which for a number holds its bits.
    """

    def __init__(
        self,
        kernel: Kernel,
        attempt: Attempt,
        backend: Backend,
        stream: Stream,
        words: Sequence[Lanes],
    ) -> None:
        self._attempt, self._backend, self._stream = attempt, backend, stream
        self._values: dict[int, Any] = {}
        for place, instruction in enumerate(attempt.instructions):
            if instruction.op == "number":
                dtype = kernel.parameters[instruction.detail].dtype
                word = words[instruction.detail].to(_UNSIGNED[max(4, dtype.itemsize)])
                self._values[place] = word.view(dtype) if dtype.itemsize >= 4 else word.to(dtype)
            elif instruction.changes == Changes.NEVER:
                self._values[place] = self._lower(instruction, None)

    def run(self, elements: Elements) -> Outcome:
        for place, instruction in enumerate(self._attempt.instructions):
            if instruction.changes != Changes.NEVER:
                self._values[place] = self._lower(instruction, elements)
        results: list[Any] = [None if p is None else self._values[p] for p in self._attempt[1:]]
        return Outcome(*results)

    def _lower(self, instruction: Instruction, elements: Any) -> Any:
        op, dtype, places, detail, changes = instruction
        backend: Any = self._backend
        operands = [self._values[place] for place in places]
        match op:
            case "constant":
                return Lanes(backend, backend.constant(detail, dtype), dtype)
            case "call":
                given = iter(operands)
                arguments = [next(given) if a is ... else a for a in detail.arguments]
                result = backend.shortcut(detail.function, *arguments)
                return detail.function(*arguments) if result is None else result
            case "pick":
                return operands[0][detail]

            case "index":
                window = self._stream.window
                return window.place(elements.indices()) if window else elements.indices()
            case "tensor":
                return elements.load(detail)
            case "position" | "active":
                return getattr(elements, op)
            case "shared draw":
                return elements.shared_draw(*detail)
            case "block":
                return self._stream.block(*operands)

            case "variable":
                lanes = elements.lanes if changes == Changes.BY_ELEMENT else 0
                return backend.variable(operands[0], lanes)
            case "read":
                return backend.read(*operands)
            case "write":
                return backend.write(*operands)
            case "if":
                return backend.begin_if_any(*operands)
            case "end if":
                return backend.end_if()
            case "repeat":
                return backend.begin_loop()
            case "while":
                return backend.repeat_if_any(*operands)
        return Lanes(backend, backend.emit(op, dtype, *operands), dtype)
