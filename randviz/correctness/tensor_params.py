"""Parameters that the user gave to `check` as tensors of their own."""

from typing import Any

import numpy as np
import torch

from randviz.errors import InputError
from randviz.operations.dtypes import DType
from randviz.operations.operation import Operation
from randviz.operations.parameters import Params, TensorForm


def resolve_with_tensors(
    operation: Operation, given: Params, dtype: DType
) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """Every parameter, with its form in place of each tensor; and those tensors."""
    tensors = {
        name: _tensor(name, value)
        for name, value in given.items()
        if isinstance(value, torch.Tensor | np.ndarray) and _is_checked(operation, name)
    }
    forms = {}
    for name, tensor in tensors.items():
        if not operation.parameter(name).tensor_range:
            raise InputError(f"{operation.name} takes no tensor for {name}; give a number")
        if not tensor.numel() or tensor.is_complex() or tensor.dtype == torch.bool:
            raise InputError(f"the tensor for {name} must hold at least one real number")
        is_dense = tensor.numel() > 1 and any(tensor.stride())
        forms[name] = TensorForm.DENSE if is_dense else TensorForm.EXPANDED
    params = operation.resolve({**given, **forms}, dtype)
    for name, tensor in tensors.items():  # its extremes must be valid as numbers; NaN is both
        for extreme in tensor.aminmax():
            operation.resolve({**params, name: extreme.item()}, dtype)
    return params, tensors


def _is_checked(operation: Operation, name: str) -> bool:
    """A parameter of any kind is handed to the function as it is."""
    parameter = operation.parameter(name)
    return parameter.kind != "any" or bool(parameter.tensor_range)


def _tensor(name: str, value: Any) -> torch.Tensor:
    if isinstance(value, torch.Tensor):
        return value.detach()
    try:
        return torch.from_numpy(value.astype(value.dtype.newbyteorder("=")))
    except TypeError as error:
        raise InputError(f"the array for {name} is of type {value.dtype}; give floats") from error
