"""The Poisson law."""

from typing import Any

import torch
from torch import Generator, Tensor, float32, float64

from ..dtypes import FLOATS, INTEGERS
from ..language import math
from ..language.elementary import LN2, exp2_clamped
from ..language.lanes import Lanes
from ..language.rng import Rng
from ..language.rules import Rule
from ..runtime.filling import fill
from ..runtime.recipes import Fixed, TensorParameter, Typed
from ..runtime.sampler import sampler
from . import counting
from .counting import LARGEST, as_count


def poisson_(
    x: Tensor,
    rate: float | Tensor,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
    validate: bool = True,
) -> Tensor:
    """Fill x with Poisson counts. An integer type saturates at its greatest value."""
    return fill(law, x, (rate,), generator, seed, validate)


def _prepare(dtype: torch.dtype, rate: Any) -> tuple[Any, ...]:
    if not isinstance(rate, TensorParameter):
        return Typed(rate, float64), Fixed(counting.methods_for(rate, dtype))
    precision = float32 if rate.dtype in FLOATS[:3] else float64
    return Typed(rate, precision), Fixed(counting.methods_for(None, dtype))


@sampler(
    name="poisson",
    dtypes=FLOATS + INTEGERS,
    rules=[
        Rule(
            "rate",
            f"from 0 to {LARGEST:g}",
            lambda rate: (rate >= 0) & (rate <= LARGEST) & (rate < math.inf),
        )
    ],
    prepare=_prepare,
)
def law(rng: Rng, rate: Lanes, methods: counting.Methods) -> Any:
    def search(u: Lanes) -> Lanes:
        mean = rate.to(float64)
        first = exp2_clamped(mean * (-1 / LN2))
        return as_count(rng.dtype, counting.search(rng, u, first, lambda _: mean))

    def reject(bits: Lanes) -> Lanes:
        start, offset = counting.by_rejection(rng, bits, rate)
        return as_count(rng.dtype, offset, start)

    return counting.choose(rng, rate, methods, search, reject)
