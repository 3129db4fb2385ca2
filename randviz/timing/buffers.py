"""The memory that calls run on, and how the cache is kept cold.

Successive calls take successive slots of a pool that is larger than the last-level cache, so each
call finds its memory evicted, and no flush has to be kept out of the timing.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

from randviz.errors import InputError
from randviz.timing.host import cache_instances
from randviz.timing.layouts import Geometry
from randviz.timing.operands import INPUT_SEED, Operand, copy_into

ALIGNMENT_BYTES = 512  # what torch's CUDA allocator gives
GUARD_BYTES = 2**16  # at each end of a pool, where a stray write does no harm and can be seen
MOST_COLD_BYTES = 2**29
TILE = 2**20 + 7  # timed inputs repeat this many random values: drawing them all would take longer


@cache
def cold_bytes(device: str) -> int:
    """How much other memory must be touched before a buffer has left the cache."""
    if device != "cpu":
        return 4 * int(torch.cuda.get_device_properties(device).L2_cache_size)
    largest = max(map(sum, cache_instances().values()), default=2**26)
    return min(2 * largest, MOST_COLD_BYTES)


class Pool:
    def __init__(self, length: int, dtype: torch.dtype, device: torch.device | str) -> None:
        self.guard = GUARD_BYTES // dtype.itemsize
        self.padded = torch.empty(length + 2 * self.guard, dtype=dtype, device=device)
        self.flat = self.padded[self.guard : self.guard + length]
        self.filled = False  # cleared when a check has written values of its own
        self._next = self._version = 0

    def advance(self, slot: int) -> int:
        start = self._next if self._next + slot <= len(self.flat) else 0
        self._next = start + slot
        return start

    def fill(self, operand: Operand, slot: int, seed: int) -> None:
        flat, source, geometry = self.flat, operand.source, operand.geometry
        if isinstance(source, torch.Tensor):
            every = (len(flat) // slot, *geometry.shape), (slot, *geometry.strides)
            copy_into(Geometry(*every, geometry.offset).over(flat), source)
        elif source.is_destination:
            flat.fill_(1)  # a page is mapped only when it is first written
        else:
            tile = source.draw(min(len(flat), TILE), torch.Generator().manual_seed(seed))
            whole = len(flat) - len(flat) % len(tile)
            tile = tile.to(flat.device)
            flat[:whole].view(-1, len(tile)).copy_(tile)
            flat[whole:] = tile[: len(flat) - whole]
        if not operand.is_destination:
            # Pushes the dirty lines out now, or the first timed reads would pay for it.
            flat.view(torch.uint8).view(torch.float32).sum()
        self.filled, self._version = True, flat._version

    @property
    def was_written(self) -> bool:
        return self.filled and self.flat._version != self._version


@dataclass(frozen=True)
class Placed:
    operand: Operand
    pool: Pool
    slot: int  # elements from one call's tensor to the next

    def view(self, start: int = 0) -> torch.Tensor:
        view = self.operand.geometry.over(self.pool.flat, start)
        wants_grad = getattr(self.operand.source, "requires_grad", False)
        return view.detach().requires_grad_() if wants_grad else view


Operands = Mapping[Any, Any]  # by position or by keyword


def arguments(values: Operands) -> tuple[list[Any], dict[str, Any]]:
    """The positional arguments, and the keywords."""
    named = {key: value for key, value in values.items() if isinstance(key, str)}
    return [value for key, value in values.items() if key not in named], named


class Buffers:
    def __init__(self, cold: bool, seed: int = INPUT_SEED) -> None:
        self._cold, self._seed = cold, seed
        self._pools: dict[object, Pool] = {}

    def place(self, operands: Operands, device: str, filled: bool = True) -> dict[int | str, Any]:
        """Gives each Operand a pool, and drops the pools that these do not need."""
        needs = self._needs(operands, device)
        lengths = {identity: length for identity, _, length in needs.values()}
        self._pools = {k: p for k, p in self._pools.items() if 0 < lengths.get(k, 0) <= len(p.flat)}
        placed = dict(operands)
        for key, (identity, slot, length) in needs.items():
            operand = operands[key]
            if identity not in self._pools:
                self._pools[identity] = Pool(length, operand.dtype, device)
            pool = self._pools[identity]
            if isinstance(operand.source, torch.Tensor):  # its slots are this case's alone
                pool.flat, pool.filled, pool._next = pool.flat[:length], False, 0
            if filled and not pool.filled:
                pool.fill(operand, slot, self._seed)
            placed[key] = Placed(operand, pool, slot)
        return placed

    def next_slot(self, placed: Operands) -> dict[int | str, Any]:
        return {
            key: one.view(one.pool.advance(one.slot) if self._cold else 0)
            if isinstance(one, Placed)
            else one
            for key, one in placed.items()
        }

    def release(self, keep_small: bool = False) -> None:
        self._pools = {
            identity: pool
            for identity, pool in self._pools.items()
            if keep_small and pool.flat.nbytes <= 2 * cold_bytes(str(pool.flat.device))
        }

    def refuse_if_overwritten(self, placed: Operands) -> None:
        """Implementations share their inputs: one that writes to them would spoil the others'."""
        pooled = (one for one in placed.values() if isinstance(one, Placed))
        if any(one.pool.was_written for one in pooled if not one.operand.is_destination):
            self.release()
            raise InputError("it writes to its input; only a sampler's destination may be written")

    def held_bytes(self) -> int:
        return sum(pool.flat.nbytes for pool in self._pools.values())

    def needed_bytes(self, operands: Operands, device: str) -> int:
        needs = self._needs(operands, device).items()
        return sum(length * operands[key].dtype.itemsize for key, (_, _, length) in needs)

    def _needs(self, operands: Operands, device: str) -> dict[int | str, tuple[object, int, int]]:
        """For each Operand: what identifies its pool, its slot's length, and the pool's."""
        pooled = {key: one for key, one in operands.items() if isinstance(one, Operand)}
        slots = {
            key: _round_up(max(one.geometry.span, 1), ALIGNMENT_BYTES // one.dtype.itemsize)
            for key, one in pooled.items()
        }
        cold = cold_bytes(device) if self._cold else 1
        call_bytes = sum(slot * pooled[key].dtype.itemsize for key, slot in slots.items())
        needs: dict[int | str, tuple[object, int, int]] = {}
        for key, one in pooled.items():
            slot, elements = slots[key], max(cold // one.dtype.itemsize, 1)
            if isinstance(one.source, torch.Tensor):
                needs[key] = (key, one.dtype, device), slot, slot * math.ceil(cold / call_bytes)
            elif 8 * slot <= elements:  # small slots share a length, so sizes can share the pool
                needs[key] = one.source, slot, elements
            else:
                needs[key] = one.source, slot, _round_up(elements, slot)
        return needs


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
