"""Hands autograd's calls to a reduction's own gradient."""

import math
from typing import Any

from torch import Tensor

from ..runtime import guards
from .catalogue import REDUCTIONS
from .declaration import Backward
from .problem import result_shape


def remember(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    x, ctx.op, ctx.dims, ctx.correction, _ = inputs
    ctx.shape, ctx.dtype = x.shape, x.dtype
    if not REDUCTIONS[ctx.op].linear:
        ctx.save_for_backward(x, output[0])


def backward(ctx: Any, grads: list[Tensor]) -> tuple[Any, ...]:
    kept, count = result_shape(ctx.shape, ctx.dims, True), math.prod(ctx.shape[d] for d in ctx.dims)
    # torch takes a scalar's empty `dims` for a list of tensors, and wants a list back for it.
    rest: tuple[Any, ...] = None, None if ctx.dims else [], None, None
    if not count:
        return grads[0].new_zeros(ctx.shape, dtype=ctx.dtype), *rest
    grads = [grad.reshape(kept) for grad in grads]
    x = result = grads[0]  # a linear reduction reads neither
    if saved := ctx.saved_tensors:
        x, result = saved
        guards.require_storage("x", x)
    call = Backward(x, result.reshape(kept), grads, ctx.dims, count, ctx.correction)
    return REDUCTIONS[ctx.op].gradient(call).to(ctx.dtype).expand(ctx.shape), *rest
