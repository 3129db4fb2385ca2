"""Refusing tensors whose memory or gradients a kernel would get silently wrong."""

import torch
from torch import Tensor
from torch.autograd import forward_ad

PLAIN = (Tensor, torch.nn.Parameter)


def require_tensor(name: str, x: object) -> None:
    if not isinstance(x, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(x).__name__}")
    if x.layout != torch.strided or x.is_nested:
        kind = "nested" if x.is_nested else x.layout
        raise TypeError(f"{name} must be a dense tensor, not {kind}")
    if not (x.is_cpu or x.is_cuda or x.is_meta):
        raise ValueError(f"{name} is on {x.device}; the kernels run on cpu and cuda")
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(x).tangent is not None:
        raise RuntimeError(f"{name} has a forward-mode tangent, which would be lost; detach it")


def require_memory(name: str, x: Tensor) -> None:
    """Wrappers (fake, distributed and batched tensors) have no memory of their own to address."""
    wrapper = type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__
    if wrapper or torch._C._functorch.is_functorch_wrapped_tensor(x) or not x.data_ptr():
        raise TypeError(f"{name} is a {type(x).__name__} without plain memory; pass its local data")


def require_no_grad(name: str, x: Tensor) -> None:
    if x.requires_grad and torch.is_grad_enabled():
        raise RuntimeError(
            f"{name} requires grad, and sampling has no gradient; "
            f"use torch.no_grad() or {name}.detach()"
        )
