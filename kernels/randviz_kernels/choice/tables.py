"""Many draws with replacement, by searching each row's running sum.

The sums are of whole numbers, so they are exact in any order and a weight of 0 adds nothing. A
guide table says where in a row each range of random numbers leads (Chen and Asau, "On generating
random variates from an empirical distribution", 1974).
"""

from typing import Any

import torch
from torch import Tensor, float64, int32, int64, uint64

from ..language.elementary import multiply_high
from ..language.lanes import Lanes, lookup, where
from ..language.rng import Rng
from ..runtime.filling import fill
from ..runtime.keys import Key
from ..runtime.recipes import Typed
from ..runtime.sampler import sampler
from . import drawing

# What a row's shares add up to, give or take rounding.
_WHOLE = 2.0**62
# The guide has an entry for about this many weights, or for this many draws if those are fewer.
_GUIDE_GAP = 8


def draw(rows: Tensor, draws: int, key: Key) -> Tensor:
    """A row that cannot be drawn from gives its length."""
    height, count = rows.shape
    totals, _ = drawing.plan_for("totals", rows, (height, 2), {}).run(rows, (0, 0), False)
    sums = rows.new_empty(rows.shape, dtype=int64)
    fill(_shares, sums, (rows, *totals.reciprocal_().split(1, 1)), None, seed=0).cumsum_(1)
    guide_bits = (min(count, draws) // _GUIDE_GAP | 2).bit_length() - 1
    guide = rows.new_empty((height, 2**guide_bits), dtype=int32)
    table = sums.data_ptr(), count, height, guide_bits
    fill(_guide, guide, table, None, seed=0)
    result = rows.new_empty((height, draws), dtype=int64)
    return fill(_draws, result, (*table, guide.data_ptr(), draws), None, 0, key=key)


def _words(dtype: torch.dtype, sums: int, count: int, height: int, bits: int) -> list[Typed]:
    return [Typed(n, uint64) for n in (sums, count, height, bits)]


def _row_of(rng: Rng, length: Lanes, height: Lanes) -> Lanes:
    """That of each element, in rows of this length. Lanes past the end take the last."""
    place = rng.index().signed().to(float64) + 0.5
    return (place * (1 / length.to(float64))).to(int64).view(uint64).at_most(height - 1)


@sampler(name="multinomial_shares", dtypes=[int64])
def _shares(rng: Rng, weight: Lanes, per_anchor: Lanes, per_total: Lanes) -> Lanes:
    """It draws nothing. A bad row's total is NaN, and all its shares are 0."""
    share = weight * per_anchor * (per_total * _WHOLE)
    return where(per_total > 0, share, 0).to(int64)


@sampler(name="multinomial_guide", dtypes=[int32], tensors={}, prepare=_words)
def _guide(rng: Rng, sums: Lanes, count: Lanes, height: Lanes, bits: Lanes) -> Lanes:
    own = sums + (rng.index() >> bits).at_most(height - 1) * count * 8
    least = multiply_high(rng.index() << 64 - bits, _total(own, count))
    return _search(rng, own, least, rng.constant(0, int32), count.to(int32) - 1)


def _prepare_draws(
    dtype: torch.dtype, sums: int, count: int, height: int, bits: int, guide: int, draws: int
) -> list[Any]:
    more = Typed(guide, uint64), Typed(draws, uint64), height == 1
    return [*_words(dtype, sums, count, height, bits), *more]


@sampler(name="multinomial_draws", dtypes=[int64], tensors={}, prepare=_prepare_draws)
def _draws(
    rng: Rng,
    sums: Lanes,
    count: Lanes,
    height: Lanes,
    bits: Lanes,
    guide: Lanes,
    draws: Lanes,
    is_one_row: bool,
) -> Lanes:
    row = height.like(0) if is_one_row else _row_of(rng, draws, height)
    own, u = sums + row * count * 8, rng.bits(64)
    entry, last_entry = u >> 64 - bits, (bits.like(1) << bits) - 1
    entries = guide + (row << bits) * 4
    low = lookup(entries + entry * 4, int32)
    high = lookup(entries + (entry + 1).at_most(last_entry) * 4, int32)
    high = where(entry < last_entry, high, count.to(int32) - 1)
    total = _total(own, count)
    found = _search(rng, own, multiply_high(u, total), low, high)
    return where(total > 0, found, count.to(int32))


def _total(sums: Lanes, count: Lanes) -> Lanes:
    return lookup(sums + (count - 1) * 8, uint64)


def _search(rng: Rng, sums: Lanes, target: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """The first index whose running sum is above the target, which is from low to high."""

    def halve(low: Lanes, high: Lanes) -> tuple[Lanes, Lanes]:
        middle = low + ((high - low) >> 1)
        is_above = lookup(sums + middle.to(uint64) * 8, int64) > target.signed()
        return where(is_above, low, middle + 1), where(is_above, middle, high)

    found: Lanes = rng.loop(lambda low, high: low < high, halve, low, high)[0]
    return found
