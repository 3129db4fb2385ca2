"""From a reduction's arguments to a kernel launch, and its gradient."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from . import guards, layout, targets
from .dtypes import COMPLEX, FLOATS, require_dtype
from .layout import Axis

# How many kept and how many reduced axes a kernel can index: enough for any dense 6-D tensor.
AXES = 3
MOST_PLANS = 1024

Plan = Callable[[Tensor], list[Tensor]]
_known: dict[tuple[Any, ...], Plan | None] = {}


@dataclass(frozen=True)
class Problem:
    """A reduction in a form that both targets take.

    Kept axes have the input's and the output's strides; reduced ones the input's. Each side is in
    memory order, and padded in front to `AXES` axes.
    """

    op: str
    dtype: torch.dtype
    result_dtype: torch.dtype
    kept: tuple[Axis, ...]
    reduced: tuple[Axis, ...]
    divisor: float

    @property
    def spread(self) -> bool:
        """Whether squared deviations are needed, as opposed to a sum alone."""
        return self.op not in ("sum", "mean")

    @property
    def outputs(self) -> int:
        return math.prod(axis.size for axis in self.kept)

    @property
    def count(self) -> int:
        """How many elements go into each output."""
        return math.prod(axis.size for axis in self.reduced)


def reduce(
    op: str, x: Tensor, dim: int | Sequence[int] | None, correction: float, keepdim: bool
) -> list[Tensor]:
    call = None
    # Small calls are all overhead, so one that has been checked before goes straight to its plan.
    if (
        not is_compiling()
        and type(x) is Tensor
        and forward_ad._current_level < 0
        and not x.requires_grad
    ):
        try:
            call = op, x.device, x.dtype, x.shape, x.stride(), x.is_neg(), dim, correction, keepdim
            plan = _known.get(call) if x.data_ptr() else None
        except (TypeError, RuntimeError):  # unhashable, or without memory
            call = plan = None
        if plan:
            return plan(x)

    guards.require_tensor("x", x)
    require_dtype(op, x.dtype, FLOATS + COMPLEX)
    if type(correction) is not int and not (
        isinstance(correction, float) and correction < math.inf
    ):
        correction = _correction(correction)
    dims = _dims(dim, x.dim())
    if (
        is_compiling()
        or (x.requires_grad and torch.is_grad_enabled())
        or type(x) not in guards.PLAIN
        or x.is_meta
    ):
        results: list[Tensor] = torch.ops.randviz.reduce(x, op, dims, correction, keepdim)
        return results
    results = _run(x, op, dims, correction, keepdim)
    if (
        call
        and x.numel()
        and not (x.is_complex() or x.is_neg())
        and type(correction) is int
        and type(dim) is not Tensor
    ):
        if len(_known) >= MOST_PLANS:
            _known.clear()
        _known[call] = _plan(
            op, x.is_cuda, x.dtype, x.dtype, x.shape, x.stride(), dims, correction, keepdim
        )
    return results


def _correction(value: Any) -> float:
    if not hasattr(value, "__float__") or not math.isfinite(value):
        raise ValueError(f"correction must be a finite number, not {value!r}")
    return float(value)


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


def _shape(shape: Sequence[int], dims: Sequence[int], keepdim: bool) -> list[int]:
    return [1 if d in dims else n for d, n in enumerate(shape) if keepdim or d not in dims]


def _empty(x: Tensor, op: str, dims: Sequence[int], _: float, keepdim: bool) -> list[Tensor]:
    first = x.dtype if op in ("sum", "mean") else x.dtype.to_real()
    kinds = (first, x.dtype) if op.endswith("_mean") else (first,)
    return [x.new_empty(_shape(x.shape, dims, keepdim), dtype=kind) for kind in kinds]


def _run(x: Tensor, op: str, dims: Sequence[int], correction: float, keepdim: bool) -> list[Tensor]:
    if not x.numel():
        fill = 0 if op == "sum" else math.nan
        return [result.fill_(fill) for result in _empty(x, op, dims, correction, keepdim)]
    guards.require_memory("x", x)
    if x.is_neg() or x.is_conj():
        x = x.resolve_neg().resolve_conj()
    if not x.dtype.is_complex:
        return _launch(x, op, tuple(dims), correction, keepdim, x.dtype)
    parts = torch.view_as_real(x)
    if op in ("sum", "mean"):
        return [torch.view_as_complex(*_launch(parts, op, (*dims,), 0, keepdim, parts.dtype))]
    # The variance of a complex number is the sum of those of its parts.
    spreads, means = _launch(parts, "std_mean", (*dims,), correction, keepdim, torch.float64)
    spread = torch.hypot(*spreads.unbind(-1))
    spread = (spread if op.startswith("std") else spread.square_()).to(parts.dtype)
    return [spread, torch.view_as_complex(means.to(parts.dtype))][: 1 + op.endswith("_mean")]


def _launch(
    x: Tensor, op: str, dims: tuple[int, ...], correction: float, keepdim: bool, dtype: torch.dtype
) -> list[Tensor]:
    plan = _plan(op, x.is_cuda, x.dtype, dtype, x.shape, x.stride(), dims, correction, keepdim)
    if plan is None:
        order = [*(d for d in range(x.dim()) if d not in dims), *dims]
        x = x.permute(order).contiguous().movedim(list(range(x.dim())), order)
        return _launch(x, op, dims, correction, keepdim, dtype)
    return plan(x)


@lru_cache(maxsize=MOST_PLANS)
def _plan(
    op: str,
    cuda: bool,
    dtype: torch.dtype,
    result_dtype: torch.dtype,
    shape: Sequence[int],
    strides: Sequence[int],
    dims: Sequence[int],
    correction: float,
    keepdim: bool,
) -> Plan | None:
    """A function that reduces such a tensor, or None if there are too many axes."""
    kept, reduced, step = [], [], 1
    for d in reversed(range(len(shape))):
        if shape[d] > 1 and d in dims:
            reduced.append(Axis(shape[d], (strides[d],)))
        elif shape[d] > 1:
            kept.append(Axis(shape[d], (strides[d], step)))
            step *= shape[d]
    kept, reduced = (layout.merged(layout.memory_order(axes[::-1])) for axes in (kept, reduced))
    if max(len(kept), len(reduced)) > AXES:
        return None
    problem = Problem(
        op,
        dtype,
        result_dtype,
        (*[Axis(1, (0, 0))] * (AXES - len(kept)), *kept),
        (*[Axis(1, (0,))] * (AXES - len(reduced)), *reduced),
        1 if op == "sum" else max(0, math.prod(axis.size for axis in reduced) - correction),
    )
    launch, size = (
        targets.load(cuda, "reduce").launcher(problem),
        tuple(_shape(shape, dims, keepdim)),
    )
    with_mean = op.endswith("_mean")

    def plan(x: Tensor) -> list[Tensor]:
        result = torch.empty(size, dtype=result_dtype, device=x.device)
        mean = torch.empty_like(result) if with_mean else result
        launch(x, result.data_ptr(), mean.data_ptr())
        return [result, mean] if with_mean else [result]

    return plan


def _remember(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    x, ctx.op, ctx.dims, ctx.correction, _ = inputs
    ctx.shape = x.shape
    if ctx.op not in ("sum", "mean"):
        ctx.save_for_backward(x, output[0])


def _backward(ctx: Any, grads: list[Tensor]) -> tuple[Tensor | None, ...]:
    kept, count = _shape(ctx.shape, ctx.dims, True), math.prod(ctx.shape[d] for d in ctx.dims)
    first = grads[0].reshape(kept)
    if ctx.op in ("sum", "mean"):
        return (first if ctx.op == "sum" else first / count).expand(ctx.shape), *[None] * 4
    x, result = ctx.saved_tensors
    # In 16 bits the factor below underflows, and in any precision one subtraction of a rounded
    # mean leaves an offset.
    deviations = x.to(torch.promote_types(x.dtype, torch.float32))
    for _ in range(2):
        deviations = deviations - reduce("mean", deviations, ctx.dims, 0, True)[0]
    if ctx.op.startswith("std"):
        result = result.reshape(kept)
        deviations = deviations / (2 * result.masked_fill(result == 0, math.inf))
    grad = deviations * first / (max(0, count - ctx.correction) / 2)
    if len(grads) == 2:
        grad = grad + grads[1].reshape(kept) / count
    return grad.to(x.dtype), *[None] * 4


torch.library.define(
    "randviz::reduce", "(Tensor x, str op, int[] dims, float correction, bool keepdim) -> Tensor[]"
)
torch.library.impl("randviz::reduce", ("cpu", "cuda"), _run)
torch.library.register_fake("randviz::reduce", _empty)
torch.library.register_autograd("randviz::reduce", _backward, setup_context=_remember)
