"""The reductions, computed in float64 in one pass over memory. Gradients flow through them."""

from collections.abc import Sequence

from torch import Tensor

from .reducing import reduce

Dims = int | Sequence[int] | None


def var(
    x: Tensor,
    dim: Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
    *,
    unbiased: bool | None = None,
) -> Tensor:
    """The sum of squared deviations from the mean, over the count less `correction` (default 1)."""
    return reduce("var", x, dim, correction, keepdim, unbiased)[0]


def std(
    x: Tensor,
    dim: Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
    *,
    unbiased: bool | None = None,
) -> Tensor:
    """The square root of `var`, which is finite even where that overflows."""
    return reduce("std", x, dim, correction, keepdim, unbiased)[0]


def var_mean(
    x: Tensor,
    dim: Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
    *,
    unbiased: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """`var` and the mean."""
    spread, centre = reduce("var_mean", x, dim, correction, keepdim, unbiased)
    return spread, centre


def std_mean(
    x: Tensor,
    dim: Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
    *,
    unbiased: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """`std` and the mean."""
    spread, centre = reduce("std_mean", x, dim, correction, keepdim, unbiased)
    return spread, centre


def sum(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The sum over `dim`, or over everything."""
    return reduce("sum", x, dim, 0, keepdim)[0]


def mean(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The mean over `dim`, or over everything."""
    return reduce("mean", x, dim, 0, keepdim)[0]
