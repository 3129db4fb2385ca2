"""The Dirichlet law, as gamma values divided by their sum."""

import math

import torch
from torch import Generator, Tensor

from ..dtypes import FLOATS, below, largest, least_positive, require_dtype, working
from ..language.elementary import FRACTION_BITS
from ..language.lanes import Lanes, fma, where
from ..language.rng import Rng
from ..language.rules import positive
from ..reducers import reductions
from ..runtime import guards
from ..runtime.filling import fill
from ..runtime.sampler import sampler
from .gamma import LOG_UNIT, body, log_factor, root_of_factor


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
    factors = concentration.new_empty(concentration.shape, dtype=working(dtype))
    # At small concentrations all the gammas of a row may underflow. So their factors are drawn
    # first, as logarithms, and each row's largest is taken as 1.
    fill(_factors, factors, (concentration,), generator, seed, validate)
    if not factors.numel():
        return factors.to(dtype)
    params = concentration, factors, factors.amax(-1, keepdim=True)
    gammas = fill(_gammas, torch.empty_like(factors), params, generator, seed)
    out = factors if factors.dtype == dtype else torch.empty_like(factors, dtype=dtype)
    return fill(_shares, out, (gammas, reductions.sum(gammas, -1, keepdim=True)), None, seed=0)


def _exponent(concentration: Lanes) -> Lanes:
    """Roughly, the binary exponent of `body`. Moved to the factor, it keeps a row's sum finite."""
    size = concentration.at_least(1).at_most(largest(concentration.dtype) / 8)
    return (size.signed() - size.like(1).signed()) >> FRACTION_BITS[size.width]


@sampler(name="dirichlet_factors", rules=[positive("concentration")])
def _factors(rng: Rng, concentration: Lanes) -> Lanes:
    exponent = _exponent(concentration).to(torch.int32).to(rng.real)
    return fma(exponent, 1 / LOG_UNIT, log_factor(rng, concentration))


@sampler(name="dirichlet")
def _gammas(rng: Rng, concentration: Lanes, factor: Lanes, row_most: Lanes) -> Lanes:
    rng.draw()  # with one seed, these are the bits behind the factor
    valid = row_most.equals(row_most)  # a bad concentration makes it NaN
    concentration = where(valid, concentration, 1)
    power = _exponent(concentration) << FRACTION_BITS[factor.width]
    x, half = body(rng, concentration), root_of_factor(factor - row_most)
    return where(valid, x * (x.like(1).signed() - power).view(x.dtype) * half * half, math.nan)


@sampler(name="dirichlet_shares")
def _shares(rng: Rng, gamma: Lanes, total: Lanes) -> Lanes:
    """It draws nothing. As a formula it divides, bounds and rounds in one pass."""
    share = (gamma / total).at_least(least_positive(rng.dtype)).at_most(below(1, rng.real))
    return where(total.equals(total), share, math.nan)
