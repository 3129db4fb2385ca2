"""Correlations at every lag at once, by FFT: within two windows of values, and between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from randviz.correctness.counting.counts import Binning, Correlation, Floats, Ints, Place
from randviz.correctness.counting.histogram import tally
from randviz.correctness.counting.scans import for_many_reads

_LEAST = 64  # values


@dataclass(frozen=True)
class Window:
    values: torch.Tensor
    bins: torch.Tensor
    place: Place


def correlate(binning: Binning, windows: Sequence[Window]) -> Iterator[Correlation]:
    length = min(len(window.bins) for window in windows)
    bins = torch.stack([window.bins[:length] for window in windows])
    seen = np.stack([tally(row, binning.bins).cpu().numpy() for row in bins])
    centred = {
        name: _centred(binning, table, seen.sum(0)) for name, table in _scores(binning).items()
    }
    varying = {name: found for name, found in centred.items() if found[1] > 1e-12}
    if length < _LEAST or not varying:
        return
    sums = _lagged_sums([table for table, _ in varying.values()], bins)
    # From lag 0 upwards, and from lag -1 downwards.
    forwards = for_many_reads(sums[..., :length])
    backwards = for_many_reads(sums[:, 1, 1 - length :].flip(1)) if len(windows) > 1 else ()
    first, last = windows[0].place, windows[-1].place
    for score, (name, (table, variance)) in enumerate(varying.items()):
        squares = seen @ table**2
        largest = float(np.abs(table[seen.any(0)]).max())
        found = partial(Correlation, name, size=first.size, variance=variance, largest=largest)
        for at, rivals, total in _peaks(forwards[score, 0, 1:]):
            pairs = len(windows) * (length - at - 1)
            yield found(0, at + 1, rivals, pairs, total, squares.sum())
        if len(windows) > 1:
            for sign, between in ((1, forwards[score, 1]), (-1, backwards[score])):
                for at, rivals, total in _peaks(between):
                    lag = sign * at - (sign < 0)
                    apart = (last.call - first.call, lag + last.index - first.index)
                    yield found(*apart, rivals, length - abs(lag), total, squares[0])


def _lagged_sums(tables: list[Floats], bins: torch.Tensor) -> torch.Tensor:
    """For each score: a row of sums within the windows, then one between them if there are two.
    All go through one transform, since planning it costs as much as running it."""
    windows, length = bins.shape
    padded = 2 ** (2 * length - 1).bit_length()
    scores = torch.zeros(len(tables), windows, padded, dtype=torch.float32, device=bins.device)
    for rows, table in zip(scores, scores.new_tensor(np.array(tables)), strict=True):
        for row, own in zip(rows, bins, strict=True):
            torch.index_select(table, 0, own, out=row[:length])
    spectra = torch.fft.rfft(scores)
    del scores
    for rows in spectra:
        first = rows[0].conj_physical()
        rows[0] *= first
        if windows > 1:
            rows[0].addcmul_(rows[1], rows[1].conj())
            rows[1] *= first
    return torch.fft.irfft(spectra, padded)  # type: ignore[no-any-return]


def _scores(binning: Binning) -> dict[str, Floats]:
    """Ranks are bounded whatever the law's tails, and alike whatever each element's parameters."""
    ranks = binning.ranks
    if max(int((bins.mass > 0).sum()) for bins in binning.groups) < 3:
        return {"values": ranks}
    scores = {"values": ranks, "magnitudes": np.abs(ranks - 0.5)}
    if binning.whole and not binning.low_bits:
        scores["parities"] = np.arange(binning.bins) % 2.0
    return scores


def _centred(binning: Binning, table: Floats, seen: Ints) -> tuple[Floats, float]:
    """Centred on what was seen, not on the law, so that a wrong shape is not called dependence."""
    table, variance = table.copy(), 0.0
    for span in binning.spans:
        weights = seen[span] / max(int(seen[span].sum()), 1)
        table[span] -= weights @ table[span]
        variance = max(variance, float(weights @ table[span] ** 2))
    return table, variance


def _peaks(sums: Any) -> Iterator[tuple[int, int, float]]:
    """In each of a series of ranges that grow eightfold: the largest sum's index, the range's
    length, and that sum."""
    starts = [0, *(8**k for k in range(12) if 8**k < len(sums))]
    for start, stop in pairwise([*starts, len(sums)]):
        at = start + int(abs(sums[start:stop]).argmax())
        yield at, stop - start, float(sums[at])
