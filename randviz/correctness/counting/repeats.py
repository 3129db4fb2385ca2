"""Finds a stretch that occurs twice, at any two offsets, in one call or in two.

Each value becomes a one-byte symbol for its distance from the median, so a negated stretch reads
the same. Stretches are taken where the symbols themselves say so, not at fixed offsets: then both
copies of a repeat are taken, and one sort brings them together.
"""

import math
from bisect import bisect_right

import numpy as np
import torch

from randviz.correctness.counting.batch import Span
from randviz.correctness.counting.counts import Binning, Echo, Floats, Ints, Place, Repeat
from randviz.correctness.counting.scans import indices_up_to, sort

_BITS = 104  # of surprise in a stretch: 64 for the pairs of places, and 40 to spare
_LONGEST = 2048
_MOST_BYTES = 2**26  # of stretches kept
_MIXER = 0x2545F4914F6CDD1D  # any odd number with well-mixed bits


class Repeats:
    def __init__(self, binning: Binning, device: torch.device, searched: int) -> None:
        self._binning = binning
        ranks, mass = binning.ranks, binning.mass
        folded, plain = ((r * 255.9999).astype(int) for r in (np.abs(ranks - 0.5), ranks))
        keep_sign = self._commonest(folded, mass) > self._commonest(plain, mass) ** 0.5
        symbols = plain if keep_sign else folded  # folding would leave a coin with one face

        # Numbered from the rarest, so that those which start a stretch are the ones below a limit.
        shares = np.bincount(symbols, mass, minlength=256) / len(binning.groups)
        self._symbols = np.argsort(np.argsort(shares, kind="stable"))[symbols]
        self._table = torch.as_tensor(self._symbols, dtype=torch.uint8, device=device)
        surprise = -math.log2(min(self._commonest(symbols, mass), 1 - 1e-9))
        self._length = 8 * math.ceil(_BITS / surprise / 8)
        self._rate = min(0.5, _MOST_BYTES / searched) / self._length
        running = np.cumsum(np.sort(shares))
        self._limit = min(int(np.searchsorted(running, self._rate)), 255)
        marked = min(float(running[self._limit]), 0.99)
        # If they are still too common, only those followed by a long enough wait count.
        self._wait = int(math.log(min(1, self._rate / marked)) / math.log1p(-marked))
        self._wait *= marked > 2 * self._rate

        self._stretches: list[torch.Tensor] = []
        self._starts: list[torch.Tensor] = []
        self._first_bins: list[torch.Tensor] = []
        self._spans: list[tuple[int, Span]] = []
        self._searched = 0
        self.echoes: list[Echo] = []

    def _commonest(self, symbols: Ints, weights: Floats | Ints) -> float:
        shares = [np.bincount(symbols[span], weights[span]) for span in self._binning.spans]
        return max(float(share.max() / share.sum()) if share.any() else 1.0 for share in shares)

    def commonest(self, totals: Ints) -> float:
        """The greatest share of a symbol, as seen or as the law has it."""
        return max(
            self._commonest(self._symbols, shares) for shares in (totals, self._binning.mass)
        )

    def add(self, bins: torch.Tensor, span: Span) -> None:
        symbols = self._table.index_select(0, bins)
        if span.calls > 1:
            rows = symbols.view(span.calls, -1)
            matches, index = (rows[:-1] == rows[1:, :1]).sum(0).max(0)
            self.echoes.append(Echo(span.size, int(index), int(matches), span.calls - 1))
        if not self._length <= min(_LONGEST, len(symbols)):
            return
        starts = indices_up_to(symbols[: len(symbols) - self._length + 1], self._limit)
        if self._wait:
            starts = starts[:-1][starts.diff() > self._wait]
        starts = starts[: int(4 * self._rate * len(symbols)) + 64]  # a stuck sampler marks them all
        stretches = symbols.unfold(0, self._length, 1).index_select(0, starts)
        self._stretches.append(stretches.view(-1).view(torch.int64).view(-1, self._length // 8))
        self._starts.append(starts + self._searched)
        self._first_bins.append(bins.index_select(0, starts))
        self._spans.append((self._searched, span))
        self._searched += len(symbols)

    def find(self) -> Repeat | None:
        if sum(map(len, self._starts)) < 2:
            return None
        stretches = torch.cat(self._stretches)
        hashes = torch.zeros_like(stretches[:, 0])
        for word in stretches.unbind(1):
            hashes = (hashes ^ (hashes >> 29)) * _MIXER + word
        if not sort(hashes).diff().eq(0).any():
            return None
        order = hashes.argsort(stable=True)
        same = (stretches[order[1:]] == stretches[order[:-1]]).all(1)
        earlier, later = order[:-1][same], order[1:][same]
        if not len(later):
            return None
        shown = later.argmin()
        first_bins, starts = torch.cat(self._first_bins), torch.cat(self._starts)
        sides = torch.from_numpy(self._binning.ranks > 0.5).to(starts.device)[first_bins]
        return Repeat(
            self._place(int(starts[earlier[shown]])),
            self._place(int(starts[later[shown]])),
            self._length,
            bool(sides[earlier[shown]] != sides[later[shown]]),
            len(later) / len(order),
            self._searched,
        )

    def _place(self, position: int) -> Place:
        start, span = self._spans[bisect_right(self._spans, position, key=lambda s: s[0]) - 1]
        return span.place(position - start)
