"""Finds local faults: a stretch or a column whose values are unlike the rest of the tensor's.

A hundred wrong values are lost in the histogram of a billion, and obvious among their neighbours.
"""

import torch

from randviz.correctness.counting.batch import Span
from randviz.correctness.counting.counts import Binning, Cluster
from randviz.correctness.counting.scans import for_many_reads

_BLOCK = 32  # values. All of them in one quarter of the law has a chance of 2^-64
_GROWTH = 16  # from one length of stretch to the next
_LEVELS = 4
_MOST_ROWS = 127  # summed at once, so that each quarter's count fits in its byte


class Clusters:
    def __init__(self, binning: Binning, device: torch.device, row: int) -> None:
        quarters = (binning.ranks * 4).astype(int).clip(0, 3)
        # One byte of a word for each quarter: a single sum of words then counts all four.
        self._words = torch.as_tensor(1 << 8 * quarters, dtype=torch.int32, device=device)
        self._row = row
        self.found: list[Cluster] = []

    def add(self, bins: torch.Tensor, span: Span, by_column: bool) -> None:
        if len(bins) < 2 * _BLOCK:
            return
        words = self._words.index_select(0, bins)
        counts = _unpacked(_from_the_end(words, _BLOCK).sum(-1, dtype=torch.int32))
        shares = (counts.sum(1).double() / (counts.shape[1] * _BLOCK)).tolist()
        for length in (_BLOCK * _GROWTH**level for level in range(_LEVELS)):
            first = len(bins) - length * counts.shape[1]
            self._note(counts, shares, span, first, length, step=1)
            if counts.shape[1] < 2 * _GROWTH:
                break
            counts = _from_the_end(counts, _GROWTH).sum(-1, dtype=torch.int32)
        if by_column and (rows := len(bins) // self._row) >= _BLOCK:
            table = words[: rows * self._row].view(rows, self._row).T
            stacks = _from_the_end(table, min(rows, _MOST_ROWS)).permute(1, 2, 0)
            counts = _unpacked(stacks.sum(1, dtype=torch.int32)).sum(1)
            self._note(counts, shares, span, 0, len(stacks) * stacks.shape[1], step=self._row)

    def _note(
        self,
        counts: torch.Tensor,
        shares: list[float],
        span: Span,
        first: int,
        length: int,
        step: int,
    ) -> None:
        """Keeps each quarter's fullest and emptiest stretch or column."""
        table = for_many_reads(counts)
        for indices in table.argmax(1), table.argmin(1):
            hits = table[[0, 1, 2, 3], indices].tolist()
            for quarter, index in enumerate(indices.tolist()):
                place = span.place(first + index * (length if step == 1 else 1))
                found = place, length, step, quarter, hits[quarter], shares[quarter]
                self.found.append(Cluster(*found, rivals=counts.shape[1]))


def _from_the_end(values: torch.Tensor, length: int) -> torch.Tensor:
    """The last dimension cut into stretches. What is left over is at the start: ends go wrong."""
    return torch.unflatten(values[..., values.shape[-1] % length :], -1, (-1, length))


def _unpacked(words: torch.Tensor) -> torch.Tensor:
    """Each word's four bytes, along a new first dimension."""
    quarters = words.unsqueeze(-1).view(torch.uint8).movedim(-1, 0)
    return quarters.to(torch.int32, memory_format=torch.contiguous_format)
