"""A row as blocks, each summarised by its largest value (its top) and its mass.

A draw picks a block by its mass, and then an element of it. Each mass is relative to its own
block's top, and both picks add up in float64, so a small weight keeps its share beside a huge one.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import reduce
from operator import add, or_
from typing import NamedTuple

from torch import float64, int32, int64

from ..language.elementary import reciprocal
from ..language.lanes import Lanes, constant, where
from .job import MOST_IN_TURN, PADDING, Variant, Words
from .machine import Machine, Scalars, Tile, Values, added, larger, only_if
from .scores import Logits, Weights

# A loop over vectors of indices, of their float64 weights, and of values to go with them.
Walk = Callable[[], AbstractContextManager[tuple[Lanes, Lanes, Lanes]]]
# The number of live blocks until they are first listed.
_UNLISTED = 2**30
# The total is looked at after each quarter of the live blocks, or after this many if that is more.
_STAGE_BITS, _LEAST_STAGE = 2, 256


class Pick(NamedTuple):
    index_in_row: Lanes
    value: Lanes
    block: Lanes


class Row:
    """Methods that take a `floor` see only the elements above it, or all of them for None."""

    def __init__(
        self,
        machine: Machine,
        variant: Variant,
        words: Words,
        group: Lanes,
        scores: Logits | Weights,
    ) -> None:
        self.machine, self.scores, self.real = machine, scores, variant.real
        self.blocks, self._size = words["blocks"].to(int32), variant.real.itemsize
        padded = (words["blocks"] + (PADDING - 1)) & -PADDING
        self.tops = words["scratch"] + group * padded * variant.bytes_per_block
        self._masses = self.tops + padded * self._size
        self._listed = self._masses + padded * self._size
        self.zero = self.blocks.like(0)
        self._live = Scalars(machine, self.zero + _UNLISTED)
        # They start unequal: Triton drops a loop's variable that its first turn would not change.
        turns = range(MOST_IN_TURN if variant.job == "distinct draws" else 0)
        self._removed = Scalars(machine, *(self.zero.like(-1 - turn) for turn in turns))

    def summarise(self, tile: Tile, values: Values) -> None:
        machine = self.machine
        (top,) = machine.fold([reduce(Lanes.at_least, values)], larger, by_block=True)
        machine.put_by_block(self._at(self.tops, tile.number), top, tile)
        self._store_mass(tile, [self.scores.weight(x, self.scores.anchor(top)) for x in values])

    def largest(self) -> Lanes:
        found = Scalars(self.machine, constant(self.machine, -math.inf, self.real))
        with self.machine.stretches(self.blocks) as (index, load):
            found.absorb([where(index < self.blocks, load(self.tops), -math.inf)], larger)
        return found.read()[0]

    def total(self, anchor: Lanes, floor: Lanes | None) -> Lanes:
        """The weight of the blocks whose tops are above the floor, as they were last weighed."""
        return self._sum(lambda: self._weighed_blocks(anchor, floor))

    def list_blocks(self, floor: Lanes) -> None:
        """Make those whose tops are above the floor the live ones."""
        machine = self.machine
        self._live.write(0)
        machine.publish()  # no lane is still reading the old list
        with machine.stretches(self.blocks) as (index, load):
            is_live = (load(self.tops) > floor) & (index < self.blocks)
            place = self._live.read()[0] + machine.running_sum(is_live.to(int32)) - 1
            machine.put(self._listed + place.to(int64) * 4, index, is_live)
            self._live.absorb([is_live.to(int32)], added)
        machine.publish()

    def live_tiles(self) -> AbstractContextManager[Tile]:
        return self.machine.tiles(self.zero, self._live.read()[0], self._listed)

    def raise_floor(self, anchor: Lanes, floor: Lanes, enough: Lanes | None = None) -> Lanes:
        """Weigh the blocks again, and return their total.

        With `enough`, stop as soon as the total is below that. It is then only an upper bound.
        """
        machine = self.machine
        # A short list from a lower floor will do.
        with only_if(machine, self._live.read()[0] > machine.blocks_at_once):
            self.list_blocks(floor)
        (live,) = self._live.read()
        if enough is None:
            return self._weigh_again(self.zero, live, anchor, floor)
        stage = ((live >> _STAGE_BITS) & -machine.blocks_at_once).at_least(_LEAST_STAGE)
        progress = Scalars(machine, self.zero, enough.like(math.inf))
        machine.begin_loop()
        done, _ = progress.read()
        total = self._weigh_again(done, live.at_most(done + stage), anchor, floor)
        progress.write(done + stage, total)
        machine.repeat_if_any((done + stage < live) & (total >= enough))
        return progress.read()[1]

    def _weigh_again(self, start: Lanes, stop: Lanes, anchor: Lanes, floor: Lanes) -> Lanes:
        machine = self.machine
        machine.publish()  # no lane is still reading the old masses
        with machine.tiles(start, stop, self._listed) as tile:
            (top,) = machine.fold([reduce(Lanes.at_least, tile.values)], larger, by_block=True)
            self._store_mass(tile, [self._weight(x, top, floor) for x in tile.values])
        machine.publish()
        return self.total(anchor, floor)

    def pick(self, u: Lanes, anchor: Lanes, total: Lanes, floor: Lanes | None) -> Pick:
        """The element at which the weights pass a share `u` of the total."""
        block, share, top = self._locate(lambda: self._weighed_blocks(anchor, floor), u * total)

        @contextmanager
        def weighed() -> Iterator[tuple[Lanes, Lanes, Lanes]]:
            with self.machine.elements(block) as (index, x):
                x = self._remaining(x, index)
                yield index, self._weight(x, top, floor).to(float64), x

        index, _, x = self._locate(weighed, share * self._sum(weighed))
        return Pick(index, x, block)

    def remove(self, pick: Pick) -> None:
        """From now on that element has a weight of 0."""
        self._removed.write(pick.index_in_row, *self._removed.read()[:-1])
        self.machine.publish()
        with self.machine.tiles(pick.block, pick.block + 1, None) as tile:
            self.summarise(tile, list(map(self._remaining, tile.values, tile.indices())))
        self.machine.publish()

    def _remaining(self, x: Lanes, index: Lanes) -> Lanes:
        removed = self._removed.read()
        return where(reduce(or_, map(index.equals, removed)), 0, x) if removed else x

    def _weight(self, x: Lanes, top: Lanes, floor: Lanes | None) -> Lanes:
        weight = self.scores.weight(x, self.scores.anchor(top))
        return weight if floor is None else where(x > floor, weight, 0)

    def _store_mass(self, tile: Tile, weights: Values) -> None:
        (mass,) = self.machine.fold([reduce(add, weights)], added, by_block=True)
        self.machine.put_by_block(self._at(self._masses, tile.number), mass, tile)

    @contextmanager
    def _weighed_blocks(
        self, anchor: Lanes, floor: Lanes | None
    ) -> Iterator[tuple[Lanes, Lanes, Lanes]]:
        with self.machine.stretches(self.blocks) as (index, load):
            top, counts = load(self.tops), index < self.blocks
            weight = load(self._masses) * self.scores.weight(self.scores.anchor(top), anchor)
            counts = counts if floor is None else counts & (top > floor)
            yield index, where(counts, weight, 0).to(float64), top

    def _sum(self, walk: Walk) -> Lanes:
        total = Scalars(self.machine, constant(self.machine, 0, float64))
        with walk() as (_, weight, _):
            total.absorb([weight], added)
        return total.read()[0]

    def _locate(self, walk: Walk, target: Lanes) -> Values:
        """The last entry with a weight that starts at or before the target: its index, the share
        of it that lies before the target, and its value."""
        machine, nothing = self.machine, target.like(0)
        found = Scalars(machine, self.zero - 1, nothing, nothing.to(self.real), nothing)
        with walk() as (index, weight, value):
            left = target - found.read()[-1] - (machine.running_sum(weight) - weight)
            started = (weight > 0) & (left >= 0)
            share = (left * reciprocal(weight)).at_least(0)
            found.absorb([where(started, index, -1), share, value, weight], _later)
        return found.read()[:-1]

    def _at(self, array: Lanes, block: Lanes) -> Lanes:
        return array + block.to(int64) * self._size


def _later(a: Values, b: Values) -> Values:
    """The entry with the greater index, and then the sum of both weights."""
    return [*(where(a[0] < b[0], y, x) for x, y in zip(a[:-1], b[:-1], strict=True)), a[-1] + b[-1]]
