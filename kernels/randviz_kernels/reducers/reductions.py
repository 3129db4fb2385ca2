"""The reductions, computed in one pass over memory. Gradients flow through them."""

import math
from collections.abc import Sequence

from torch import Tensor

from ..dtypes import FLOATS, require_dtype
from ..runtime import guards
from .norms import norm2_for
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


def norm(x: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The vector norm of order 1, 2 or inf. It overflows only where the result itself does."""
    guards.require_tensor("x", x)
    require_dtype("norm", x.dtype, FLOATS)
    if isinstance(ord, bool | Tensor) or ord not in (1, 2, math.inf):
        raise ValueError(f"ord must be 1, 2 or math.inf, not {ord!r}")
    op = norm2_for(x) if ord == 2 else "norm1" if ord == 1 else "norm_inf"
    return reduce(op, x, dim, 0, keepdim)[0]


def logsumexp(x: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    """log(sum(exp(x))) over `dim`, or over everything if that is None."""
    return reduce("logsumexp", x, dim, 0, keepdim)[0]
