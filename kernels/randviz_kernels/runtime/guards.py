"""Refusing tensors whose memory or gradients a kernel would get silently wrong."""

import torch
from torch import Tensor
from torch.compiler import is_compiling

from . import internals, layout

PLAIN = (Tensor, torch.nn.Parameter)
# Besides True and False: check a tensor on its GPU, by an assertion that nothing waits for.
ON_DEVICE = 2
Validate = int


def require_tensor(name: str, x: object) -> None:
    if not isinstance(x, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(x).__name__}")
    if x.layout != torch.strided or x.is_nested:
        kind = "nested" if x.is_nested else x.layout
        raise TypeError(f"{name} must be a dense tensor, not {kind}")
    if not (x.is_cpu or x.is_cuda or x.is_meta):
        raise ValueError(f"{name} is on {x.device}; the kernels run on cpu and cuda")
    if internals.has_tangent(x):
        raise RuntimeError(f"{name} has a forward-mode tangent, which would be lost; detach it")
    if is_compiling():
        return
    if internals.is_from_torch_func(x):
        raise TypeError(
            f"{name} comes from a torch.func transform, which the kernels do not support"
        )
    if internals.is_traced():
        raise RuntimeError("torch.jit.trace and make_fx cannot see the kernels; use torch.compile")


def address(x: Tensor, span: int) -> int:
    """Where x starts, or 0 unless its storage holds `span` elements from there."""
    try:
        start, size = x.data_ptr(), x.element_size()
        offset = x.storage_offset() * size
    except RuntimeError:  # it has no storage of its own
        return 0
    # A view of a storage without memory starts at its offset from null.
    return start if start != offset and offset + span * size <= x.untyped_storage().nbytes() else 0


def require_memory(name: str, x: Tensor) -> None:
    """Before a kernel addresses x, which has elements."""
    if _is_wrapper(x) or not address(x, layout.span(x)):
        require_storage(name, x)
        raise TypeError(f"{name} is a {type(x).__name__} without plain memory; pass its local data")


def require_storage(name: str, x: Tensor) -> None:
    """Before torch reads x for us: not all of its operators notice a freed or shrunk storage."""
    if is_compiling() or _is_wrapper(x) or not x.numel():
        return
    needed = (x.storage_offset() + layout.span(x)) * x.element_size()
    if (held := x.untyped_storage().nbytes()) < needed:
        raise RuntimeError(
            f"{name} needs {needed} bytes of storage, which has been freed or shrunk to {held}; "
            "restore the storage first"
        )


def _is_wrapper(x: Tensor) -> bool:
    """Fake, distributed and batched tensors have no memory of their own to address."""
    subclass = type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__
    return subclass or internals.is_from_torch_func(x)


def require_no_grad(name: str, x: Tensor) -> None:
    if x.requires_grad and torch.is_grad_enabled():
        raise RuntimeError(
            f"{name} requires grad, and sampling has no gradient; "
            f"use torch.no_grad() or {name}.detach()"
        )


def is_locked(x: Tensor) -> bool:
    """Whether x is an inference tensor outside inference mode, which nothing may write to."""
    return x.is_inference() and not torch.is_inference_mode_enabled()
