"""Reduces two calls of a function to a few hundred counts, which the other function should match.

Some compare each value with what the trusted function gave at the same element, which shows a wrong
dependence on the inputs. Others describe the pooled values, and how values depend on one another.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from randviz.correctness.counting.counts import Floats
from randviz.correctness.counting.scans import sort
from randviz.correctness.distributions.wording import number

_BLOCK, _GROWTH = 32, 32  # values in the shortest stretch, and from one length to the next
_BYTE_SUMS = 0x0101010101010101  # a word times this has the sum of its bytes in its top byte
_POOLED = 2**20  # values of a call that are sorted, at most
_LAG_WINDOW = 2**15
_BODY = np.arange(1, 32) / 32
_TAILS = 2.0 ** -np.arange(6, 24)
LANDMARKS = ("least", "middle", "greatest")


@dataclass(frozen=True)
class Features:
    """Counts. Each has three forms, which ask a value to be ever further past its landmark."""

    exact: Floats  # past float32 arithmetic
    near: Floats  # past a rounding of the dtype
    far: Floats  # past two
    dependence: Floats  # signed sums, and counts that involve no landmark
    duplicates: float  # values equal to another in the same call


@dataclass(frozen=True)
class Label:
    """`count` of `among` values do as `claim` says."""

    claim: str
    among: int
    noise: float = 0  # how far the count scatters, where that does not follow from its size


def working(values: torch.Tensor) -> torch.Tensor:
    """Flat and real, in a float type that holds the values."""
    real = torch.view_as_real(values.resolve_conj()) if values.is_complex() else values
    narrow = real.itemsize < 4 or real.dtype == torch.float32
    return real.reshape(-1).to(torch.float32 if narrow else torch.float64, copy=True)


class Yardstick:
    """Landmarks from a few calls of the trusted function, which no round uses again."""

    def __init__(self, pilots: Sequence[torch.Tensor], like: torch.Tensor) -> None:
        """`pilots` are in working form; `like` is one as it was returned."""
        self.size, self._pilots = len(pilots[0]), len(pilots)
        self._row = like.shape[-1] * (1 + like.is_complex()) if like.dim() > 1 else 0
        self._every = self.size // _POOLED | 1
        fine, self._rounding = _tolerances(like)
        self._margins = fine / self._rounding if self._rounding else 1.0, 1.0, 2.0
        pooled = sort(torch.cat([pilot[:: self._every] for pilot in pilots]))
        pooled = pooled[pooled.isfinite()] if pooled.isfinite().any() else pooled.nan_to_num()
        tails = np.concatenate([[0], _TAILS, _BODY, 1 - _TAILS, [1]])
        self._edges = pooled[(tails * (len(pooled) - 1)).astype(int)].unique()
        # A sum can cancel, so its error is that of its terms: a typical magnitude stands for them.
        floor = float(pooled[:: len(pooled) // 4096 | 1].abs().median()) / 4
        ordered = _sorted_across(pilots)
        self._landmarks = ordered[0], ordered[len(ordered) // 2], ordered[-1]
        self._inverse_units = [self._unit(mark, floor).reciprocal_() for mark in self._landmarks]

    def _unit(self, values: torch.Tensor, floor: float = 0) -> torch.Tensor:
        if not self._rounding:  # whole numbers
            return torch.full_like(values, 0.25)
        tiny = torch.finfo(values.dtype).tiny
        return values.abs().add_(floor).mul_(self._rounding).nan_to_num_(tiny).clamp_(min=tiny)

    @cached_property
    def _lags(self) -> list[int]:
        size = self.size
        powers = [2**power for power in range(size.bit_length())]
        wanted = {*range(1, 9), *powers, self._row, size // 2, size // 3, size // 4}
        return sorted(lag for lag in wanted if 0 < lag <= size - _BLOCK)

    def measure(self, first: torch.Tensor, second: torch.Tensor) -> Features:
        counts = [self._counts(values) for values in (first, second)]
        placed, duplicates = (a + b for a, b in zip(*counts, strict=True))
        sums = [self._spread((first == second)[None])[0].double()]
        for score in ((first - second).sign_(), (first.abs() - second.abs()).sign_()):
            score = score.nan_to_num_()
            lagged = [(score[: self._pairs(lag)], score[lag:][:_LAG_WINDOW]) for lag in self._lags]
            sums += [torch.stack([torch.dot(*pair) for pair in lagged]).double()] if lagged else []
        exact, near, far = placed.cpu().double().numpy()
        return Features(exact, near, far, torch.cat(sums).cpu().numpy(), float(duplicates))

    def _pairs(self, lag: int) -> int:
        return min(self.size - lag, _LAG_WINDOW)

    def _counts(self, values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """A row of counts for each margin, and the number of duplicates."""
        rows = []
        maps = torch.empty(6, self.size, dtype=torch.bool, device=values.device)
        for mark, inverse_unit in zip(self._landmarks, self._inverse_units, strict=True):
            distance = (values - mark).mul_(inverse_unit)
            for index, margin in enumerate(self._margins):
                torch.lt(distance, -margin, out=maps[2 * index])
                torch.gt(distance, margin, out=maps[2 * index + 1])
            rows.append(self._spread(maps).view(3, -1))
        ordered = sort(values[:: self._every].contiguous())
        reach = self._unit(self._edges) * values.new_tensor(self._margins)[:, None]
        rows.append(torch.searchsorted(ordered, self._edges - reach))
        rows.append(len(ordered) - torch.searchsorted(ordered, self._edges + reach, right=True))
        return torch.cat(rows, dim=1), (ordered[1:] == ordered[:-1]).sum()

    def _spread(self, maps: torch.Tensor) -> torch.Tensor:
        """For each row of flags, how many are set in each of the places that `_places` names."""
        padded = torch.nn.functional.pad(maps.view(torch.uint8), (-self.size % _BLOCK, 0))
        words = padded.view(torch.int64).view(len(maps), -1, _BLOCK // 8)
        counts = (words[..., 0] + words[..., 1] + words[..., 2] + words[..., 3]) * _BYTE_SUMS >> 56
        columns = [counts.sum(1), counts[:, 0], counts[:, -1], maps[:, 0], maps[:, -1]]
        if self._row:
            columns += [maps[:, start :: self._row].sum(1) for start in (0, self._row - 1)]
        while counts.shape[1] > 1:
            columns += [counts.amax(1), counts.amin(1)]
            counts = counts[:, counts.shape[1] % _GROWTH :].view(len(maps), -1, _GROWTH).sum(2)
        return torch.stack([column.long() for column in columns], dim=1)

    def _places(self) -> Iterator[Label]:
        size, short = self.size, min(self.size, _BLOCK)
        yield Label("values", size)
        yield Label("of the first values", size % _BLOCK or short)
        yield Label(f"of the last {short} values", short)
        yield from (Label(f"of the calls' {end} values", 1) for end in ("first", "last"))
        for end in ("first", "last") if self._row else ():
            yield Label(f"of the values in the {end} column", size // self._row)
        stretches, length = math.ceil(size / _BLOCK), _BLOCK
        while stretches > 1:
            for end in ("most", "fewest"):
                noun = f"of the values in the stretch of {length:,} with the {end}"
                yield Label(noun, length, noise=math.sqrt(length) / 4 + 1)
            stretches, length = stretches // _GROWTH, length * _GROWTH

    @cached_property
    def labels(self) -> list[Label]:
        """Of `exact`, `near` and `far`."""
        whose = f"that {self._pilots} trusted calls gave at the same element"
        found = [
            Label(f"{place.claim} are {side} the {mark} {whose}", 2 * place.among, 2 * place.noise)
            for mark in LANDMARKS
            for side in ("below", "above")
            for place in self._places()
        ]
        pooled = 2 * math.ceil(self.size / self._every)
        return found + [
            Label(f"values are {side} {number(edge, 4)}", pooled)
            for side in ("below", "above")
            for edge in self._edges.tolist()
        ]

    @cached_property
    def dependence_labels(self) -> list[Label]:
        found = [
            Label(f"{place.claim} are the same as in the call before", place.among, place.noise)
            for place in self._places()
        ]
        return found + [
            Label(f"{score} {lag:,} apart", self._pairs(lag), math.sqrt(2 * self._pairs(lag)))
            for score in ("Values", "Magnitudes")
            for lag in self._lags
        ]

    def overall(self, features: Floats) -> Floats:
        """The shares of all values below and above each landmark."""
        places = len(list(self._places()))
        return features[: 6 * places : places] / (2 * self.size)


def _tolerances(like: torch.Tensor) -> tuple[float, float]:
    """Relative: what arithmetic in the working precision may change, and what rounding may."""
    if not (like.is_floating_point() or like.is_complex()):
        return 0.0, 0.0
    eps = torch.finfo(like.dtype).eps
    return 8 * min(eps, 2.0**-23), max(1.5 * eps, 2.0**-20)


def _sorted_across(rows: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """Each element's values in order. For a few long rows this beats a sort."""
    ordered: list[torch.Tensor] = []
    for row in rows:
        for index, other in enumerate(ordered):
            ordered[index], row = torch.minimum(other, row), torch.maximum(other, row)
        ordered.append(row)
    return ordered
