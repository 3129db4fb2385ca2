"""The log-normal law."""

import math
from typing import Any

import torch
from torch import Generator, Tensor

from ..dtypes import largest, least_positive, natural_width, working
from ..language.elementary import LN2, exp2
from ..language.lanes import Lanes
from ..language.rng import Rng
from ..language.rules import Rule
from ..runtime.filling import fill
from ..runtime.recipes import real
from ..runtime.sampler import sampler
from .normal import FURTHEST_NORMAL


def log_normal_(
    x: Tensor,
    mean: float = 1,
    std: float = 2,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Fill x with positive values whose logarithm is normal with this mean and std."""
    return fill(law, x, (mean, std), generator, seed)


def _prepare(dtype: torch.dtype, mean: float, std: float) -> tuple[Any, ...]:
    mean2, std2 = real("mean", mean, dtype, 1 / 2) / LN2, real("std", std, dtype, 1 / 16) / LN2
    reach = std * FURTHEST_NORMAL[natural_width(dtype)]
    floor, ceiling = math.log(least_positive(dtype)) + 1, math.log(largest(working(dtype))) - 3
    if mean - reach < floor or abs(mean) + reach > ceiling:
        return std2, None, mean2
    return std2, math.exp(mean), None


@sampler(
    name="log_normal",
    rules=[Rule("std", "positive", lambda std: std > 0)],
    tensors={},
    prepare=_prepare,
)
def law(rng: Rng, std2: Lanes, median: Lanes | None, mean2: Lanes | None) -> Lanes:
    """std2 and mean2 are in powers of two."""
    if median is not None:  # outside the exponent, a large mean cannot swamp a small std
        return median * exp2(rng.normal(0, std2))
    assert mean2 is not None
    # A value may overflow or underflow, which its square root cannot.
    limit = math.log2(largest(rng.real)) - 4
    half = exp2((rng.normal(mean2, std2) * 0.5).at_least(-limit).at_most(limit))
    return (half * half).at_least(least_positive(rng.dtype))
