"""From a reduction's arguments to a kernel launch."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from ..dtypes import COMPLEX, FLOATS, require_dtype
from ..runtime import guards
from ..runtime.plans import PLAIN, PLANS
from ..runtime.repeats import recall, remember
from . import gradients
from .catalogue import REDUCTIONS
from .problem import Plan, make_plan, result_shape


def reduce(
    op: str,
    x: Tensor,
    dim: int | Sequence[int] | None,
    correction: float | None,
    keepdim: bool,
    unbiased: bool | None = None,
) -> list[Tensor]:
    if type(dim) is bool and REDUCTIONS[op].centred and correction is None and unbiased is None:
        dim, unbiased = None, dim  # as in torch's var(x, False)
    if unbiased is not None:
        correction = _from_unbiased(unbiased, correction)
    call: Any = None
    if type(x) is Tensor and not is_compiling():
        # The key has the arguments' types too: False and 0.0 equal 0, and are no dimension.
        kinds = tuple(map(type, dim)) if type(dim) is tuple else type(dim)
        call = op, x.numel(), dim, kinds, correction, type(correction), keepdim
        try:
            plan: Plan | None = recall(call, (x,))
        except TypeError:  # an unhashable argument
            call = plan = None
        if plan:
            return plan(x)

    guards.require_tensor("x", x)
    reduction = REDUCTIONS[op]
    takes_complex = reduction.linear or reduction.from_parts is not None
    require_dtype(op, x.dtype, FLOATS + COMPLEX if takes_complex else FLOATS)
    plain = _is_plain(dim) and _is_plain(correction)
    dims, correction = _dims(dim, x.dim()), _correction(correction)
    if (
        is_compiling()
        or (x.requires_grad and torch.is_grad_enabled())
        or type(x) not in guards.PLAIN
        or x.is_meta
    ):
        guards.require_storage("x", x)
        results: list[Tensor] = torch.ops.randviz.reduce(x, op, dims, correction, keepdim)
        return results
    results = _run(x, op, dims, correction, keepdim)
    if call and plain and x.numel() and not x.is_complex():
        plan = _plan(x, op, dims, correction, keepdim, x.dtype)
        if plan:
            remember(call, (x,), plan)
    return results


def _is_plain(value: Any) -> bool:
    parts = value if type(value) is tuple else (value,)
    return all(type(part) in PLAIN for part in parts)


def _correction(value: Any) -> float:
    if value is None:
        return 1
    # torch.compile cannot trace `isfinite` on a symbolic number.
    if type(value) is int or (isinstance(value, float) and -math.inf < value < math.inf):
        return value
    if not hasattr(value, "__float__") or not math.isfinite(value):
        raise ValueError(f"correction must be a finite number, not {value!r}")
    return float(value)


def _from_unbiased(unbiased: bool, correction: float | None) -> int:
    if correction is not None:
        raise TypeError("correction and unbiased were both given; pass one of them")
    if not isinstance(unbiased, bool):
        raise TypeError(f"unbiased must be True or False, not {unbiased!r}")
    return 1 if unbiased else 0


def _dims(dim: int | Sequence[int] | None, rank: int) -> tuple[int, ...]:
    """Sorted and non-negative. As in torch, an empty list means every dimension."""
    if dim is None:
        return tuple(range(rank))
    given, limit = dim if isinstance(dim, (tuple, list)) else (dim,), max(rank, 1)
    for d in given:
        if type(d) is not int and (isinstance(d, bool) or not hasattr(d, "__index__")):
            raise TypeError(f"dim must be an integer, a sequence of them or None, not {dim!r}")
        if not -limit <= d < limit:
            raise IndexError(f"dim must be from {-limit} to {limit - 1}, not {d}")
    dims = sorted({operator.index(d) % limit for d in given})
    if len(dims) < len(given):
        raise ValueError(f"dim must name each dimension once, not {dim}")
    return tuple(dims if dims and rank else range(rank))


def _empty(x: Tensor, op: str, dims: Sequence[int], _: float, keepdim: bool) -> list[Tensor]:
    reduction = REDUCTIONS[op]
    kinds = (x.dtype if reduction.linear else x.dtype.to_real(), x.dtype)[: reduction.results]
    return [x.new_empty(result_shape(x.shape, dims, keepdim), dtype=kind) for kind in kinds]


def _run(x: Tensor, op: str, dims: Sequence[int], correction: float, keepdim: bool) -> list[Tensor]:
    reduction = REDUCTIONS[op]
    if not x.numel():
        return [
            result.fill_(reduction.empty) for result in _empty(x, op, dims, correction, keepdim)
        ]
    guards.require_memory("x", x)
    if x.is_neg() or x.is_conj():
        x = x.resolve_neg().resolve_conj()
    if not x.dtype.is_complex:
        return _launch(x, op, tuple(dims), correction, keepdim, x.dtype)
    parts = torch.view_as_real(x)
    if reduction.from_parts is None:
        return [torch.view_as_complex(*_launch(parts, op, (*dims,), 0, keepdim, parts.dtype))]
    stds, means = _launch(parts, "std_mean", (*dims,), correction, keepdim, torch.float64)
    results = reduction.from_parts(stds, means)
    return [r.to(x.dtype if r.is_complex() else parts.dtype) for r in results]


def _plan(
    x: Tensor, op: str, dims: tuple[int, ...], correction: float, keepdim: bool, dtype: torch.dtype
) -> Plan | None:
    call = op, x.is_cuda, x.dtype, dtype, x.shape, x.stride(), dims, correction, keepdim
    return PLANS.get(call) or PLANS.keep(call, make_plan(*call))


def _launch(
    x: Tensor, op: str, dims: tuple[int, ...], correction: float, keepdim: bool, dtype: torch.dtype
) -> list[Tensor]:
    plan = _plan(x, op, dims, correction, keepdim, dtype)
    if plan is None:
        order = [*(d for d in range(x.dim()) if d not in dims), *dims]
        x = x.permute(order).contiguous().movedim(list(range(x.dim())), order)
        return _launch(x, op, dims, correction, keepdim, dtype)
    return plan(x)


torch.library.define(
    "randviz::reduce", "(Tensor x, str op, int[] dims, float correction, bool keepdim) -> Tensor[]"
)
torch.library.impl("randviz::reduce", ("cpu", "cuda"), _run)
torch.library.register_fake("randviz::reduce", _empty)
torch.library.register_autograd(
    "randviz::reduce", gradients.backward, setup_context=gradients.remember
)
