"""Recipes made of several torch operations, which the studies set beside the single calls."""

from typing import Any

from randviz.operations.dtypes import COMPLEX, FLOATS
from randviz.operations.operation import Function
from randviz.sources.libraries.library import Library, Routine


def _load_interpolate() -> Function:
    import torch

    def make_tensor(out: torch.Tensor, low: float, high: float) -> torch.Tensor:
        def part() -> torch.Tensor:
            weight = torch.rand(out.shape, dtype=out.real.dtype, device=out.device)
            return high * weight + low * (1 - weight)

        return torch.complex(part(), part()) if out.is_complex() else part()

    return make_tensor


def _var(x: Any, dim: Any, correction: float, keepdim: bool) -> Any:
    squares = (x - x.mean(dim, keepdim=True)).square().sum(dim, keepdim=keepdim)
    return squares / max(x.numel() // squares.numel() - correction, 0)


def _std(x: Any, dim: Any, correction: float, keepdim: bool) -> Any:
    return _var(x, dim, correction, keepdim).sqrt()


INTERPOLATE = Library(
    "interpolate",
    "torch.testing's old recipe: rand, then interpolate between the bounds",
    {"make_tensor": Routine(_load_interpolate, FLOATS + COMPLEX)},
)
TWO_PASS = Library(
    "two-pass",
    "The mean, then the squared deviations, in torch operations",
    {"var": Routine(lambda: _var, FLOATS), "std": Routine(lambda: _std, FLOATS)},
)
