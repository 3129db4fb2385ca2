"""The beta law, as the share of one gamma value in the sum of two."""

from typing import Any

import torch
from torch import Generator, Tensor

from ..dtypes import below, least_positive
from ..language.lanes import Lanes, where
from ..language.rng import Rng
from ..language.rules import positive
from ..runtime.filling import fill
from ..runtime.sampler import sampler
from .gamma import body, log_factor, root_of_factor, shape_arguments


def beta_(
    x: Tensor,
    concentration1: float | Tensor,
    concentration0: float | Tensor,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
    validate: bool = True,
) -> Tensor:
    """Fill x with beta values, whose mean is concentration1 / (concentration1 + concentration0)."""
    return fill(law, x, (concentration1, concentration0), generator, seed, validate)


def _prepare(dtype: torch.dtype, concentration1: Any, concentration0: Any) -> tuple[Any, ...]:
    return (
        *shape_arguments("concentration1", concentration1, dtype),
        *shape_arguments("concentration0", concentration0, dtype),
    )


@sampler(
    name="beta", rules=[positive("concentration1"), positive("concentration0")], prepare=_prepare
)
def law(
    rng: Rng, a: Lanes, a_low: bool, a_high: bool, b: Lanes, b_low: bool, b_high: bool
) -> Lanes:
    one, zero = body(rng, a, a_low, a_high), body(rng, b, b_low, b_high)
    if a_low or b_low:
        # Both factors may underflow, so only their ratio is used.
        lead = rng.constant(0)
        lead = lead + log_factor(rng, a) if a_low else lead
        lead = lead - log_factor(rng, b) if b_low else lead
        half = root_of_factor(-abs(lead))
        ahead = lead > 0
        one, zero = where(ahead, one, one * half * half), where(ahead, zero * half * half, zero)
    if a_high and b_high:  # their sum may overflow
        one, zero = one * 0.125, zero * 0.125
    # The smaller share has a small relative error, so the larger has the least absolute one.
    smaller = one.at_most(zero) / (one + zero)
    x = where(one < zero, smaller, 1 - smaller)
    return x.at_least(least_positive(rng.dtype)).at_most(below(1, rng.real))
