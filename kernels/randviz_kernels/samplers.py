"""The samplers: torch's arguments and defaults, with the tensor first.

Each returns the filled tensor and follows `torch.manual_seed` or `generator`. With `seed` it
touches no state, and on one device gives the same bits at any thread count or strides.
"""

import math

import torch
from torch import Generator, Tensor

from .sampling import fill


def uniform_(
    x: Tensor,
    low: float = 0,
    high: float = 1,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Fill x uniformly from [low, high); both parts, if it is complex."""
    return fill("uniform", x, (low, high), generator, seed)


def normal_(
    x: Tensor,
    mean: float | Tensor = 0,
    std: float | Tensor = 1,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Fill x with normal values. The parts of a complex value share its variance equally."""
    return fill("normal", x, (mean, std), generator, seed)


def log_normal_(
    x: Tensor,
    mean: float = 1,
    std: float = 2,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Fill x with positive values whose logarithm is normal with this mean and std."""
    return fill("log_normal", x, (mean, std), generator, seed)


def exponential_(
    x: Tensor, lambd: float = 1, *, generator: Generator | None = None, seed: int | None = None
) -> Tensor:
    """Fill x with positive exponential values of rate lambd."""
    return fill("exponential", x, (lambd,), generator, seed)


def cauchy_(
    x: Tensor,
    median: float = 0,
    sigma: float = 1,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Fill x with Cauchy values."""
    return fill("cauchy", x, (median, sigma), generator, seed)


def geometric_(
    x: Tensor, p: float, *, generator: Generator | None = None, seed: int | None = None
) -> Tensor:
    """Fill x with the number of trials up to the first success, or the dtype's greatest value."""
    return fill("geometric", x, (p,), generator, seed)


def bernoulli_(
    x: Tensor,
    p: float | Tensor = 0.5,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Set each element of x to 1 with probability p, and otherwise to 0."""
    return fill("bernoulli", x, (p,), generator, seed)


def random_(
    x: Tensor,
    *bounds: int | None,
    low: int | None = None,
    high: int | None = None,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Fill x with integers from [low, high): `random_(x)`, `(x, high)` or `(x, low, high)`.

    low defaults to 0. Without high, the range runs as far as the dtype holds every integer.
    """
    if len(bounds) + (low is not None) + (high is not None) > 2:
        raise TypeError(f"random_ takes at most low and high, not {bounds}, {low=} and {high=}")
    if len(bounds) == 2:
        low, high = bounds
    elif bounds and high is None:
        high = bounds[0]
    elif bounds:
        low = bounds[0]
    params = 0 if low is None else low, math.inf if high is None else high
    return fill("randint", x, params, generator, seed)


def normal(
    mean: float | Tensor = 0,
    std: float | Tensor = 1,
    size: tuple[int, ...] | None = None,
    *,
    out: Tensor | None = None,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Normal values in `out`, which may be mean or std itself, or else in a new tensor.

    A new tensor has shape `size`, or that of mean and std broadcast together.
    """
    return normal_(_destination(out, size, mean, std), mean, std, generator=generator, seed=seed)


def bernoulli(
    p: float | Tensor,
    *,
    out: Tensor | None = None,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Ones with probability p in `out`, which may be p itself, or else in a new tensor like p."""
    return bernoulli_(_destination(out, None, p), p, generator=generator, seed=seed)


def _destination(out: Tensor | None, size: tuple[int, ...] | None, *params: object) -> Tensor:
    """As in torch, an `out` without elements is resized. Any other keeps its shape."""
    if out is not None and (not isinstance(out, Tensor) or (out.numel() and size is None)):
        return out
    tensors = [param for param in params if isinstance(param, Tensor)]
    if not tensors and size is None:
        if out is None:
            raise TypeError("nothing gives the result a shape; pass a tensor parameter or out")
        return out
    if size is None:
        size = tensors[0].shape
        if tensors[-1].shape != size:
            size = torch.broadcast_shapes(size, tensors[-1].shape)
    if out is not None:
        if out.numel() and out.shape != tuple(size):
            raise ValueError(f"out has shape {tuple(out.shape)}, but size is {tuple(size)}")
        return out.resize_(size) if out.shape != tuple(size) else out
    if not tensors:
        return torch.empty(size)
    like = tensors[0] if tensors[0].dim() or not tensors[0].is_cpu else tensors[-1]
    dtype = torch.promote_types(like.dtype, tensors[-1].dtype) if tensors[-1].dim() else like.dtype
    if like.shape == size:
        return torch.empty_like(like, dtype=dtype)
    return like.new_empty(size, dtype=dtype)
