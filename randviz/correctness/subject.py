"""What a check is of: the law as the user named it, with its parameters read and checked."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from scipy import stats

from randviz.correctness.distributions.law import spelling
from randviz.errors import InputError
from randviz.operations.catalogue import OPERATIONS, find_operation
from randviz.operations.dtypes import DType, find_dtype
from randviz.operations.operation import Operation
from randviz.operations.parameters import Params, Value

_FAMILIES = (stats.rv_continuous, stats.rv_discrete)


@dataclass(frozen=True)
class Subject:
    """Has an operation, or else a SciPy law whose `params` go to the function untouched."""

    name: str
    dtype: DType
    params: dict[str, Any]  # as a Fit records them; a tensor is the word for its form
    operation: Operation | None = None
    frozen: Any = None
    tensors: dict[str, torch.Tensor] = field(default_factory=dict)  # those that the user gave

    @property
    def recorded(self) -> dict[str, Value]:
        return {
            name: value if self.operation or isinstance(value, int | float) else str(value)[:40]
            for name, value in self.params.items()
        }


def read_subject(law: object, params: Params | None, dtype: object) -> Subject:
    if params is not None and not hasattr(params, "items"):
        raise InputError(f"params={params!r} will not do; give a dict such as {{'std': 2.0}}")
    given = dict(params or {})
    if isinstance(law, _FAMILIES):
        if law.numargs:
            raise InputError(f"{law.name} needs its arguments; write {law.name}({law.shapes})")
        law = law()
    if isinstance(getattr(law, "dist", None), _FAMILIES):
        return Subject(spelling(law), find_dtype(dtype), given, frozen=law)
    if not isinstance(law, str):
        raise InputError(
            f"the law cannot be a {type(law).__name__}; give a frozen scipy.stats distribution "
            f"such as scipy.stats.gamma(2), or one of {', '.join(OPERATIONS)}"
        )
    operation = find_operation(law)
    element = operation.find_dtype(dtype)
    tensors = {
        name: _tensor(name, value)
        for name, value in given.items()
        if isinstance(value, torch.Tensor | np.ndarray)
    }
    for name, tensor in tensors.items():
        if not operation.parameter(name).tensor_range:
            raise InputError(f"{operation.name} takes no tensor for {name}; give a number")
        if not tensor.numel() or tensor.is_complex() or tensor.dtype == torch.bool:
            raise InputError(f"the tensor for {name} must hold at least one real number")
        given[name] = "tensor" if tensor.numel() > 1 and any(tensor.stride()) else "expanded"
    resolved = operation.resolve(given, element)
    for name, tensor in tensors.items():  # its extremes must be valid as numbers; NaN is both
        for extreme in tensor.aminmax():
            operation.resolve({**resolved, name: extreme.item()}, element)
    return Subject(operation.name, element, resolved, operation, tensors=tensors)


def _tensor(name: str, value: Any) -> torch.Tensor:
    if isinstance(value, torch.Tensor):
        return value.detach()
    try:
        return torch.from_numpy(value.astype(value.dtype.newbyteorder("=")))
    except TypeError as error:
        raise InputError(f"the array for {name} is of type {value.dtype}; give floats") from error
