"""The gamma law: Marsaglia and Tsang, "A simple method for generating gamma variables", 2000."""

from typing import Any

import torch
from torch import Generator, Tensor

from ..dtypes import least_positive
from ..language.elementary import LN2, exp2, exp2_clamped, log2_rough, log2_unit, reciprocal, root
from ..language.lanes import Lanes, fma, polynomial, where
from ..language.rng import Rng
from ..language.rules import positive
from ..runtime.filling import fill
from ..runtime.recipes import TensorParameter, invertible
from ..runtime.sampler import sampler

# In this unit, the logarithm of a factor is finite even at a subnormal concentration.
LOG_UNIT = 2.0**64
# Up to this concentration, the test for acceptance loses little to cancellation.
SMALL = 8
# Above it, a series takes over where |t| is below this. Its terms reach the dtype's precision.
_SERIES_END, _TERMS = 1 / 8, {torch.float32: 5, torch.float64: 14}


def gamma_(
    x: Tensor,
    concentration: float | Tensor,
    rate: float | Tensor = 1,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
    validate: bool = True,
) -> Tensor:
    """Fill x with positive gamma values, whose mean is concentration / rate."""
    return fill(law, x, (concentration, rate), generator, seed, validate)


def shape_arguments(name: str, concentration: Any, dtype: torch.dtype) -> tuple[Any, bool, bool]:
    """The concentration, and whether it may be below 1 and above `SMALL`."""
    if isinstance(concentration, TensorParameter):
        return concentration, True, True
    return invertible(name, concentration, dtype), concentration < 1, concentration > SMALL


def _prepare(dtype: torch.dtype, concentration: Any, rate: Any) -> tuple[Any, ...]:
    return invertible("rate", rate, dtype), *shape_arguments("concentration", concentration, dtype)


@sampler(name="gamma", rules=[positive("concentration"), positive("rate")], prepare=_prepare)
def law(rng: Rng, rate: Lanes, concentration: Lanes, may_be_low: bool, may_be_high: bool) -> Lanes:
    x = body(rng, concentration, may_be_low, may_be_high)
    if not may_be_low:
        return (x * (1 / rate)).at_least(least_positive(rng.dtype))
    half = root_of_factor(log_factor(rng, concentration))
    return (x * half * (half * (1 / rate))).at_least(least_positive(rng.dtype))


def body(
    rng: Rng, concentration: Lanes, may_be_low: bool = True, may_be_high: bool = True
) -> Lanes:
    """A standard gamma. Below a concentration of 1, it is one of that plus 1: see `log_factor`."""
    shape = (
        where(concentration < 1, concentration + 1, concentration) if may_be_low else concentration
    )
    d = shape - 1 / 3
    t = rng.normal(0, reciprocal(root(d)) * (1 / 3))
    w = t + 1
    # The log of the chance of acceptance is 3 d (log(1 + t) - t + t^2 / 2 - t^3 / 3).
    rest = fma(t, polynomial(t, [c / LN2 for c in (-1, 1 / 2, -1 / 3)]), log2_rough(abs(w) + 1e-30))
    x = w * w * (w * d)
    if may_be_high:
        near, square = abs(t) < _SERIES_END, t * t
        terms = [(-1) ** (k + 1) / (k + 4) / LN2 for k in range(_TERMS[t.dtype])]
        rest = where(near, polynomial(t, terms) * square * square, rest)
        x = where(near, fma(t * d, fma(t, t + 3, 3), d), x)  # rounding w would lose t's last bits
    bits = rng.draw().bits
    chance = exp2(fma(rest * 3, d, bits.width).at_least(-8))
    rng.reject((w <= 0) | (bits.to(t.dtype) + 0.5 > chance))
    return x


def log_factor(rng: Rng, concentration: Lanes) -> Lanes:
    """Below a concentration of 1, `body` is multiplied by a uniform to the power 1 / concentration.

    This is that factor's logarithm to base 2, in units of `LOG_UNIT`.
    """
    inverse = where(concentration < 1, reciprocal(concentration * LOG_UNIT), 0)
    return log2_unit(rng.draw().bits, rng.real) * inverse


def root_of_factor(logarithm: Lanes) -> Lanes:
    """A factor may underflow where its product does not, so it is applied in two halves."""
    return exp2_clamped(logarithm * (LOG_UNIT / 2))
