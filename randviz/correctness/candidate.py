"""The function under test, with what it is to be called with."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch

from randviz.correctness.threads import using_threads
from randviz.errors import InputError, users_code
from randviz.operations.calling import asked_for, keywords
from randviz.operations.dtypes import DTYPES, DType
from randviz.operations.operation import Function, Operation
from randviz.plan.case import Case
from randviz.timing import recompiling
from randviz.timing.buffers import Operands, arguments
from randviz.timing.returns import results_of


class FaultError(Exception):
    """The function is wrong beyond doubt, and there is no point in judging its values."""


@dataclass(frozen=True)
class Candidate:
    function: Function
    operation: Operation
    case: Case  # its shape is not used: each check chooses its own
    tensors: dict[str, torch.Tensor] = field(default_factory=dict)  # parameters that the user gave
    role: str = "function"  # in messages; an oracle's own function has another

    @property
    def dtype(self) -> DType:
        return DTYPES[self.case.dtype]

    @property
    def device(self) -> torch.device:
        return torch.device(self.case.device)

    @cached_property
    def keywords(self) -> dict[str, Any]:
        return keywords(self.function, self.operation, self.case.params, self.dtype)

    def call(self, operands: Operands, **extras: Any) -> Any:
        """Waits for the whole GPU on both sides, since the function may use streams of its own."""
        positional, tensors = arguments(operands)
        named = {name: tensors.get(name, value) for name, value in self.keywords.items()}
        first = next(value for value in positional if isinstance(value, torch.Tensor))
        what = f"on a {first.dtype} tensor of shape {tuple(first.shape)}, the {self.role} raised"
        with users_code(what), recompiling.without_limits(), self._own_threads():
            self._wait()
            returned = self.function(*positional, **named, **extras)
            self._wait()
        return returned

    def results(self, operands: Operands, returned: Any) -> tuple[torch.Tensor, ...]:
        out = operands[0] if self.operation.fills else None
        return results_of(returned, out)

    def observed(
        self, results: tuple[torch.Tensor, ...], operands: Operands
    ) -> tuple[torch.Tensor, ...]:
        """The values to judge."""
        if (observe := self.operation.observe) is None:
            return results
        positional, tensors = arguments(operands)
        inputs = [] if self.operation.fills else positional
        named = asked_for(observe, {**self.case.params, **tensors})
        with users_code(f"{self.operation.name}'s observe raised"):
            seen = observe(results[0] if len(results) == 1 else results, *inputs, **named)
        try:
            return results_of(seen)
        except InputError as error:
            raise InputError(str(error).replace("the function", "observe", 1)) from None

    def _own_threads(self) -> AbstractContextManager[None]:
        """The function runs on the case's threads, whatever the oracle is using."""
        return using_threads(self.case.threads) if self.role == "function" else nullcontext()

    def _wait(self) -> None:
        if self.case.on_gpu:
            torch.cuda.synchronize(torch.cuda.current_device())  # naming it saves a slow look-up
