"""The normal law."""

import math
from typing import Any

import torch
from torch import Generator, Tensor

from ..dtypes import COMPLEX, FLOATS, REALS
from ..language.lanes import Lanes, interleave, pairs
from ..language.rng import Rng
from ..language.rules import Rule
from ..runtime.filling import fill
from ..runtime.recipes import TensorParameter, real
from ..runtime.sampler import sampler
from .destination import destination

# The largest standard normal from each width of draw.
FURTHEST_NORMAL = {16: 6.8, 32: 6.8, 64: 9.6}


def normal_(
    x: Tensor,
    mean: float | Tensor = 0,
    std: float | Tensor = 1,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
    validate: bool = True,
) -> Tensor:
    """Fill x with normal values. The parts of a complex value share its variance equally."""
    return fill(law, x, (mean, std), generator, seed, validate)


def _prepare(dtype: torch.dtype, mean: Any, std: Any) -> tuple[Any, ...]:
    real_mean = dtype.is_complex and isinstance(mean, TensorParameter) and not mean.dtype.is_complex
    part, share = dtype.to_real(), 1 / FURTHEST_NORMAL[64]
    return real("mean", mean, part), real("std", std, part, share), dtype.is_complex, real_mean


@sampler(
    name="normal",
    dtypes=FLOATS + COMPLEX,
    rules=[Rule("std", "at least 0", lambda std: std >= 0)],
    tensors={"mean": REALS + COMPLEX, "std": REALS},
    prepare=_prepare,
    always_marks=False,
)
def law(rng: Rng, mean: Lanes, std: Lanes, is_complex: bool, real_mean: bool) -> Lanes:
    """A complex output is filled through its real view, one part in each lane."""
    if real_mean:  # it arrives in the lanes of both parts
        part, _ = pairs(mean)
        mean = interleave(part, (part.signed() & 0).view(part.dtype))
    return rng.normal(mean, std * math.sqrt(0.5) if is_complex else std)


def normal(
    mean: float | Tensor = 0,
    std: float | Tensor = 1,
    size: tuple[int, ...] | None = None,
    *,
    out: Tensor | None = None,
    dtype: torch.dtype | None = None,
    device: str | torch.device | None = None,
    requires_grad: bool = False,
    generator: Generator | None = None,
    seed: int | None = None,
    validate: bool = True,
) -> Tensor:
    """Normal values in `out`, which may be mean or std itself, or else in a new tensor.

    A new tensor has shape `size`, or that of mean and std broadcast together.
    """
    x = destination(out, size, mean, std, dtype=dtype, device=device)
    fill(law, x, (mean, std), generator, seed, validate)
    return x.requires_grad_() if requires_grad else x
