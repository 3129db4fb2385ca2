"""`make_tensor`: a new tensor of test values, with the conventions of `torch.testing`."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from .. import dtypes
from ..language.rules import require
from ..runtime.filling import fill
from ..runtime.plans import PLAIN
from . import randint, uniform


def make_tensor(
    *shape: int | Sequence[int],
    dtype: torch.dtype = torch.float32,
    device: str | torch.device | None = None,
    low: float | None = None,
    high: float | None = None,
    requires_grad: bool = False,
    noncontiguous: bool = False,
    exclude_zero: bool = False,
    memory_format: torch.memory_format | None = None,
    generator: torch.Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """A tensor drawn uniformly from [low, high), with both bounds clamped to the dtype's range.

    The defaults are [0, 2) for bool, [0, 10) for unsigned integers, [-9, 10) for signed ones and
    [-9, 9) for floats and for both parts of complex numbers.
    """
    continuous = dtype.is_floating_point or dtype.is_complex
    cached = not torch.compiler.is_compiling() and PLAIN.issuperset((type(low), type(high)))
    bounds = (_known_bounds if cached else _bounds)(dtype, low, high)
    if noncontiguous and memory_format is not None:
        raise ValueError("noncontiguous and memory_format were both given; pass one of them")

    size: Any = shape[0] if len(shape) == 1 and isinstance(shape[0], (tuple, list)) else shape
    if noncontiguous and math.prod(size) > 1:
        x = torch.empty(*size[:-1], 2 * size[-1], dtype=dtype, device=device)[..., ::2]
    else:
        chosen = None if memory_format == torch.preserve_format else memory_format
        x = torch.empty(size, dtype=dtype, device=device, memory_format=chosen)
    fill(uniform.law if continuous else randint.law, x, bounds, generator, seed)
    if exclude_zero:
        x.masked_fill_(x == 0, torch.finfo(dtype).tiny if continuous else 1)
    return x.requires_grad_() if requires_grad else x


def _bounds(dtype: torch.dtype, low: float | None, high: float | None) -> tuple[float, float]:
    continuous = dtype.is_floating_point or dtype.is_complex
    if continuous:
        most = torch.finfo(dtype).max
        least, default_high = -most, 9
    else:
        least, most = dtypes.whole_numbers(dtype)
        most, default_high = most + 1, 10
    low, high = max(-9 if low is None else low, least), default_high if high is None else high
    require(low < most, "low", low, f"below {most} for {dtype}")
    require(high > low or (continuous and high == low), "high", high, f"above low ({low})")
    high = min(high, most)
    return (low, high) if continuous else (math.ceil(low), math.ceil(high))


_known_bounds = lru_cache(_bounds)
