"""Correlations at every lag at once, by FFT: within two windows of values, and between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from randviz.measure.counting.counts import Correlation, Floats, Ints, Layout, Place
from randviz.measure.counting.histogram import tally

_LEAST = 64  # values


@dataclass(frozen=True)
class Window:
    values: torch.Tensor
    bins: torch.Tensor
    place: Place


def correlate(layout: Layout, windows: Sequence[Window]) -> Iterator[Correlation]:
    length = min(len(window.bins) for window in windows)
    if length < _LEAST:
        return
    bins = torch.stack([window.bins[:length] for window in windows])
    seen = np.stack([tally(row, layout.bins).cpu().numpy() for row in bins])
    padded = 2 ** (2 * length - 1).bit_length()
    first = windows[0].place
    for name, table in _scores(layout).items():
        table, variance = _centred(layout, table, seen.sum(0))
        if variance < 1e-12:
            continue
        scores = torch.as_tensor(table, dtype=torch.float32, device=bins.device)
        spectra = torch.fft.rfft(scores.index_select(0, bins.view(-1)).view_as(bins), padded)
        squares = seen @ table**2
        moments = (variance, float(np.abs(table[seen.any(0)]).max()))
        within = torch.fft.irfft((spectra * spectra.conj()).sum(0), padded)
        for lag, rivals, total in _peaks(within[1:length]):
            pairs = len(windows) * (length - lag - 1)
            yield Correlation(
                name, 0, lag + 1, rivals, first.size, pairs, total, squares.sum(), *moments
            )
        if len(windows) < 2:
            continue
        second = windows[1].place
        between = torch.fft.irfft(spectra[1] * spectra[0].conj(), padded)
        for sign, sums in ((1, between[:length]), (-1, between[padded - length + 1 :].flip(0))):
            for at, rivals, total in _peaks(sums):
                lag = sign * at - (sign < 0)
                yield Correlation(
                    name,
                    second.call - first.call,
                    lag + second.index - first.index,
                    rivals,
                    first.size,
                    length - abs(lag),
                    total,
                    squares[0],
                    *moments,
                )


def _scores(layout: Layout) -> dict[str, Floats]:
    """Ranks are bounded whatever the law's tails, and alike whatever each element's parameters."""
    ranks = np.concatenate([bins.ranks for bins in layout.groups])
    if max(int((bins.mass > 0).sum()) for bins in layout.groups) < 3:
        return {"values": ranks}
    scores = {"values": ranks, "magnitudes": np.abs(ranks - 0.5)}
    if layout.whole and not layout.low_bits:
        scores["parities"] = np.arange(layout.bins) % 2.0
    return scores


def _centred(layout: Layout, table: Floats, seen: Ints) -> tuple[Floats, float]:
    """Centred on what was seen, not on the law, so that a wrong shape is not called dependence."""
    table, variance = table.copy(), 0.0
    for span in map(layout.span, range(len(layout.groups))):
        weights = seen[span] / max(seen[span].sum(), 1)
        table[span] -= weights @ table[span]
        variance = max(variance, float(weights @ table[span] ** 2))
    return table, variance


def _peaks(sums: torch.Tensor) -> Iterator[tuple[int, int, float]]:
    """In each of a series of ranges that grow eightfold: the largest sum's index, the range's
    length, and that sum."""
    starts = [0, *(8**k for k in range(12) if 8**k < len(sums))]
    pieces = sums.abs().tensor_split(starts[1:])
    best = torch.stack(
        [start + piece.argmax() for start, piece in zip(starts, pieces, strict=True)]
    )
    yield from zip(best.tolist(), map(len, pieces), sums[best].tolist(), strict=True)
