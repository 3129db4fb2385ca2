"""Calls a function on the memory that it was timed on, and watches what else it does there."""

import math
from collections.abc import Callable

import torch

from randviz.correctness.candidate import Candidate, FaultError
from randviz.correctness.counting.batch import bits_of
from randviz.correctness.formats import Format
from randviz.correctness.pieces import piece_length, pieces
from randviz.plan.sizes import Shape
from randviz.timing.buffers import Buffers, Placed
from randviz.timing.operands import INPUT_SEED, Content, copy_into, operands_of
from randviz.timing.returns import is_number, shares_memory

_GUARD = 0xFF  # in every byte: NaN in any float type, so reading it spoils a result too
_CHECKSUM_WORDS = 509  # in a row; odd, so that flipping every sign changes the row's sum
_MARKINGS = 18  # of an integer destination: a written element keeps each with a chance below 1/16
_LITTER_BYTES = 2**28


class Guarded:
    """One set of operands at one shape. Inputs get fresh values from `seed`, none repeated."""

    def __init__(
        self, candidate: Candidate, shape: Shape, buffers: Buffers, seed: int = INPUT_SEED + 1
    ) -> None:
        self.candidate, self.shape = candidate, shape
        self.returned_a_number = False
        case = candidate.case
        operands = operands_of(candidate.operation, case, shape, seed)
        placed = buffers.place(operands, case.device, filled=False)
        self._placed = {key: one for key, one in placed.items() if isinstance(one, Placed)}
        self.operands = placed | {key: one.view() for key, one in self._placed.items()}
        self._inputs = [k for k, one in self._placed.items() if not one.operand.is_destination]
        self._checksums: list[torch.Tensor] | None = None
        self._result_bytes: list[int] = []
        self._generator = torch.Generator(candidate.device).manual_seed(seed)
        for key, one in self._placed.items():
            for guard in self._guards(key).values():
                guard.fill_(_GUARD)
            if isinstance(source := one.operand.source, torch.Tensor):
                copy_into(self.operands[key].detach(), source)
            elif not source.is_destination:
                self.redraw(key)
            one.pool.filled &= one.operand.is_destination

    def elements(self, key: int | str) -> torch.Tensor:
        """An input that randviz made, flat and in memory order, for writing other values into."""
        self._checksums = None
        one = self._placed[key]
        geometry = one.operand.geometry
        return one.pool.flat[geometry.offset : geometry.span : 1 + self._has_gaps(key)]

    def redraw(self, key: int | str) -> None:
        content = self._placed[key].operand.source
        assert isinstance(content, Content)
        for piece in self.elements(key).split(piece_length(self.candidate.case.on_gpu)):
            piece.copy_(content.draw(len(piece), self._generator))

    def call(self, marked: bool = False, by: Candidate | None = None) -> tuple[torch.Tensor, ...]:
        """The results. With `marked`, a destination's elements must all be written."""
        candidate = by or self.candidate
        if self._checksums is None:
            self._checksums = self._checksum()
        if not (marked and candidate.operation.fills):
            return self._call(candidate)
        out = self.operands[0]
        results: list[torch.Tensor] = []

        def draw() -> torch.Tensor:
            results[:] = self._call(candidate)
            return results[0]

        kept = never_written(out, Format.of(candidate.dtype).marker, draw, _MARKINGS)
        if hits := int(kept.count_nonzero()):
            first = int(kept.reshape(-1).view(torch.uint8).argmax()) // (1 + out.is_complex())
            raise FaultError(
                f"{hits:,} of {kept.numel():,} values were never written. The first is at index "
                f"{place_of(first, self.shape)}."
            )
        return tuple(results)

    def inspect(self) -> None:
        """Raises if the calls so far have written anywhere but in their destination."""
        for key in self._placed:
            for where, guard in self._guards(key).items():
                if hits := int((guard != _GUARD).any(1).count_nonzero()):
                    raise FaultError(
                        f"It writes outside {self._name(key)}: {hits:,} "
                        f"element{'s' * (hits != 1)} {where} changed."
                    )
        for key, before, after in zip(
            self._inputs, self._checksums or (), self._checksum(), strict=False
        ):
            if not torch.equal(before, after):
                raise FaultError(
                    f"It changes {self._name(key)}; only a destination may be written."
                )

    def _call(self, candidate: Candidate) -> tuple[torch.Tensor, ...]:
        self._litter()
        returned = candidate.call(self.operands)
        self.returned_a_number = is_number(returned)
        for key, one in self._placed.items():
            if self.operands[key].shape != one.operand.geometry.shape:
                raise FaultError(
                    f"It resizes {self._name(key)}, to {tuple(self.operands[key].shape)}."
                )
        results = candidate.results(self.operands, returned)
        views = [self.operands[key] for key in self._placed]
        own = (r for r in results if not any(shares_memory(r, view) for view in views))
        self._result_bytes = [result.numel() * result.itemsize for result in own]
        return results

    def _litter(self) -> None:
        """Leaves NaNs where the allocator will put the next result.

        Otherwise an unwritten part of a new tensor holds an earlier result, which looks right.
        """
        blocks = [
            torch.full((size,), _GUARD, dtype=torch.uint8, device=self.candidate.device)
            for size in self._result_bytes
            for _ in range(1 + (size <= _LITTER_BYTES))
        ]
        del blocks

    def _has_gaps(self, key: int | str) -> bool:
        return key == 0 and self.candidate.case.layout == "strided"

    def _guards(self, key: int | str) -> dict[str, torch.Tensor]:
        """The memory around an operand, as a row of bytes for each element."""
        pool, geometry = self._placed[key].pool, self._placed[key].operand.geometry
        rows = pool.padded.view(torch.uint8).view(len(pool.padded), -1)
        start, stop = pool.guard + geometry.offset, pool.guard + geometry.span
        guards = {"past its end": rows[stop : stop + pool.guard], "before its start": rows[:start]}
        if self._has_gaps(key):
            guards["in the gaps of its strided view"] = rows[start + 1 : stop : 2]
        return guards

    def _checksum(self) -> list[torch.Tensor]:
        """Sums by row and by column, so that moving values about changes it too."""
        sums = []
        for one in (self._placed[key] for key in self._inputs):
            used = one.operand.geometry.span * one.operand.dtype.itemsize
            rows = math.ceil(used / (8 * _CHECKSUM_WORDS))
            memory = one.pool.padded[one.pool.guard :].view(torch.uint8)
            words = memory[: rows * 8 * _CHECKSUM_WORDS].view(torch.int64).view(-1, _CHECKSUM_WORDS)
            sums.append(torch.cat([words.sum(0), words.sum(1)]))
        return sums

    def _name(self, key: int | str) -> str:
        if isinstance(key, str):
            return f"its parameter {key}"
        if self.candidate.operation.fills:
            return "its destination"
        several = sum(isinstance(other, int) for other in self.operands) > 1
        return f"input {key + 1}" if several else "its input"


