"""Finds each value's bin and counts the bins."""

import numpy as np
import torch

from randviz.correctness.counting.batch import keys_of
from randviz.correctness.counting.counts import Binning

# CUDA's bincount counts in shared memory up to about 6,000 bins. With few bins its threads queue
# on the same counters, so each bin is spread over this many in all.
_COUNTERS = 4096
_LANES = 32


class Histogram:
    def __init__(self, binning: Binning, device: torch.device) -> None:
        self._bins = binning.bins
        # One search among every group's edges, then a table from (group, place) to bin.
        edges = np.unique(np.concatenate([bins.edges for bins in binning.groups]))
        self._edges = torch.as_tensor(edges, device=device)
        self._places = len(edges) + 1
        self._table = torch.as_tensor(
            np.concatenate(
                [
                    offset + np.append(0, np.searchsorted(bins.edges, edges, "right"))
                    for offset, bins in zip(binning.offsets, binning.groups, strict=False)
                ]
            ),
            dtype=torch.int32,
            device=device,
        )
        self._guide = None
        if device.type == "cpu":
            from randviz.correctness.counting.cpu_search import Guide  # Numba is slow to import

            self._guide = Guide(binning, edges)

    def count(self, values: torch.Tensor, groups: torch.Tensor | None) -> torch.Tensor:
        if self._guide and groups is None:
            return self._guide.count(values)
        return self.locate(values, groups)[1]

    def locate(
        self, values: torch.Tensor, groups: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each value's bin, and the count of each bin."""
        counts = None
        if self._guide:
            bins = torch.empty(len(values), dtype=torch.int32, device="cpu")
            counts = self._guide.count(values, bins)
        else:
            keys = keys_of(values)
            bins = torch.bucketize(keys, self._edges.to(keys.dtype), out_int32=True, right=True)
        if groups is not None:
            bins, counts = self._table.index_select(0, bins.add_(groups, alpha=self._places)), None
        return bins, tally(bins, self._bins) if counts is None else counts


def tally(bins: torch.Tensor, size: int) -> torch.Tensor:
    lanes = min(_LANES, _COUNTERS // size)
    if not bins.is_cuda or lanes < 2 or len(bins) < 2**16:
        return torch.bincount(bins, minlength=size)
    even = len(bins) - len(bins) % lanes
    spread = bins[:even].view(-1, lanes) + size * torch.arange(
        lanes, dtype=bins.dtype, device=bins.device
    )
    counts = torch.bincount(spread.view(-1), minlength=size * lanes).view(lanes, size).sum(0)
    return counts + torch.bincount(bins[even:], minlength=size)
