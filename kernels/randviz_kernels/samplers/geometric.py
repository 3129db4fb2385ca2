"""The geometric law: the number of trials up to the first success."""

import math
from typing import Any

import torch
from torch import Generator, Tensor

from ..dtypes import FLOATS, INTEGERS, below, largest, natural_width
from ..language.elementary import LN2, log2_unit
from ..language.lanes import Lanes, ceil, where
from ..language.rng import Rng
from ..language.rules import Rule
from ..runtime.filling import fill
from ..runtime.recipes import Fixed, Typed
from ..runtime.sampler import sampler

# Below this p, the 24 bits of a float32 exponential would favour some numbers of trials.
SMALL_P = 2.0**-8
# The largest standard exponential in each precision.
FURTHEST_EXPONENTIAL = {torch.float32: 23, torch.float64: 46}


def geometric_(
    x: Tensor, p: float, *, generator: Generator | None = None, seed: int | None = None
) -> Tensor:
    """Fill x with the number of trials up to the first success, or the dtype's greatest value."""
    return fill(law, x, (p,), generator, seed)


def _prepare(dtype: torch.dtype, p: float) -> tuple[Any, ...]:
    if dtype == torch.float64 or (p < SMALL_P and dtype.itemsize > 1):
        width, precision = max(32, natural_width(dtype)), torch.float64
    else:
        width, precision = min(32, natural_width(dtype)), torch.float32
    scale = min(-1 / math.log1p(-p), largest(precision)) if p < 1 else 2.0**-10
    arguments, limit = (Fixed(width), Typed(scale * LN2, precision)), largest(dtype)
    if scale * FURTHEST_EXPONENTIAL[precision] < limit - 1:
        return *arguments, None
    limit = limit if dtype.is_floating_point else min(limit, below(2.0**63, precision))
    return *arguments, Typed(limit, precision)


@sampler(
    name="geometric",
    dtypes=FLOATS + INTEGERS,
    rules=[Rule("p", "above 0 and at most 1", lambda p: 0 < p <= 1)],
    tensors={},
    prepare=_prepare,
)
def law(rng: Rng, width: int, scale2: Lanes, limit: Lanes | None) -> Lanes:
    """An exponential rounded up. From `limit`, if it can be reached, the result saturates."""
    draw = rng.draw(width)
    bits = draw.widened() if scale2.width > draw.bits.width else draw.bits
    x = log2_unit(bits, rng.dtype) * -scale2
    held = x if limit is None else x.at_most(limit)
    if rng.dtype.is_floating_point:
        return ceil(held)
    trials = held.to(torch.int64 if x.width == 64 else torch.int32) + 1
    return trials if limit is None else where(x < limit, trials, torch.iinfo(rng.dtype).max)
