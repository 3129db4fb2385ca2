"""The binomial law."""

from typing import Any

import torch
from torch import Generator, Tensor, float64

from ..dtypes import FLOATS, INTEGERS
from ..language import math
from ..language.elementary import exp2_clamped, log2_normal
from ..language.lanes import Lanes, where
from ..language.rng import Rng
from ..language.rules import Rule, within
from ..runtime.filling import fill
from ..runtime.recipes import Fixed, TensorParameter, Typed
from ..runtime.sampler import sampler
from . import counting
from .counting import LARGEST, as_count


def binomial_(
    x: Tensor,
    count: float | Tensor,
    prob: float | Tensor,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
    validate: bool = True,
) -> Tensor:
    """Fill x with the successes in `count` trials. An integer type saturates."""
    return fill(law, x, (count, prob), generator, seed, validate)


def _is_count(count: Any) -> Any:
    whole = count % 1 == 0 if isinstance(count, (int, float)) else math.floor(count) == count
    return whole & (count >= 0) & (count <= LARGEST)


def _prepare(dtype: torch.dtype, count: Any, prob: Any) -> tuple[Any, ...]:
    varies = isinstance(count, TensorParameter) or isinstance(prob, TensorParameter)
    methods = counting.methods_for(None if varies else count * min(prob, 1 - prob), dtype)
    return Typed(count, float64), Typed(prob, float64), Fixed(methods)


@sampler(
    name="binomial",
    dtypes=FLOATS + INTEGERS,
    rules=[Rule("count", f"a whole number from 0 to {LARGEST:g}", _is_count), within("prob", 0, 1)],
    prepare=_prepare,
)
def law(rng: Rng, count: Lanes, prob: Lanes, methods: counting.Methods) -> Any:
    """It counts the rarer outcome."""
    counts_failures = prob > 0.5
    p = where(counts_failures, 1 - prob, prob)
    mean = count * p

    def successes(start: Lanes, offset: Lanes) -> Lanes:
        start = where(counts_failures, count - start, start)
        return as_count(rng.dtype, where(counts_failures, -offset, offset), start)

    def search(u: Lanes) -> Lanes:
        first, odds = exp2_clamped(count * log2_normal(1 - p, -p)), p / (1 - p)
        rarer = counting.search(rng, u, first, lambda k: (count - k) * odds)
        return successes(count.like(0), rarer)

    def reject(bits: Lanes) -> Lanes:
        return successes(*counting.by_rejection(rng, bits, mean, p, count))

    return counting.choose(rng, mean, methods, search, reject)
