"""The uniform law on [low, high)."""

import math
from typing import Any

import torch
from torch import Generator, Tensor

from .. import dtypes
from ..dtypes import COMPLEX, FLOATS, dtype_name, natural_width
from ..language.elementary import REAL, float_below, round_down, step_down, truncate
from ..language.lanes import Lanes, fma, where
from ..language.rng import Rng
from ..language.rules import require
from ..runtime.filling import fill
from ..runtime.recipes import Fixed, Typed
from ..runtime.sampler import sampler


def uniform_(
    x: Tensor,
    low: float = 0,
    high: float = 1,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Fill x uniformly from [low, high); both parts, if it is complex."""
    return fill(law, x, (low, high), generator, seed)


def _prepare(dtype: torch.dtype, low: float, high: float) -> tuple[Any, ...]:
    dtype = dtype.to_real()
    width, limit = natural_width(dtype), dtypes.largest(dtype)
    for name, bound in ("low", low), ("high", high):
        require(abs(bound) <= limit, name, bound, f"within ±{limit:.5g} for {dtype_name(dtype)}")
    require(low <= high, "high", high, f"at least low ({low})")
    if low == 0 and math.frexp(high)[0] == 0.5 and high >= 2**-60:
        return Fixed(_from_zero), high / 2 ** max(32, width)
    least = dtypes.round_up(low, dtype)
    most = least if low == high else dtypes.below(high, dtype)
    require(least <= most, "high", high, f"above the first {dtype_name(dtype)} from low ({least})")
    wider = torch.float32 if width == 16 else torch.float64
    line = Typed(low, wider), Typed(high / 2 - low / 2, wider)
    if dtype == wider and high - low < 2**44 * math.ulp(max(-low, high)):
        return Fixed(_narrow), *line, most
    return Fixed(_rounded_down), *line, least, most


@sampler(name="uniform", dtypes=FLOATS + COMPLEX, tensors={}, prepare=_prepare)
def law(rng: Rng, method: Any, *arguments: Lanes) -> Any:
    return method(rng.draw().bits, rng.dtype, *arguments)


def _rounded_down(
    bits: Lanes, dtype: torch.dtype, low: Lanes, half_width: Lanes, least: Lanes, most: Lanes
) -> Lanes:
    """low + width * u rounded down, so that a value's probability is the gap above it.

    The width comes halved because it may overflow. u is never rounded, since that would leave
    values near zero unreachable.
    """
    if dtype == torch.float32:
        # With this exponent the bits are a float64's units, which is cheaper than converting.
        offset = (bits.to(torch.uint64) | 0x4330 << 48).view(torch.float64)
        x = fma(fma(offset, 2.0**-31, 2.0**-32 - 2.0**21), half_width, low)
        return round_down(x, dtype).at_least(least).at_most(most)
    upper, lower = _twice_u(bits)
    x = fma(lower, half_width, fma(upper, half_width, low))
    if x.dtype == dtype:
        return where(x < most, x, most)
    return round_down(x.at_least(least).at_most(most), dtype)


def _narrow(bits: Lanes, _: torch.dtype, low: Lanes, half_width: Lanes, most: Lanes) -> Lanes:
    """Over few float64 values. No type is wider, so each rounding error is recovered."""
    upper, lower = _twice_u(bits)
    start = fma(upper, half_width, low)
    rest = fma(lower, half_width, fma(upper, half_width, low - start))
    x = start + rest
    return step_down(x, rest < x - start).at_least(low).at_most(most)


def _from_zero(bits: Lanes, dtype: torch.dtype, step: Lanes) -> Lanes:
    """Up to a power of two, where nothing but the conversion rounds."""
    return truncate(float_below(bits) * step, dtype)


def _twice_u(bits: Lanes) -> tuple[Lanes, Lanes]:
    """Two floats whose exact sum is uniform between 0 and 2."""
    split, real = bits.width // 2, REAL[bits.width]
    upper, lower = (x.to(torch.uint32).to(real) for x in (bits >> split, bits & (2**split - 1)))
    return upper * 2.0 ** (1 - split), fma(lower, 2.0 ** (1 - bits.width), 2.0**-bits.width)
