"""torch's own calls."""

from functools import partial
from typing import Any

from randviz.operations.operation import Function
from randviz.sources.libraries.library import Library, Routine


def _method(name: str) -> Function:
    import torch

    method = getattr(torch.Tensor, name)
    return lambda tensor, **params: method(tensor, **params)  # a signature that takes them all


def _uniform(out: Any, low: float, high: float) -> Any:
    return out.uniform_(low, high)


def _randint(out: Any, low: int, high: int) -> Any:
    return out.random_(low, high if high < 2**63 else None)


def _load_normal() -> Function:
    import torch

    def normal(out: torch.Tensor, mean: Any, std: Any) -> torch.Tensor:
        if not hasattr(mean, "shape") and not hasattr(std, "shape"):
            return out.normal_(mean, std)
        return torch.normal(mean, std, out=out)

    return normal


def _load_make_tensor() -> Function:
    from torch.testing import make_tensor

    return lambda out, low, high: make_tensor(
        out.shape, dtype=out.dtype, device=out.device, low=low, high=high
    )


_IN_PLACE = ("log_normal", "exponential", "cauchy", "geometric", "bernoulli")

TORCH = Library(
    "torch",
    "PyTorch's own call",
    {
        "uniform": Routine(lambda: _uniform),
        "normal": Routine(_load_normal),
        **{name: Routine(partial(_method, f"{name}_")) for name in _IN_PLACE},
        "randint": Routine(lambda: _randint),
        "make_tensor": Routine(_load_make_tensor),
        **{name: Routine(partial(_method, name)) for name in ("var", "std", "sum", "mean")},
    },
)
