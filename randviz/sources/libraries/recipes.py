"""Recipes made of several torch operations, which the studies set beside the single calls."""

from collections.abc import Callable
from typing import Any

import torch

from randviz.operations.operation import Operation


def find_interpolate(operation: Operation) -> Callable[..., torch.Tensor]:
    def make_tensor(out: torch.Tensor, low: float, high: float) -> torch.Tensor:
        def part() -> torch.Tensor:
            weight = torch.rand(out.shape, dtype=out.real.dtype, device=out.device)
            return high * weight + low * (1 - weight)

        return torch.complex(part(), part()) if out.is_complex() else part()

    return make_tensor


def find_two_pass(operation: Operation) -> Callable[..., torch.Tensor]:
    def var(x: torch.Tensor, dim: Any, correction: float, keepdim: bool) -> torch.Tensor:
        squares = (x - x.mean(dim, keepdim=True)).square().sum(dim, keepdim=keepdim)
        return squares / (x.numel() // squares.numel() - correction)

    def std(x: torch.Tensor, dim: Any, correction: float, keepdim: bool) -> torch.Tensor:
        return var(x, dim, correction, keepdim).sqrt()

    return {"var": var, "std": std}[operation.name]
