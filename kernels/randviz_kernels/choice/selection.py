"""The k-th largest logit of a row, found by counting, with no sort."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import reduce

import torch
from torch import float32, int32

from ..language.elementary import log2_rough, reciprocal, step_down
from ..language.lanes import Lanes, where
from .machine import Machine, Scalars, Values, as_long_as
from .row import Row

# A loop over the values to search, a few vectors at a time. Padding is -inf.
Pool = Callable[[], AbstractContextManager[Values]]
# A guess stays this far from either end of the range, so that the range always shrinks.
_MARGIN = 1 / 16


def top_k_floor(row: Row, k: Lanes, largest: Lanes) -> Lanes:
    """The floor under the k largest logits and their ties. It leaves their blocks live.

    If k blocks have tops above some value, so do k logits. Only those blocks are read again.
    """
    machine = row.machine

    @contextmanager
    def tops() -> Iterator[Values]:
        with machine.stretches(row.blocks) as (index, load):
            yield [where(index < row.blocks, load(row.tops), -math.inf)]

    @contextmanager
    def logits() -> Iterator[Values]:
        with row.live_tiles() as tile:
            yield tile.values

    lowest = largest.like(torch.finfo(largest.dtype).min)
    bound, blocks = _search(machine, tops, k, k >> 2, lowest, row.blocks, largest)
    row.list_blocks(just_below(bound))
    return just_below(_search(machine, logits, k, k.like(0), bound, blocks + 1, largest)[0])


def just_below(x: Lanes) -> Lanes:
    """A floor that x is above, but no smaller value. Next to 0, a CPU may flush subnormals."""
    return where(x.equals(0), -torch.finfo(x.dtype).tiny, step_down(x, x.equals(x)))


def _search(
    machine: Machine, pool: Pool, k: Lanes, slack: Lanes, low: Lanes, guess: Lanes, high: Lanes
) -> tuple[Lanes, Lanes]:
    """A value that k to k + slack of the pool reach, or else the k-th largest; and that count.

    The k-th largest lies from `low` to `high`, and about `guess` values reach `low`. Each pass
    counts those that reach a pivot, and moves one end to the nearest value on its own side.
    """
    ends = Scalars(machine, low, guess, high, k.like(1))
    with as_long_as(machine, lambda: ends.read()[0] < ends.read()[2]):
        low, at_low, high, at_high = ends.read()
        pivot = _pivot(k + (slack >> 1), low, at_low, high, at_high)
        seen = Scalars(machine, k.like(0), low.like(math.inf), low.like(-math.inf))
        with pool() as vectors:
            seen.absorb(reduce(_both, (_compared(x, pivot) for x in vectors)), _both)
        count, next_up, next_down = seen.read()
        is_enough = count >= k
        found = where(is_enough, next_up, next_down.at_least(low))
        is_done = (count >= k - 1) & (count <= k + slack)
        ends.write(
            where(is_enough | is_done, found, low),
            where(is_enough | is_done, count.at_least(k), at_low),
            where(~is_enough | is_done, found, high),
            where(is_enough, at_high, count + 1),
        )
    low, at_low, *_ = ends.read()
    return low, at_low


def _pivot(k: Lanes, low: Lanes, at_low: Lanes, high: Lanes, at_high: Lanes) -> Lanes:
    """Above `low` and at most `high`. In a tail, the logarithm of the count is about linear."""
    many, wanted, few = (
        log2_rough(n)
        for n in (at_low.at_least(k).to(float32), k.to(float32) - 0.5, at_high.to(float32))
    )
    share = ((many - wanted) * reciprocal((many - few).at_least(1e-6))).to(low.dtype)
    share = share.at_least(_MARGIN).at_most(1 - _MARGIN)
    pivot = low * (1 - share) + high * share
    return where(pivot > low, pivot.at_most(high), high)


def _compared(x: Lanes, pivot: Lanes) -> Values:
    reaches = x >= pivot
    return reaches.to(int32), where(reaches, x, math.inf), where(reaches, -math.inf, x)


def _both(a: Values, b: Values) -> Values:
    """How many values reach the pivot, the least of those, and the greatest of the others."""
    return a[0] + b[0], a[1].at_most(b[1]), a[2].at_least(b[2])
