"""The Cauchy law."""

from typing import Any

import torch
from torch import Generator, Tensor

from ..language.elementary import TANGENT_SIZE, reciprocal, tangent
from ..language.lanes import Lanes, fma, where
from ..language.rng import Rng
from ..language.rules import Rule
from ..runtime.filling import fill
from ..runtime.recipes import real
from ..runtime.sampler import sampler


def cauchy_(
    x: Tensor,
    median: float = 0,
    sigma: float = 1,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Fill x with Cauchy values."""
    return fill(law, x, (median, sigma), generator, seed)


def _prepare(dtype: torch.dtype, median: float, sigma: float) -> tuple[Any, ...]:
    return real("median", median, dtype), real("sigma", sigma, dtype, 1 / TANGENT_SIZE)


@sampler(
    name="cauchy",
    rules=[Rule("sigma", "positive", lambda sigma: sigma > 0)],
    tensors={},
    prepare=_prepare,
)
def law(rng: Rng, median: Lanes, sigma: Lanes) -> Lanes:
    """The tangent of a uniform angle. One bit picks the tangent or cotangent of a quarter turn."""
    bits = rng.draw().bits
    rise, run = tangent((bits << 1) | 1, rng.dtype)
    tail = bits.signed() < 0
    return fma(sigma * where(tail, run, rise), reciprocal(where(tail, rise, run)), median)
