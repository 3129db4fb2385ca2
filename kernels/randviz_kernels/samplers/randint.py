"""Uniform integers."""

import math
from typing import Any

import torch
from torch import Generator, Tensor

from ..dtypes import REALS, WIDE_UNSIGNED, dtype_name, whole_numbers
from ..language.elementary import scaled_down
from ..language.lanes import Lanes
from ..language.rng import Rng
from ..language.rules import require
from ..runtime.filling import fill
from ..runtime.recipes import Fixed, Typed
from ..runtime.sampler import sampler


def random_(
    x: Tensor,
    *bounds: int | None,
    low: int | None = None,
    high: int | None = None,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """Fill x with integers from [low, high): `random_(x)`, `(x, high)` or `(x, low, high)`.

    low defaults to 0. Without high, the range runs as far as the dtype holds every integer.
    """
    if len(bounds) + (low is not None) + (high is not None) > 2:
        raise TypeError(f"random_ takes at most low and high, not {bounds}, {low=} and {high=}")
    if len(bounds) == 2:
        low, high = bounds
    elif bounds and high is None:
        high = bounds[0]
    elif bounds:
        low = bounds[0]
    params = 0 if low is None else low, math.inf if high is None else high
    return fill(law, x, params, generator, seed)


def _prepare(dtype: torch.dtype, low: float, high: float) -> tuple[Any, ...]:
    least, most = whole_numbers(dtype)
    high = most + 1 if high == math.inf else high
    kind = f"(where {dtype_name(dtype)} holds every one)"
    fits = least <= low <= most and low == int(low)
    require(fits, "low", low, f"an integer from {least} to {most} {kind}")
    fits = low < high <= most + 1 and high == int(high)
    require(fits, "high", high, f"an integer above low ({low}) and at most {most + 1} {kind}")
    low, count = int(low), int(high) - int(low)
    # With its spare bits, a draw then has at least 24 bits more than the count.
    width = 16 if count <= 2**8 else 32 if count <= 2**32 else 64
    narrow = dtype.itemsize < 8 or (width < 64 and low >= -(2**31) and high <= 2**31)
    start = Typed(low, torch.int32 if narrow else torch.int64)
    word = torch.uint64 if width == 64 else torch.uint32
    if count > 1 and count.bit_count() == 1:  # such a count may be too large for a word
        return Fixed(width), start, Typed(max(32, width) + 1 - count.bit_length(), word), True
    return Fixed(width), start, Typed(count, word), False


@sampler(name="randint", dtypes=REALS + WIDE_UNSIGNED, tensors={}, prepare=_prepare)
def law(rng: Rng, width: int, low: Lanes, size: Lanes, size_is_shift: bool) -> Lanes:
    bits, spare = rng.draw(width)
    return low + (bits >> size if size_is_shift else scaled_down(size, bits, spare)).to(low.dtype)
