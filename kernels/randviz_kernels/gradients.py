"""The gradients of the reductions."""

import math
from typing import Any

import torch
from torch import Tensor

from .plans import result_shape


def remember(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    x, ctx.op, ctx.dims, ctx.correction, _ = inputs
    ctx.shape = x.shape
    if ctx.op not in ("sum", "mean"):
        ctx.save_for_backward(x, output[0])


def backward(ctx: Any, grads: list[Tensor]) -> tuple[Tensor | None, ...]:
    kept, count = result_shape(ctx.shape, ctx.dims, True), math.prod(ctx.shape[d] for d in ctx.dims)
    first = grads[0].reshape(kept)
    if ctx.op in ("sum", "mean"):
        return (first if ctx.op == "sum" else first / count).expand(ctx.shape), *[None] * 4
    x, result = ctx.saved_tensors
    # In 16 bits the factor below underflows, and in any precision one subtraction of a rounded
    # mean leaves an offset.
    deviations = x.to(torch.promote_types(x.dtype, torch.float32))
    for _ in range(2):
        deviations = deviations - torch.ops.randviz.reduce(deviations, "mean", ctx.dims, 0, True)[0]
    if ctx.op.startswith("std"):
        result = result.reshape(kept)
        deviations = deviations / (2 * result.masked_fill(result == 0, math.inf))
    grad = deviations * first / (max(0, count - ctx.correction) / 2)
    if len(grads) == 2:
        grad = grad + grads[1].reshape(kept) / count
    return grad.to(x.dtype), *[None] * 4
