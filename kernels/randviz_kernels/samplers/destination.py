"""Where a sampler that takes `out=` puts its result."""

import torch
from torch import Tensor


def destination(
    out: Tensor | None,
    size: tuple[int, ...] | None,
    *params: object,
    dtype: torch.dtype | None = None,
    device: str | torch.device | None = None,
) -> Tensor:
    """As in torch, an `out` without elements is resized. Any other keeps its shape."""
    if isinstance(out, Tensor) and dtype not in (None, out.dtype):
        raise TypeError(f"dtype is {dtype}, but out is {out.dtype}")
    if (
        isinstance(out, Tensor)
        and device is not None
        and torch.device(device).type != out.device.type
    ):
        raise ValueError(f"device is {device}, but out is on {out.device}")
    if out is not None and (not isinstance(out, Tensor) or (out.numel() and size is None)):
        return out
    tensors = [param for param in params if isinstance(param, Tensor)]
    if not tensors and size is None:
        if out is None:
            raise TypeError("nothing gives the result a shape; pass a tensor parameter or out")
        return out
    if size is None:
        size = tensors[0].shape
        if tensors[-1].shape != size:
            size = torch.broadcast_shapes(size, tensors[-1].shape)
    if out is not None:
        if out.numel() and out.shape != tuple(size):
            raise ValueError(f"out has shape {tuple(out.shape)}, but size is {tuple(size)}")
        return out.resize_(size) if out.shape != tuple(size) else out
    if not tensors:
        return torch.empty(size, dtype=dtype, device=device)
    like = tensors[0] if tensors[0].dim() or not tensors[0].is_cpu else tensors[-1]
    if dtype is None:
        dtype = (
            torch.promote_types(like.dtype, tensors[-1].dtype) if tensors[-1].dim() else like.dtype
        )
    if like.shape == size:
        return torch.empty_like(like, dtype=dtype, device=device)
    return like.new_empty(size, dtype=dtype, device=device)
