"""randviz_kernels. A sampler not named here is the in-place function of the same name."""

from collections.abc import Callable
from typing import Any

import torch

import randviz_kernels as rk
from randviz.operations.operation import Operation


def normal(out: torch.Tensor, mean: Any, std: Any) -> torch.Tensor:
    if not hasattr(mean, "shape") and not hasattr(std, "shape"):
        return rk.normal_(out, mean, std)
    return rk.normal(mean, std, out=out)


def randint(out: torch.Tensor, low: int, high: int) -> torch.Tensor:
    return rk.random_(out, low, high)


def make_tensor(out: torch.Tensor, low: float, high: float) -> torch.Tensor:
    return rk.make_tensor(out.shape, dtype=out.dtype, device=out.device, low=low, high=high)


_IRREGULAR: dict[str, Callable[..., Any]] = {
    call.__name__: call for call in (normal, randint, make_tensor)
}


def find(operation: Operation) -> Callable[..., Any]:
    suffix = "_" if operation.kind == "sampler" else ""
    return _IRREGULAR.get(operation.name) or getattr(rk, operation.name + suffix)
