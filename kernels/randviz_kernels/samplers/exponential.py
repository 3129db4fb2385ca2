"""The exponential law."""

import torch
from torch import Generator, Tensor

from ..dtypes import largest, least_positive, natural_width, working
from ..language.elementary import LN2, log2_unit
from ..language.lanes import Lanes
from ..language.rng import Rng
from ..language.rules import require
from ..runtime.filling import fill
from ..runtime.sampler import sampler


def exponential_(
    x: Tensor, lambd: float = 1, *, generator: Generator | None = None, seed: int | None = None
) -> Tensor:
    """Fill x with positive exponential values of rate lambd."""
    return fill(law, x, (lambd,), generator, seed)


def _prepare(dtype: torch.dtype, lambd: float) -> tuple[float, bool]:
    slowest = 1 / largest(working(dtype))
    require(lambd > slowest, "lambd", lambd, f"positive (above {slowest:.2g})")
    least = 2.0 ** -(max(32, natural_width(dtype)) + 2) / lambd
    return LN2 / lambd, least < least_positive(dtype)


@sampler(name="exponential", tensors={}, prepare=_prepare)
def law(rng: Rng, scale2: Lanes, may_underflow: bool) -> Lanes:
    x = log2_unit(rng.draw().bits, rng.dtype) * -scale2
    return x.at_least(least_positive(rng.dtype)) if may_underflow else x
