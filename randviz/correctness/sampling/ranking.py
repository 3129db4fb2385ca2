"""Takes values through their own laws' CDFs, and refuses those that their laws cannot give."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from randviz.correctness.candidate import FaultError
from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.categories import Categories
from randviz.correctness.distributions.law import density_of
from randviz.correctness.distributions.reading import Distribution
from randviz.correctness.distributions.wording import number
from randviz.correctness.formats import Format
from randviz.correctness.pieces import Index
from randviz.errors import InputError
from randviz.operations.dtypes import find_dtype

_ARITHMETIC = 2.0**-20  # the relative error that float32 arithmetic may leave: 8 to 16 ulp
_FLUSHED = 2.0**-125  # smaller magnitudes may become 0, or be raised to the least normal number
_DOUBTFUL = 1e-14  # a mass or a tail below this is looked at again
_IMPOSSIBLE = 1e-20  # even among 2^40 values, one this unlikely turns up less than once in 10^7
_EXACT_COUNTS = 2**40  # in a wider range of integers, each may be that unlikely
_MOST_DOUBT = 1e-3
_LAST_MASS = 2.0**-40  # a sampler's rarest values lie near the quantile of this tail, at most


@dataclass(frozen=True)
class Ranked:
    ranks: Floats  # flat
    margins: tuple[Floats, ...]  # for rounding to nearest; in a narrow type, for any rounding too


def rank_values(
    distribution: Distribution,
    arguments: dict[str, Any],
    values: torch.Tensor,
    index: Index,
    jitter: np.random.Generator,
) -> Ranked:
    """`arguments` are the law's arrays for just these values, which are the piece at `index`."""
    if distribution.categories:
        return _rank_choices(distribution.categories, arguments["row"], values, jitter)
    format, frozen = Format.of(find_dtype(values.dtype)), distribution.frozen(**arguments)
    x = values.double().numpy()
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        largest = float(format.dtype.largest)
        size = np.minimum(np.abs(x), largest)
        gap = format.ulp(size) if format.floating else np.ones_like(x)
        rounded = gap > 1 if distribution.discrete else np.True_
        shift = rounded * (_ARITHMETIC * size + _FLUSHED)
        # At a power of two, the gap towards 0 is half of the gap away from it.
        inwards = format.ulp(size * (1 - 2.0**-30)) if format.floating and format.bits < 32 else gap
        down, up = (np.where(side, inwards, gap) / 2 + shift for side in (x > 0, x < 0))
        if distribution.discrete:
            down = np.maximum(down, size * 2.0**-51)  # or x - down would round back to x
        below = np.where(x <= -largest, -np.inf, np.minimum(x, largest) - down)
        above = np.where(x >= largest, np.inf, np.maximum(x, -largest) + up)
        low, high = frozen.cdf(below), frozen.cdf(above)
        mass = high - low

        def describe(chosen: Any, claim: str) -> str:
            at = np.unravel_index(np.argmax(chosen), x.shape)
            starts = [part.start for part in index] + [0] * x.ndim
            place = [int(i) + start for i, start in zip(at, starts, strict=False)]
            given = ", ".join(f"{name}={number(a[at].item(), 6)}" for name, a in arguments.items())
            words = f"At index {place}", f"where {given}" * bool(given)
            return ", ".join(filter(None, [*words, claim.replace("{}", number(float(x[at])))]))

        if np.isnan(x).any():
            raise FaultError(describe(np.isnan(x), "the value is NaN."))
        if np.isnan(mass).any():
            raise InputError(describe(np.isnan(mass), f"{distribution.name} is not a valid law"))
        if distribution.discrete and (doubtful := (mass < _DOUBTFUL) & ~rounded).any():
            never = doubtful & (frozen.pmf(x) < _IMPOSSIBLE) & (size < _EXACT_COUNTS)
        else:
            doubtful = (high < _DOUBTFUL) | (low > 1 - _DOUBTFUL)
            never = _outliers(frozen, below - gap, above + gap, doubtful, distribution.discrete)
        if never.any():
            raise FaultError(describe(never, "the value is {}, which its law never gives."))
        # The part of the mass that is the allowance for arithmetic, and not the value's own.
        share = rounded * (1.0 if distribution.discrete else 2 * shift / (down + up))
        margins = [mass * share]
        if format.floating and format.bits <= 16 and np.any(rounded):
            wider = frozen.cdf(above + gap / 2) - frozen.cdf(below - gap / 2)
            margins.append(rounded * wider)
    ranks = low + jitter.random(x.shape) * mass
    return Ranked(ranks.reshape(-1), tuple(margin.reshape(-1) for margin in margins))


def _rank_choices(
    table: Categories, rows: Ints, values: torch.Tensor, jitter: np.random.Generator
) -> Ranked:
    """For a piece of the results, which have a line for each row of the input."""
    drawn = values.long().numpy()
    low, mass, margin = table.shares(rows, drawn)
    # A row with much in doubt gets ranks that say nothing. Its counts are still judged.
    known = margin < _MOST_DOUBT
    ranks = low * known + jitter.random(drawn.shape) * np.where(known, mass, 1)
    return Ranked(ranks.reshape(-1), ((margin * known).reshape(-1),))


def _outliers(frozen: Any, below: Floats, above: Floats, doubtful: Any, discrete: bool) -> Any:
    """Outside the support, or far past the last quantile that a sampler's uniform could reach."""
    if not doubtful.any():
        return doubtful
    first, last = frozen.support()
    outside = (above < first) | (below > last)
    if not hasattr(frozen, "isf"):
        return doubtful & outside

    def only(value: Any) -> Floats:
        return np.where(doubtful, value, np.nan)  # SciPy spends no time on a NaN

    least, median, most = (
        frozen.ppf(only(_LAST_MASS)),
        frozen.ppf(only(0.5)),
        frozen.isf(only(_LAST_MASS)),
    )
    too_low = (frozen.cdf(only(above)) < _IMPOSSIBLE) & (least - above > 0.1 * (median - least))
    too_high = (frozen.sf(only(below)) < _IMPOSSIBLE) & (below - most > 0.1 * (most - median))
    if (remote := too_low | too_high).any():
        # A CDF may lose a tail that the density still has. The ranks' test then decides.
        x = np.where(remote, np.where(too_low, above, below), np.nan)
        remote &= ~(density_of(frozen, x, discrete) * np.abs(x - median) > _DOUBTFUL)
    return doubtful & (outside | remote)
