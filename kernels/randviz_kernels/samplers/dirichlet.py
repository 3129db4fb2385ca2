"""The Dirichlet law, as gamma values divided by their sum."""

import torch
from torch import Generator, Tensor

from ..dtypes import FLOATS, below, least_positive, require_dtype, working
from ..language.elementary import exp2_clamped
from ..language.lanes import Lanes
from ..language.rng import Rng
from ..language.rules import positive
from ..runtime import guards
from ..runtime.filling import fill
from ..runtime.sampler import sampler
from .gamma import body, log2_factor

# Keeps a row's sum finite at any concentration that float32 holds, for rows of up to 2^24.
_SCALE = 2.0**-24


def dirichlet(
    concentration: Tensor,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
    validate: bool = True,
) -> Tensor:
    """A new tensor like `concentration`, whose last dimension holds shares that sum to 1."""
    guards.require_tensor("concentration", concentration)
    dtype = concentration.dtype
    require_dtype("dirichlet", dtype, FLOATS)
    if not concentration.dim():
        raise ValueError("concentration must have a last dimension of categories, not shape ()")
    factors, shares = (
        concentration.new_empty(concentration.shape, dtype=working(dtype)) for _ in "fs"
    )
    # At small concentrations all the gammas of a row may underflow. So their factors are drawn
    # first, as logarithms, and each row's largest is taken as 1.
    fill(_factors, factors, (concentration,), generator, seed, validate)
    if not factors.numel():
        return shares.to(dtype)
    factors -= factors.amax(-1, keepdim=True)
    fill(_gammas, shares, (concentration, factors), generator, seed)
    shares /= shares.sum(-1, keepdim=True)
    return shares.clamp_(least_positive(dtype), below(1, shares.dtype)).to(dtype)


@sampler(name="dirichlet_factors", rules=[positive("concentration")])
def _factors(rng: Rng, concentration: Lanes) -> Lanes:
    return log2_factor(rng, concentration)


@sampler(name="dirichlet")
def _gammas(rng: Rng, concentration: Lanes, log2_factor: Lanes) -> Lanes:
    rng.draw()  # with one seed, these are the bits behind the factor
    # A bad concentration has made its whole row's factors NaN.
    valid = log2_factor.equals(log2_factor)
    half = exp2_clamped(log2_factor * 0.5)
    x = rng.branch(valid, lambda: body(rng, concentration), lambda: torch.nan)
    return x * (half * _SCALE) * half  # type: ignore[no-any-return]
