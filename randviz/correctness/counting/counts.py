"""What goes to the device and what comes back, as plain data."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]

UNWRITTEN = "were never written"


@dataclass(frozen=True)
class Bins:
    """One law's bins. A key's bin is the number of edges at or below it."""

    edges: Ints
    allowed: NDArray[np.bool]
    mass: Floats


@dataclass(frozen=True)
class Binning:
    """How to count. The groups' bins are numbered one after another."""

    dtype: str  # of a complex number's parts
    groups: tuple[Bins, ...]
    unwritten: int  # the key that fills a tensor before the call
    whole: bool  # values must be integers, and their low bits are the integer's
    low_bits: int  # how many to count; none where the histogram tells all values apart

    @cached_property
    def offsets(self) -> Ints:
        return np.cumsum([0, *(len(bins.mass) for bins in self.groups)])

    @property
    def bins(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """Each group's bins."""
        return tuple(starmap(slice, pairwise(self.offsets.tolist())))

    @cached_property
    def mass(self) -> Floats:
        return np.concatenate([bins.mass for bins in self.groups])

    @cached_property
    def ranks(self) -> Floats:
        """At the middle of each bin, the CDF of its group's law."""
        return np.concatenate([np.cumsum(bins.mass) - bins.mass / 2 for bins in self.groups])

    @property
    def unwritten_is_allowed(self) -> bool:
        return any(
            b.allowed[np.searchsorted(b.edges, self.unwritten, "right")] for b in self.groups
        )


@dataclass(frozen=True)
class Place:
    call: int
    index: int
    size: int


@dataclass(frozen=True)
class Stray:
    """An example of a forbidden value."""

    value: float
    place: Place


@dataclass(frozen=True)
class LowBits:
    """For each bin, of a subsample."""

    seen: Ints
    ones: Ints  # of those seen: bins by bits, lowest first
    compared: Ints
    repeats: Ints  # of those compared: the values equal to an earlier one


@dataclass(frozen=True)
class Correlation:
    """The largest sum of products of centred scores, among `rivals` lags."""

    score: str
    calls_apart: int
    lag: int
    rivals: int
    pairs: int
    total: float
    squares: float  # the sum of the squared scores
    size: int  # of the tensor
    variance: float  # of one score
    largest: float


@dataclass(frozen=True)
class Echo:
    """The index in a small call that the next call's first value matches most often."""

    size: int
    index: int
    matches: int
    trials: int


@dataclass(frozen=True)
class Twins:
    """Pairs of equal values at the one of `rivals` distances where they are commonest."""

    lag: int
    rivals: int
    pairs: int
    equal: int
    by_chance: int  # among as many pairs that lie far apart
    squares: int  # of the difference between those two, index by index


@dataclass(frozen=True)
class Repeat:
    """Two stretches with the same symbols."""

    first: Place
    second: Place
    length: int
    mirrored: bool
    share: float  # of the stretches compared, those that match an earlier one
    searched: int  # values


@dataclass(frozen=True)
class Cluster:
    """Among equal stretches or columns of one batch, the one whose values stray furthest."""

    place: Place  # of its first value
    length: int
    step: int  # 1 for a stretch; the length of a row for a column
    quarter: int  # of the law, from the lowest
    hits: int  # its values in that quarter
    share: float  # of the whole batch in that quarter
    rivals: int


@dataclass(frozen=True)
class Counts:
    totals: Ints
    parts: dict[str, Ints]  # histograms of chosen elements, by a plural noun for them
    unwritten: int | None  # the key that filled each tensor, if one did
    strays: dict[int, Stray]  # by bin
    oddities: dict[str, tuple[int, Stray]]  # forbidden values that bins do not show, by claim
    low_bits: LowBits | None
    correlations: tuple[Correlation, ...]
    echoes: tuple[Echo, ...]
    twins: Twins | None
    repeat: Repeat | None
    commonest_symbol: float  # its share, in the group where that is greatest
    clusters: tuple[Cluster, ...]
    kept: Floats  # an even subsample of the values themselves, in order
    kept_groups: Ints
