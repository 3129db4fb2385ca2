"""Dropout. Its gradient draws the mask again from the same key, so no mask is stored."""

from typing import Any

import torch
from torch import Generator, Tensor
from torch.compiler import is_compiling

from ..dtypes import FLOATS, require_dtype
from ..language.lanes import Lanes, where
from ..language.rng import Rng
from ..language.rules import within
from ..runtime import compiling, guards, keys, layout, parameters
from ..runtime.filling import fill
from ..runtime.internals import is_batched, is_sharded
from ..runtime.keys import Key
from ..runtime.recipes import Typed
from ..runtime.sampler import sampler
from .bernoulli import law as bernoulli_law
from .bernoulli import words_below

_PROBABILITY = within("p", 0, 1)


def dropout(
    x: Tensor,
    p: float = 0.5,
    training: bool = True,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Zero each element with probability p, and divide the others by 1 - p.

    As in torch, the result is x itself when p is 0 or `training` is False.
    """
    guards.require_tensor("x", x)
    require_dtype("dropout", x.dtype, FLOATS)
    p = parameters.number("p", p)
    if not 0 <= p <= 1:
        raise _PROBABILITY.error({"p": p})
    if not training or p == 0:
        return x
    if is_sharded(x) and is_compiling():
        return torch.compiler.disable(dropout)(x, p, generator=generator, seed=seed)  # type: ignore[no-any-return]
    if seed is not None:
        keys.from_seed(seed, generator)
        return _drop(x, p, seed, None)
    compiled = is_compiling() and generator is None
    if x.is_meta:
        return _drop(x, p, 0, None)
    key = keys.in_compiled_graph(x.device) if compiled else _draw(x, generator)
    if x.is_contiguous():
        return _drop(x, p, None, key)
    # The mask is numbered in x's memory order, whatever strides the gradient has.
    order, back = layout.dimension_order(x)
    return _drop(x.permute(order), p, None, key).permute(back)


def _draw(x: Tensor, generator: Generator | None) -> Key:
    if is_sharded(x):
        from ..runtime import sharded

        return sharded.agreed_key(x, generator, None)
    draw = torch.compiler.disable(keys.draw) if is_compiling() else keys.draw
    return draw(x, generator, None)


def _drop(x: Tensor, p: float, seed: int | None, key: Key | None) -> Tensor:
    if x.requires_grad and torch.is_grad_enabled():
        return _Differentiable.apply(x, p, seed, key)  # type: ignore[no-any-return, no-untyped-call, unused-ignore]
    if is_sharded(x):
        from ..runtime import sharded

        return sharded.scaled(law, x.detach(), p, seed, key)
    out, params = x.new_empty(x.shape), (x.detach() if x.requires_grad else x, p)
    if is_compiling() and type(key) is not tuple:
        # torch.compile forbids a backward pass to look at a layout, as the checks in `fill` do.
        compiling.record(law.handle, out, params, seed, True, key)
        return out
    return fill(law, out, params, None, seed, key=key)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, p: float, seed: int | None, key: Key | None) -> Tensor:
        ctx.mask = p, seed, key
        return _drop(x.detach(), p, seed, key)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if not is_compiling() and (grad.layout != torch.strided or is_batched(grad)):
            ones = torch.ones(grad.shape, dtype=grad.dtype, device=grad.device)
            return grad * _drop(ones, *ctx.mask), None, None, None
        return _drop(grad, *ctx.mask), None, None, None


def _prepare(dtype: torch.dtype, x: Any, p: float) -> tuple[Any, ...]:
    kept = words_below(1 - p)
    return x, Typed(kept, torch.uint32) if kept < 2**32 else None, 1 / (1 - p) if kept else 0


@sampler(name="dropout", tensors={"x": FLOATS}, prepare=_prepare)
def law(rng: Rng, x: Lanes, kept: Lanes | None, scale: Lanes) -> Lanes:
    """The mask is that of `bernoulli_(x, 1 - p)`, which is how torch drops on a CPU."""
    # Multiplying keeps a NaN, and makes one of an infinity, so that an overflow stays visible.
    return x * where(bernoulli_law.formula(rng, 16, kept), scale, 0)