def never_written(
    out: torch.Tensor, marker: int, draw: Callable[[], torch.Tensor], markings: int
) -> torch.Tensor:
    """Which values keep what they were filled with. Any integer may be a fair draw, so for those
    it takes several fillings in a row."""

    def bits(tensor: torch.Tensor) -> torch.Tensor:
        real = torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor
        return real.view(torch.uint8) if real.dtype == torch.bool else bits_of(real.resolve_neg())

    kept = None
    for turn in range(1 if out.is_floating_point() or out.is_complex() else markings):
        bits(out).fill_(marker ^ turn)
        same = bits(draw()) == marker ^ turn
        kept = same if kept is None else kept.logical_and_(same)
        if not kept.any():
            break
    assert kept is not None
    return kept


def place_of(index: int, shape: Shape) -> str:
    """A row-major index, as the user would write it."""
    if len(shape) <= 1:
        return f"{index:,}"
    place = [index // math.prod(shape[dim + 1 :]) % shape[dim] for dim in range(len(shape))]
    return str(place)


def first_nan(values: torch.Tensor) -> int | None:
    """The row-major index of the first NaN, or None."""
    offset = 0
    for index in pieces(tuple(values.shape), piece_length(values.is_cuda)):
        piece = values[index]
        if (values.is_floating_point() or values.is_complex()) and (found := piece.isnan()).any():
            return offset + int(found.reshape(-1).view(torch.uint8).argmax())
        offset += piece.numel()
    return None
