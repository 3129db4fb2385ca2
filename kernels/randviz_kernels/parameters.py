"""A sampler's parameters: numbers of any kind, and tensors that broadcast to the output."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import torch
from torch import Tensor

from . import guards, keys, layout
from .dtypes import COMPLEX, FLOATS, INTEGERS, require_dtype
from .laws import LAWS
from .recipes import Domain


def read(law: str, name: str, value: Any, x: Tensor) -> Any:
    """A plain number, or a tensor that broadcasts to x."""
    if not isinstance(value, Tensor):
        if not isinstance(value, (float, int, Real)):
            raise TypeError(f"{name} must be a real number, not {value!r}")
        return int(value) if isinstance(value, (int, Integral)) else float(value)
    guards.require_tensor(name, value)
    guards.require_no_grad(name, value)
    takes_tensors = LAWS[law].takes_tensors
    if value.dim() == 0 and (not takes_tensors or (value.is_cpu and not x.is_cpu)):
        guards.require_storage(name, value)
        return read(law, name, value.item(), x)
    if not takes_tensors:
        raise TypeError(f"{name} must be a number, not a tensor of shape {tuple(value.shape)}")
    if value.device != x.device:
        raise ValueError(f"{name} is on {value.device}; move it to the output's device {x.device}")
    if value.shape != x.shape and not layout.expands(value.shape, x.shape):
        raise ValueError(
            f"{name} has shape {tuple(value.shape)}; it must expand to {tuple(x.shape)}"
        )
    complexes = COMPLEX if name == "mean" and x.is_complex() else ()
    require_dtype(name, value.dtype, (*FLOATS, *complexes, *INTEGERS, torch.bool))
    return value


def operand(tensor: Tensor, shared: bool, x: Tensor) -> Tensor:
    """A parameter with the shape of x's real view, safe to read while x is written."""
    if tensor.is_neg() or tensor.is_conj():
        tensor = tensor.resolve_conj().resolve_neg()
    elif shared and not (
        layout.same_elements(x, tensor.expand(x.shape)) and tensor.is_complex() == x.is_complex()
    ):
        tensor = tensor.clone()
    if not x.is_complex():
        return tensor if tensor.shape == x.shape else tensor.expand(x.shape)
    return (torch.view_as_real(tensor) if tensor.is_complex() else tensor[..., None]).expand(
        *x.shape, 2
    )


def require_domains(checked: Sequence[tuple[Domain, Tensor]]) -> None:
    for (name, low, high), tensor in checked:
        if tensor.is_cuda and keys.capturing(tensor.get_device()):
            continue
        for extreme in torch.stack(torch.aminmax(tensor)).tolist():
            if not low <= extreme <= high:
                raise ValueError(f"{name} must be from {low} to {high} throughout, not {extreme}")
