"""Recipes made of several torch operations, which the studies set beside the single calls."""

import math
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


def _load_erfinv() -> Function:
    import torch

    def trunc_normal(out: torch.Tensor, mean: Any, std: Any, a: float, b: float) -> torch.Tensor:
        spread, ends = std * math.sqrt(2), (a - mean, b - mean)
        if torch.is_tensor(mean) or torch.is_tensor(std):
            low, high = (torch.erf(end / spread) for end in ends)
            torch.lerp(low, high, out.uniform_(), out=out)
        else:
            out.uniform_(*(math.erf(end / spread) for end in ends))
        return out.erfinv_().mul_(spread).add_(mean).clamp_(a, b)

    return trunc_normal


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
ERFINV = Library(
    "erfinv",
    "torch's recipe before 2.12: a uniform through the inverse CDF, clamped",
    {"trunc_normal": Routine(_load_erfinv)},
)
TWO_PASS = Library(
    "two-pass",
    "The mean, then the squared deviations, in torch operations",
    {"var": Routine(lambda: _var, FLOATS), "std": Routine(lambda: _std, FLOATS)},
)
