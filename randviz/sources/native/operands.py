"""From a call's tensors and parameters to C arguments."""

from typing import Any

import torch

from randviz.errors import InputError
from randviz.operations.calling import asked_for
from randviz.operations.dims import named_dims
from randviz.operations.dtypes import DTYPES
from randviz.operations.operation import Operation, parameter_dtype, tensor_forms
from randviz.operations.parameters import Params
from randviz.sources.native.signature import Argument, arguments

_EXAMPLE_SHAPE = (8, 64)


class Operands:
    def __init__(self, operation: Operation, result_dtypes: list[str] | None = None) -> None:
        """`result_dtypes` are those that the function's first pointer may stand for."""
        self._operation, self._result_dtypes = operation, result_dtypes or []
        self._results: dict[object, list[tuple[torch.Size, torch.dtype]]] = {}

    def of(
        self, given: tuple[Any, ...], params: Params, seed: int = 0, stream: int = 0
    ) -> tuple[list[torch.Tensor], list[Argument], object]:
        """The results, the arguments, and whatever else must outlive the call."""
        operation = self._operation
        if operation.fills:
            results, inputs = [given[0]], []
            if not given[0].is_contiguous():
                raise InputError("a C function fills only contiguous tensors")
        else:
            inputs = [v.contiguous() if isinstance(v, torch.Tensor) else v for v in given]
            results = self._allocate(inputs, params)
        dense = {
            name: v.expand(results[0].shape).contiguous() if hasattr(v, "shape") else v
            for name, v in params.items()
        }
        return results, arguments(operation, results, inputs, dense, seed, stream), (inputs, dense)

    def _allocate(self, inputs: list[Any], params: Params) -> list[torch.Tensor]:
        first = next(value for value in inputs if isinstance(value, torch.Tensor))
        key = tuple(
            (v.shape, v.dtype) if hasattr(v, "shape") else v for v in (*inputs, *params.values())
        )
        if key not in self._results:
            self._results[key] = self._forms(first, inputs, params)
        return [first.new_empty(shape, dtype=dtype) for shape, dtype in self._results[key]]

    def _forms(
        self, first: torch.Tensor, inputs: list[Any], params: Params
    ) -> list[tuple[torch.Size, torch.dtype]]:
        """Those of the trusted function's results. With a law, one of the first input's shape."""
        if (trusted := self._operation.trusted) is None:
            asked = [str(first.dtype).removeprefix("torch."), *params.values()]
            names = [
                name for name in asked if isinstance(name, str) and name in self._result_dtypes
            ]
            names += self._result_dtypes
            return [(first.shape, getattr(torch, names[0]) if names else first.dtype)]
        # The seeds of later calls must not depend on this one.
        with torch.random.fork_rng([first.device] if first.is_cuda else []):
            returned = trusted(*inputs, **asked_for(trusted, params))
        parts = returned if isinstance(returned, tuple | list) else [returned]
        return [(part.shape, part.dtype) for part in map(torch.as_tensor, parts)]


def example_call(
    operation: Operation, dtype: str, params: Params
) -> tuple[tuple[Any, ...], Params] | None:
    """Small operands on the CPU. None if the operation's `inputs` refuses their shape."""
    element, cpu = getattr(torch, dtype), torch.device("cpu")
    if operation.inputs is None:
        rank = max(map(abs, named_dims(params)), default=0) + 1
        made: Any = torch.ones((2,) * rank).to(element)
    else:
        try:
            with torch.random.fork_rng([]):
                made = operation.inputs(_EXAMPLE_SHAPE, element, cpu)
        except Exception:
            return None
    value = torch.ones((), dtype=getattr(torch, parameter_dtype(DTYPES[dtype]).name))
    given = tuple(made) if isinstance(made, tuple | list) else (made,)
    return given, {**params, **dict.fromkeys(tensor_forms(params), value)}
