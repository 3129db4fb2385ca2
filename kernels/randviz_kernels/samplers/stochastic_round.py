"""Rounding to a narrower float type at random, so that the expected result is the input."""

import math
from typing import Any

import torch
from torch import Generator, Tensor, bfloat16, float16, float32, int32

from ..dtypes import FLOAT8, FLOATS, dtype_name, require_dtype, working
from ..language.elementary import FRACTION_BITS, is_below
from ..language.lanes import Lanes, where
from ..language.rng import Rng
from ..runtime import guards
from ..runtime.filling import fill
from ..runtime.recipes import Typed
from ..runtime.sampler import sampler

# The bits of the greatest size that a finite input may become. Only float8_e4m3fn has no infinity.
_TOP = {float16: 0x7C00, bfloat16: 0x7F80, torch.float8_e5m2: 0x7C, torch.float8_e4m3fn: 0x7E}


def stochastic_round(
    x: Tensor, dtype: torch.dtype, *, generator: Generator | None = None, seed: int | None = None
) -> Tensor:
    """A new tensor of `dtype`. Each value is one of x's two neighbours, the nearer more often."""
    guards.require_tensor("x", x)
    require_dtype("stochastic_round", x.dtype, FLOATS)
    if dtype not in _TOP:
        raise TypeError(f"dtype must be one of {', '.join(map(dtype_name, _TOP))}, not {dtype}")
    return fill(law, torch.empty_like(x, dtype=dtype), (x,), generator, seed)


@sampler(
    name="stochastic_round",
    dtypes=(float16, bfloat16, *FLOAT8),
    prepare=lambda dtype, x: [Typed(x, working(x.dtype))],
)
def law(rng: Rng, x: Lanes) -> Any:
    dtype, code_bits = rng.dtype, 8 * rng.dtype.itemsize
    if (x.dtype, dtype) == (float32, bfloat16):  # the upper half of the bits, subnormals included
        code = (x.view(torch.uint32) + (rng.draw(16).bits >> 16)) >> 16
        return where(x.equals(x), code, 0x7FC0).to(torch.int16).view(dtype)
    size = _size_bits(abs(x), rng.draw(16 if x.width == 32 else 64).bits, dtype).at_most(
        _TOP[dtype]
    )
    size = where(x.equals(x), size, 2 ** (code_bits - 1) - 1)
    code = size | ((x.signed() >> x.width - code_bits).to(int32) & 1 << code_bits - 1)
    return code.to(torch.uint8) if dtype in FLOAT8 else code.to(torch.int16).view(dtype)


def _size_bits(size: Lanes, bits: Lanes, dtype: torch.dtype) -> Lanes:
    """The bits of a rounded size, which count the dtype's values from zero."""
    info, shift = torch.finfo(dtype), FRACTION_BITS[size.width]
    fraction_bits = -round(math.log2(info.eps))
    size = size.at_most(2.0 ** math.frexp(info.max)[1])
    # Subnormals have the spacing of the least normal values.
    power = size.at_least(info.tiny).signed() & -(1 << shift)
    # The reciprocal of a power of two mirrors its exponent.
    places = size * (
        size.like(2.0 ** (fraction_bits - 1)).signed() - power + size.like(2).signed()
    ).view(size.dtype)
    # Adding this rounds to a whole number, and leaves that number in the low bits.
    rounded = places + 1.5 * 2.0**shift
    error = places - (rounded - 1.5 * 2.0**shift)
    nearest = rounded.signed() + ((power - size.like(info.tiny).signed()) >> shift - fraction_bits)
    other = where(error < 0, nearest - 1, nearest + 1)
    return where(is_below(bits, abs(error)), other, nearest).to(int32) & 0xFFFF
