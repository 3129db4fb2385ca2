"""The Bernoulli law."""

import math
from typing import Any

import torch
from torch import Generator, Tensor

from ..dtypes import FLOATS, REALS, working
from ..language.elementary import is_below, less_as_byte
from ..language.lanes import Lanes
from ..language.rng import Rng
from ..language.rules import within
from ..runtime.filling import fill
from ..runtime.recipes import Fixed, TensorParameter, Typed
from ..runtime.sampler import sampler
from .destination import destination


def bernoulli_(
    x: Tensor,
    p: float | Tensor = 0.5,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
    validate: bool = True,
) -> Tensor:
    """Set each element of x to 1 with probability p, and otherwise to 0."""
    return fill(law, x, (_detached(p),), generator, seed, validate)


def bernoulli(
    *given: float | Tensor,
    input: Tensor | None = None,
    p: float | Tensor | None = None,
    out: Tensor | None = None,
    generator: Generator | None = None,
    seed: int | None = None,
    validate: bool = True,
) -> Tensor:
    """Ones with probability p in `out`, which may be p itself, or else in a new tensor.

    As in torch, `bernoulli(p)` makes one like p, and `bernoulli(x, p)` one like x.
    """
    arguments = [value for value in (input, *given, p) if value is not None]
    if len(arguments) not in (1, 2):
        raise TypeError(f"bernoulli takes p, or a tensor and p; got {len(arguments)} arguments")
    x = destination(out, None, arguments[0])
    return fill(law, x, (_detached(arguments[-1]),), generator, seed, validate)


def _detached(p: float | Tensor) -> float | Tensor:
    """A draw has no gradient, and torch takes a p that requires one."""
    return p.detach() if isinstance(p, Tensor) and p.requires_grad else p


def words_below(p: float) -> int:
    """How many of the 2^32 words stand for a uniform number below p."""
    return math.ceil(p * 2**32 - 0.5)


def _prepare(dtype: torch.dtype, p: Any) -> tuple[Any, ...]:
    if isinstance(p, TensorParameter):
        precision = working(p.dtype) if p.dtype in FLOATS else torch.float32
        return Fixed(64 if precision == torch.float64 else 16), Typed(p, precision)
    if (threshold := words_below(p)) == 2**32:  # which would not fit in a word
        return Fixed(16), None
    # A byte of its own decides an element 255 times in 256, unless ones or zeros are rare.
    width = 8 if dtype.itemsize == 1 and 1 / 16 <= p <= 15 / 16 else 16
    return Fixed(width), Typed(threshold, torch.uint32)


@sampler(
    name="bernoulli", dtypes=REALS, rules=[within("p", 0, 1)], prepare=_prepare, always_marks=False
)
def law(rng: Rng, width: int, p: Lanes | None) -> Lanes:
    """p is a probability, or a count of words, or None for certainty."""
    bits = rng.draw(width).bits
    if p is None:
        return bits >= 0
    if p.dtype.is_floating_point:
        return is_below(bits, p)
    return less_as_byte(bits, p) if rng.dtype.itemsize == 1 else bits < p
