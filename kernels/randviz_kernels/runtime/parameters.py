"""A sampler's parameters: numbers of any kind, and tensors that broadcast to the output."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import torch
from torch import Tensor

from ..dtypes import dtype_name, require_dtype
from . import guards, keys, layout
from .recipes import Declaration, TensorRule


def read(law: Declaration, name: str, value: Any, x: Tensor) -> Any:
    """A plain number, or a tensor that broadcasts to x."""
    if not isinstance(value, Tensor):
        return number(name, value)
    guards.require_tensor(name, value)
    guards.require_no_grad(name, value)
    if name not in law.tensors or (value.dim() == 0 and value.is_cpu and not x.is_cpu):
        return number(name, value)
    if value.device != x.device:
        raise ValueError(f"{name} is on {value.device}; move it to the output's device {x.device}")
    if value.shape != x.shape and not layout.expands(value.shape, x.shape):
        raise ValueError(
            f"{name} has shape {tuple(value.shape)}; it must expand to {tuple(x.shape)}"
        )
    allowed = tuple(kind for kind in law.tensors[name] if x.is_complex() or not kind.is_complex)
    require_dtype(name, value.dtype, allowed)
    return value


def number(name: str, value: Any) -> float:
    if isinstance(value, Tensor):
        if value.dim():
            raise TypeError(f"{name} must be a number, not a tensor of shape {tuple(value.shape)}")
        guards.require_storage(name, value)
        value = value.item()
    if not isinstance(value, (float, int, Real)):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    return int(value) if isinstance(value, (int, Integral)) else float(value)


def strides(tensor: Tensor, x: Tensor) -> tuple[int, ...]:
    """A tensor's strides once it is broadcast to x, or to x's real view if x is complex."""
    if not x.is_complex():
        return tensor.expand(x.shape).stride()
    parts = torch.view_as_real(tensor) if tensor.is_complex() else tensor[..., None]
    return parts.expand(*x.shape, 2).stride()


def is_in_place(tensor: Tensor, x: Tensor) -> bool:
    """Whether each element of x overwrites its own element of the parameter, and no other."""
    return tensor.is_complex() == x.is_complex() and layout.same_elements(x, tensor.expand(x.shape))


def require_rules(law: Declaration, rules: Sequence[TensorRule], params: Sequence[Any]) -> None:
    """Raise for the first element that breaks a rule. Under graph capture none can be read."""
    for rule, dtype in rules:
        given = {name: params[law.names.index(name)] for name in rule.reads}
        tensors = {name: v.detach() for name, v in given.items() if isinstance(v, Tensor)}
        if any(t.is_cuda and keys.capturing(t.get_device()) for t in tensors.values()):
            return
        holds = rule.holds(given | {name: t.to(dtype) for name, t in tensors.items()})
        if holds.all():
            continue
        index = torch.unravel_index(holds.byte().argmin(), holds.shape)
        culprits = given | {n: t.expand(holds.shape)[index].item() for n, t in tensors.items()}
        error = rule.error(culprits, in_tensor=True)
        if rule.holds(culprits):
            raise ValueError(f"{error}, which is read as {dtype_name(dtype)}; fill float64 instead")
        raise error
