"""A call's tensors, and how the cache is kept cold.

Successive calls take successive slots of a pool that is larger than the last-level cache, so each
call finds its memory evicted, and no flush has to be kept out of the timing.
"""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeAlias

import torch

from randviz.errors import InputError
from randviz.operations.dtypes import DTYPES
from randviz.operations.operation import parameter_dtype
from randviz.plan.case import Case
from randviz.sources.loading import Function
from randviz.timing.host import cache_instances
from randviz.timing.layouts import lay_out, span

ALIGNMENT_BYTES = 512  # what torch's CUDA allocator gives
MOST_COLD_BYTES = 2**29
TILE = 2**20 + 7  # inputs repeat this many random values: drawing them all would take longer

Call: TypeAlias = "partial[Any]"


@cache
def cold_bytes(device: str) -> int:
    """How much other memory must be touched before a buffer has left the cache."""
    if device != "cpu":
        return 4 * int(torch.cuda.get_device_properties(device).L2_cache_size)
    largest = max(map(sum, cache_instances().values()), default=2**26)
    return min(2 * largest, MOST_COLD_BYTES)


@dataclass(frozen=True)
class Content:
    """What a pool holds: "scratch" for a destination, "normal" inputs, or a parameter's range."""

    values: str | tuple[float, float]
    dtype: str
    device: str

    def make(self, length: int) -> torch.Tensor:
        dtype = getattr(torch, self.dtype)
        flat = torch.empty(length, dtype=dtype, device=self.device)
        if self.values == "scratch":
            return flat.fill_(1)  # a page is mapped only when it is first written
        generator = torch.Generator().manual_seed(0)
        tile = torch.empty(min(length, TILE), dtype=dtype)
        if isinstance(self.values, tuple):
            tile.uniform_(*self.values, generator=generator)
        else:
            tile.normal_(generator=generator)
        whole = length - length % len(tile)
        tile = tile.to(self.device)
        flat[:whole].view(-1, len(tile)).copy_(tile)
        flat[whole:] = tile[: length - whole]
        flat.sum()  # pushes the dirty lines out now, or the first timed reads would pay for it
        return flat


class Pool:
    def __init__(self, flat: torch.Tensor) -> None:
        self.flat, self._next, self.version = flat, 0, flat._version

    def advance(self, length: int) -> int:
        start = self._next if self._next + length <= len(self.flat) else 0
        self._next = start + length
        return start


class Operands:
    def __init__(self, cold: bool) -> None:
        self._cold = cold
        self._pools: dict[Content, Pool] = {}

    def reserve(self, case: Case) -> None:
        """Keeps just the pools that this case needs, each long enough."""
        wanted = {content: length for content, _, length in self._needs(case).values()}
        self._pools = {c: p for c, p in self._pools.items() if 0 < wanted.get(c, 0) <= len(p.flat)}
        for content, length in wanted.items():
            if content not in self._pools:
                self._pools[content] = Pool(content.make(length))

    def release(self, keep_small: bool = False) -> None:
        self._pools = {
            content: pool
            for content, pool in self._pools.items()
            if keep_small and pool.flat.nbytes <= 2 * cold_bytes(content.device)
        }

    def refuse_if_overwritten(self) -> None:
        """Implementations share their inputs: one that writes to them would spoil the others'."""
        inputs = (pool for content, pool in self._pools.items() if content.values != "scratch")
        if any(pool.flat._version != pool.version for pool in inputs):
            self.release()
            raise InputError("it writes to its input; only a sampler's destination may be written")

    def held_bytes(self) -> int:
        return sum(pool.flat.nbytes for pool in self._pools.values())

    def needed_bytes(self, case: Case) -> int:
        needs = self._needs(case).values()
        return sum(length * DTYPES[content.dtype].itemsize for content, _, length in needs)

    def calls(
        self, case: Case, function: Function, params: dict[str, Any], count: int
    ) -> list[Call]:
        """`count` calls, each bound to its own tensors."""
        needs = self._needs(case)
        fixed = {
            name: expanded(case, name) if value == "expanded" else value
            for name, value in params.items()
        }
        calls = []
        for _ in range(count):
            tensors = {}
            for name, (content, slot, _) in needs.items():
                pool = self._pools[content]
                start = pool.advance(slot) if self._cold else 0
                layout = "contiguous" if name else case.layout
                tensors[name] = lay_out(pool.flat, start, case.shape, layout)
            calls.append(partial(function, tensors.pop(""), **fixed | tensors))
        return calls

    def _needs(self, case: Case) -> dict[str, tuple[Content, int, int]]:
        """The content, slot length and pool length of each argument; "" is the first."""
        operation = case.operation
        values = "scratch" if operation.kind == "sampler" else "normal"
        spans = {"": (Content(values, case.dtype, case.device), span(case.shape, case.layout))}
        for name in (name for name, value in case.params.items() if value == "tensor"):
            spans[name] = _parameter_content(case, name), case.size
        needs = {}
        for name, (content, elements) in spans.items():
            itemsize = DTYPES[content.dtype].itemsize
            slot = _round_up(elements, ALIGNMENT_BYTES // itemsize)
            cold = cold_bytes(case.device) // itemsize if self._cold else 1
            # Small slots share one length, so that the pool is not made again for every size.
            needs[name] = content, slot, cold if 8 * slot <= cold else _round_up(cold, slot)
        return needs


def expanded(case: Case, name: str) -> torch.Tensor:
    content = _parameter_content(case, name)
    assert isinstance(content.values, tuple)
    dtype = getattr(torch, content.dtype)
    return torch.full((), sum(content.values) / 2, dtype=dtype, device=case.device).expand(
        case.shape
    )


def _parameter_content(case: Case, name: str) -> Content:
    values = case.operation.parameter(name).tensor_range
    assert values is not None
    return Content(values, parameter_dtype(DTYPES[case.dtype]).name, case.device)


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
