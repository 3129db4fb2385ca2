"""The inputs of a deterministic operation that declares none: ordinary, hard and special."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import torch

from randviz.correctness.formats import Format
from randviz.operations.dims import named_dims, reduced_dims
from randviz.operations.parameters import Params
from randviz.plan.sizes import MAX_DIMS, Shape

MOST_ELEMENTS = 2**22
_SHORT, _MEDIUM = 7, 1021  # terms. In a short sum a wrong divisor shows in any dtype
_OUTLIER = 2.0**10
_RAMP_STEPS, _SPIKES = 32, 4
_SPIKE_HEIGHTS = (1.5, 1.9, 1.0, 1.3, 1.7, 1.1)  # unequal, so that half of them are not half of all


@dataclass(frozen=True)
class Input:
    name: str
    make: Callable[[torch.Tensor, int], torch.Tensor] = lambda noise, terms: noise
    hard: bool = False
    condition: float = 0  # mean over spread: a stable algorithm's error may grow by this much
    # How squares or partial sums leave the dtype's range, which excuses what follows from that.
    escapes: Literal["", "underflow", "overflow", "anything"] = ""


def inputs_for(format: Format) -> list[Input]:
    """Each is made from standard normal noise in float64, and the number of terms in a result."""
    ordinary = [Input("normal"), Input("positive", lambda noise, terms: noise.abs())]
    if format.bits == 8:
        return ordinary
    largest = float(format.dtype.largest)
    # Past the square root of the precision, the mean of squares less the squared mean is all error.
    mean = 2.0 ** min(format.digits - 3, format.digits // 2 + 3)
    constant = 1.75 * 2.0 ** (math.frexp(largest)[1] - 1)

    def outliers(noise: torch.Tensor, terms: int) -> torch.Tensor:
        return noise.index_fill(0, torch.tensor([0, len(noise) - 1], device=noise.device), _OUTLIER)

    def scaled(name: str, factor: float, escapes: Literal["underflow", "overflow"]) -> Input:
        return Input(name, lambda noise, terms: noise * factor, hard=True, escapes=escapes)

    return [
        *ordinary,
        Input("huge mean", lambda noise, terms: noise + mean, hard=True, condition=mean),
        Input("outliers", outliers, hard=True),
        scaled("tiny scale", largest**-0.75, "underflow"),
        scaled("huge scale", math.sqrt(largest) / 4, "overflow"),
        Input(
            "near overflow",
            lambda noise, terms: noise * (largest / 16 / terms),
            True,
            0,
            "overflow",
        ),
        Input(
            "huge constant",
            lambda noise, terms: torch.full_like(noise, constant),
            True,
            0,
            "anything",
        ),
    ]


def special_inputs() -> list[Input]:
    def holding(name: str, *values: float) -> Input:
        def make(noise: torch.Tensor, terms: int) -> torch.Tensor:
            made = noise.clone()
            for place, value in zip((len(noise) // 2, 0), values, strict=False):
                made[place] = value
            return made

        return Input(name, make, hard=True)

    def masked(noise: torch.Tensor, terms: int) -> torch.Tensor:
        """As attention masks the start of a row."""
        return torch.cat([torch.full_like(noise[: terms // 2], -math.inf), noise[terms // 2 :]])

    return [
        holding("a NaN", math.nan),
        holding("an infinity", math.inf),
        holding("a negative infinity", -math.inf),
        holding("both infinities", math.inf, -math.inf),
        Input("a mask", masked, hard=True),
    ]


class Ladder:
    """Shapes of one rank that suit `dim`: few terms for each of many results, up to the reverse."""

    def __init__(self, params: Params, least_rank: int, elements: int) -> None:
        named = named_dims(params)
        needed = max((d + 1 if d >= 0 else -d for d in named), default=1)
        mixed = len({d < 0 for d in named}) > 1
        rank = max(needed, len(named) + 1) + mixed * (needed - 1)
        self._rank = min(max(rank, least_rank), MAX_DIMS)
        self._dims = reduced_dims(params, self._rank) if "dim" in params else (self._rank - 1,)
        self._kept = [d for d in range(self._rank) if d not in self._dims]
        # The dimensions other than the two long ones have a length of 2.
        self._elements = elements // 2 ** (self._rank - 1 - bool(self._kept))

    def shape(self, length: int) -> Shape:
        shape = [2] * self._rank
        shape[self._dims[0]] = length
        if self._kept:
            shape[self._kept[-1]] = max(2, min(self._elements // max(length, 1), 4099))
        return tuple(shape)

    def usual(self) -> list[Shape]:
        most = self._elements // (5 if self._kept else 1)
        lengths = {max(_SHORT, min(most, length)) for length in (0, _MEDIUM, most - 1 + most % 2)}
        return [self.shape(length) for length in sorted(lengths)]

    def tiny(self) -> dict[str, Shape]:
        """Where a variance runs out of degrees of freedom."""
        found = {}
        for length, name in enumerate(("empty", "one term", "two terms")):
            shape = [1 if dim in self._dims else 3 for dim in range(self._rank)]
            shape[self._dims[0]] = length
            found[name] = tuple(shape)
        return found


def telling_inputs(
    flat: Callable[[], torch.Tensor], terms: int, format: Format, generator: torch.Generator
) -> Iterator[Input]:
    """Rewrites normal noise in place, into inputs in which every part of the tensor matters.

    In noise around 0 a few missing terms move a sum. Spikes show the ends, and a few places
    between. A ramp makes each large part unlike the others, and even places unlike odd ones, so
    that no part can stand for the whole.
    """
    yield Input("normal")
    if not format.floating or format.bits == 8:
        return
    size = len(flat())
    within = torch.rand(_SPIKES, dtype=torch.float64, generator=generator, device="cpu").tolist()
    places = [0, size - 1, *(int((k + share) * size / _SPIKES) for k, share in enumerate(within))]
    before = flat()[places]
    height = min(2 * math.sqrt(terms) + 2, format.dtype.largest / 32)
    flat()[places] = height * before.new_tensor(_SPIKE_HEIGHTS)
    yield Input("spiked")
    flat()[places] = before
    for step, piece in enumerate(flat().chunk(_RAMP_STEPS)):
        piece.mul_(0.25 + 2 * step / _RAMP_STEPS).add_(step / _RAMP_STEPS)
    flat()[::2].mul_(1.5)
    yield Input("ramp")
