"""Rounding to a narrower float type at random, so that the expected result is the input."""

import math
from typing import Any

import torch
from torch import Generator, Tensor, bfloat16, float16, float32

from ..dtypes import FLOAT8, FLOATS, dtype_name, require_dtype, working
from ..language.elementary import FRACTION_BITS, round_at_random
from ..language.lanes import Lanes, where
from ..language.rng import Rng
from ..runtime import guards
from ..runtime.filling import fill
from ..runtime.recipes import Typed
from ..runtime.sampler import sampler

NARROW = (float16, bfloat16, *FLOAT8)


def stochastic_round(
    x: Tensor, dtype: torch.dtype, *, generator: Generator | None = None, seed: int | None = None
) -> Tensor:
    """A new tensor of `dtype`. Each value is one of x's two neighbours, the nearer more often."""
    guards.require_tensor("x", x)
    require_dtype("stochastic_round", x.dtype, FLOATS)
    if dtype not in NARROW:
        raise TypeError(f"dtype must be one of {', '.join(map(dtype_name, NARROW))}, not {dtype}")
    return fill(law, torch.empty_like(x, dtype=dtype), (x,), generator, seed)


@sampler(name="stochastic_round", dtypes=NARROW, prepare=lambda _, x: [Typed(x, working(x.dtype))])
def law(rng: Rng, x: Lanes) -> Any:
    dtype, width = rng.dtype, 8 * rng.dtype.itemsize
    bits = rng.draw(16 if x.dtype == float32 else 64).bits
    if (x.dtype, dtype) == (float32, bfloat16):  # the upper half of the bits, subnormals included
        code = ((x.view(torch.uint32) + (bits >> 16)) >> 16).signed()
    else:
        code = _size_bits(abs(x), bits, dtype) | (x.signed() >> x.width - width) & 1 << width - 1
    code = where(x.equals(x), code, 2 ** (width - 1) - 1)
    return code.to(torch.uint8) if dtype in FLOAT8 else code.to(torch.int16).view(dtype)


def _size_bits(size: Lanes, bits: Lanes, dtype: torch.dtype) -> Lanes:
    """In its low bits, a rounded size: how many of the dtype's values it lies above zero."""
    info, shift = torch.finfo(dtype), FRACTION_BITS[size.width]
    fraction_bits = -round(math.log2(info.eps))
    # Infinity stands where the next power of two would. float8_e4m3fn has none, and saturates.
    size = size.at_most(
        info.max if dtype == torch.float8_e4m3fn else 2.0 ** math.frexp(info.max)[1]
    )
    # Subnormals have the spacing of the least normal values.
    power = size.at_least(info.tiny).signed() & -(1 << shift)
    # The reciprocal of a power of two mirrors its exponent.
    mirror = size.like(2.0**fraction_bits).signed() + size.like(1).signed()
    places = round_at_random(size * (mirror - power).view(size.dtype), bits)
    return places.signed() + ((power - size.like(info.tiny).signed()) >> shift - fraction_bits)
