"""The reductions, computed in float64 in one pass over memory. Gradients flow through them."""

from collections.abc import Sequence

from torch import Tensor

from .reducing import reduce

Dims = int | Sequence[int] | None


def var(x: Tensor, dim: Dims = None, correction: float = 1, keepdim: bool = False) -> Tensor:
    """The sum of squared deviations from the mean, over the count less `correction`."""
    return reduce("var", x, dim, correction, keepdim)[0]


def std(x: Tensor, dim: Dims = None, correction: float = 1, keepdim: bool = False) -> Tensor:
    """The square root of `var`, which is finite even where that overflows."""
    return reduce("std", x, dim, correction, keepdim)[0]


def var_mean(
    x: Tensor, dim: Dims = None, correction: float = 1, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    """`var` and the mean."""
    spread, centre = reduce("var_mean", x, dim, correction, keepdim)
    return spread, centre


def std_mean(
    x: Tensor, dim: Dims = None, correction: float = 1, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    """`std` and the mean."""
    spread, centre = reduce("std_mean", x, dim, correction, keepdim)
    return spread, centre


def sum(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The sum over `dim`, or over everything."""
    return reduce("sum", x, dim, 0, keepdim)[0]


def mean(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The mean over `dim`, or over everything."""
    return reduce("mean", x, dim, 0, keepdim)[0]
