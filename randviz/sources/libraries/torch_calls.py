"""torch's own calls. A sampler not named here is the in-place method of the same name."""

from collections.abc import Callable
from typing import Any

import torch

from randviz.operations.operation import Operation


def uniform(out: torch.Tensor, low: float, high: float) -> torch.Tensor:
    return out.uniform_(low, high)


def normal(out: torch.Tensor, mean: Any, std: Any) -> torch.Tensor:
    if not hasattr(mean, "shape") and not hasattr(std, "shape"):
        return out.normal_(mean, std)
    return torch.normal(mean, std, out=out)


def randint(out: torch.Tensor, low: int, high: int) -> torch.Tensor:
    return out.random_(low, high if high < 2**63 else None)


def make_tensor(out: torch.Tensor, low: float, high: float) -> torch.Tensor:
    return torch.testing.make_tensor(
        out.shape, dtype=out.dtype, device=out.device, low=low, high=high
    )


_IRREGULAR: dict[str, Callable[..., Any]] = {
    call.__name__: call for call in (uniform, normal, randint, make_tensor)
}


def find(operation: Operation) -> Callable[..., Any]:
    if operation.name in _IRREGULAR:
        return _IRREGULAR[operation.name]
    method = getattr(torch.Tensor, operation.name + ("_" if operation.kind == "sampler" else ""))
    return lambda tensor, **params: method(tensor, **params)  # a signature that takes them all
