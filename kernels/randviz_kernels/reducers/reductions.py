"""The reductions, computed in one pass over memory. Gradients flow through them.

Each also takes torch's `input=`, `axis=`, `keepdims=`, `dtype=` and `out=`.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..dtypes import FLOATS, INTEGERS, WIDE_UNSIGNED, require_dtype
from ..runtime import guards
from .norms import norm2_for
from .reducing import reduce
from .spellings import MISSING, respelled

Dims = int | Sequence[int] | None
_DOUBLES = frozenset((torch.float64, torch.complex128))
_EXACT = frozenset((*INTEGERS, *WIDE_UNSIGNED, torch.bool))


def var(
    x: Tensor = MISSING,
    dim: Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
    *,
    unbiased: bool | None = None,
    **other: Any,
) -> Tensor:
    """The sum of squared deviations from the mean, over the count less `correction` (default 1)."""
    if other:
        return respelled(var, x, dim, keepdim, other, correction=correction, unbiased=unbiased)
    return reduce("var", x, dim, correction, keepdim, unbiased)[0]


def std(
    x: Tensor = MISSING,
    dim: Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
    *,
    unbiased: bool | None = None,
    **other: Any,
) -> Tensor:
    """The square root of `var`, which is finite even where that overflows."""
    if other:
        return respelled(std, x, dim, keepdim, other, correction=correction, unbiased=unbiased)
    return reduce("std", x, dim, correction, keepdim, unbiased)[0]


def var_mean(
    x: Tensor = MISSING,
    dim: Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
    *,
    unbiased: bool | None = None,
    **other: Any,
) -> tuple[Tensor, Tensor]:
    """`var` and the mean."""
    if other:
        return respelled(var_mean, x, dim, keepdim, other, correction=correction, unbiased=unbiased)
    spread, centre = reduce("var_mean", x, dim, correction, keepdim, unbiased)
    return spread, centre


def std_mean(
    x: Tensor = MISSING,
    dim: Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
    *,
    unbiased: bool | None = None,
    **other: Any,
) -> tuple[Tensor, Tensor]:
    """`std` and the mean."""
    if other:
        return respelled(std_mean, x, dim, keepdim, other, correction=correction, unbiased=unbiased)
    spread, centre = reduce("std_mean", x, dim, correction, keepdim, unbiased)
    return spread, centre


def sum(x: Tensor = MISSING, dim: Dims = None, keepdim: bool = False, **other: Any) -> Tensor:
    """The sum over `dim`, or over everything. Integers and bools are summed by torch, exactly."""
    if other:
        return respelled(sum, x, dim, keepdim, other)
    if (dtype := getattr(x, "dtype", None)) in _EXACT:
        return x.sum(dim, keepdim)  # type: ignore[arg-type]
    return reduce("sum_scaled" if dtype in _DOUBLES else "sum", x, dim, 0, keepdim)[0]


def mean(x: Tensor = MISSING, dim: Dims = None, keepdim: bool = False, **other: Any) -> Tensor:
    """The mean over `dim`, or over everything."""
    if other:
        return respelled(mean, x, dim, keepdim, other)
    op = "mean_scaled" if getattr(x, "dtype", None) in _DOUBLES else "mean"
    return reduce(op, x, dim, 0, keepdim)[0]


def norm(
    x: Tensor = MISSING, ord: float = 2, dim: Dims = None, keepdim: bool = False, **other: Any
) -> Tensor:
    """The vector norm of order 1, 2 or inf. It overflows only where the result itself does."""
    if other:
        return respelled(norm, x, dim, keepdim, other, ord=other.pop("p", ord))
    if type(x) is not Tensor or x.dtype not in FLOATS:
        guards.require_tensor("x", x)
        require_dtype("norm", x.dtype, FLOATS)
    if isinstance(ord, bool | Tensor) or ord not in (1, 2, math.inf):
        raise ValueError(f"ord must be 1, 2 or math.inf, not {ord!r}")
    op = norm2_for(x) if ord == 2 else "norm1" if ord == 1 else "norm_inf"
    return reduce(op, x, dim, 0, keepdim)[0]


def logsumexp(
    x: Tensor = MISSING, dim: Dims = MISSING, keepdim: bool = False, **other: Any
) -> Tensor:
    """log(sum(exp(x))) over `dim`, or over everything if that is None."""
    if other:
        return respelled(logsumexp, x, dim, keepdim, other)
    if dim is MISSING:
        raise TypeError("logsumexp needs dim; None reduces everything")
    return reduce("logsumexp", x, dim, 0, keepdim)[0]
