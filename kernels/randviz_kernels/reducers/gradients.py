"""The gradients of the reductions."""

import math
from typing import Any

import torch
from torch import Tensor

from ..runtime import guards
from .problem import result_shape


def remember(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    x, ctx.op, ctx.dims, ctx.correction, _ = inputs
    ctx.shape = x.shape
    if ctx.op not in ("sum", "mean"):
        ctx.save_for_backward(x, output[0])


def backward(ctx: Any, grads: list[Tensor]) -> tuple[Any, ...]:
    kept, count = result_shape(ctx.shape, ctx.dims, True), math.prod(ctx.shape[d] for d in ctx.dims)
    # torch takes a scalar's empty `dims` for a list of tensors, and wants a list back for it.
    rest: tuple[Any, ...] = None, None if ctx.dims else [], None, None
    first = grads[0].reshape(kept)
    if ctx.op in ("sum", "mean"):
        return (first if ctx.op == "sum" else first / count).expand(ctx.shape), *rest
    x, result = ctx.saved_tensors
    guards.require_storage("x", x)
    # In 16 bits the factor below underflows. Near the top of any range a deviation can overflow,
    # and so can the result, so widely spread values are quartered and their std is taken anew.
    working = torch.promote_types(result.dtype, torch.float32)
    scale = torch.where(result.reshape(kept) > 1, 0.25, 1.0).to(working)
    deviations = x * scale
    for _ in range(2):  # one subtraction of a rounded mean leaves an offset
        std, mean = torch.ops.randviz.reduce(deviations, "std_mean", ctx.dims, ctx.correction, True)
        deviations = deviations - mean
    factor = first.to(working) / max(0, count - ctx.correction)
    if ctx.op.startswith("std"):
        grad = deviations / std.masked_fill(std == 0, math.inf) * factor
    else:
        grad = deviations * (2 * factor / scale)
    if len(grads) == 2:
        grad = grad + grads[1].reshape(kept) / count
    return grad.to(x.dtype), *rest
