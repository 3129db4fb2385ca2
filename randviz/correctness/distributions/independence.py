"""Dependence between values, within a call and from one call to the next."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from randviz.correctness.counting.counts import Correlation, Counts, Place
from randviz.correctness.distributions.bounds import Evidence, bernstein, divergence, worst_binomial

# Centring on the sample's own mean shifts a sum of products by less than this many variances.
_CENTRING = 128
_QUARTERS = ("lowest quarter", "second quarter", "third quarter", "highest quarter")


def correlations(counts: Counts) -> Iterator[Evidence]:
    """Each range of lags has the same share of the error rate, so near ones are tested hardest."""
    if counts.correlations:
        yield _correlation(min(counts.correlations, key=_log_p)).among(len(counts.correlations))


def _log_p(found: Correlation) -> float:
    excess = abs(found.total) - _CENTRING * found.variance
    bound = bernstein(excess, found.squares * found.variance, found.largest**2)
    return bound + math.log(found.rivals)


def _correlation(found: Correlation) -> Evidence:
    if found.calls_apart:
        shift = f" shifted by {found.lag:,}" if found.lag else ""
        subject = f"{found.score} of one call and those of the next{shift}"
    elif 2 * found.lag > found.size and found.size < found.pairs:
        subject = f"{found.score} {found.lag:,} apart, over successive calls of {found.size:,},"
    else:
        subject = f"{found.score} {abs(found.lag):,} apart in a tensor of {found.size:,}"
    size = max(-1.0, min(1.0, found.total / found.pairs / found.variance))
    noise = 1 / math.sqrt(found.pairs)
    sentence = f"{subject} are dependent: rank correlation {size:+.3g}; expected 0 ± {noise:.1g}."
    return Evidence(_log_p(found), sentence[0].upper() + sentence[1:])


def echoes(counts: Counts) -> Iterator[Evidence]:
    """Small calls that begin with one of the previous call's values."""
    for echo in counts.echoes:
        chance = np.array([counts.commonest_symbol])
        _, log_p = worst_binomial(np.array([echo.matches]), echo.trials, 0 * chance, chance)
        sentence = (
            f"In {echo.matches} of {echo.trials} calls of size {echo.size:,}, the first value "
            f"matches value {echo.index} of the call before; expected at most "
            f"{echo.trials * chance[0]:.2g}: the calls share random numbers."
        )
        yield Evidence(log_p, sentence).among(echo.size * len(counts.echoes))


def twins(counts: Counts) -> Iterator[Evidence]:
    """Swapping the halves at one index flips the sign of its difference, so Hoeffding's bound
    holds whatever the law."""
    if (found := counts.twins) and found.equal > found.by_chance:
        log_p = -((found.equal - found.by_chance) ** 2) / (2 * found.squares)
        sentence = (
            f"{found.equal:,} of {found.pairs:,} values are equal to the one {found.lag:,} before, "
            f"and {found.by_chance:,} to a distant one: some elements share a random number."
        )
        yield Evidence(log_p, sentence).among(found.rivals)


def repeated_stretches(counts: Counts) -> Iterator[Evidence]:
    """Any two stretches, overlapping or not, match with at most the commonest symbol's chance at
    each position."""
    if found := counts.repeat:
        log_p = found.length * math.log(counts.commonest_symbol)
        verb = "mirror, about the median," if found.mirrored else "repeat"
        sentence = (
            f"At least {found.length} values from {_place(found.second)} {verb} those from "
            f"{_place(found.first)}, as do {found.share:.2%} of the stretches sampled; "
            "expected none."
        )
        yield Evidence(log_p, sentence).among(found.searched**2 / 2)


def clusters(counts: Counts) -> Iterator[Evidence]:
    """A stretch or a column that is unlike the rest of its batch. Given the batch's own shares,
    its count is hypergeometric, for which the binomial's Chernoff bound holds (Hoeffding 1963)."""
    if not counts.clusters:
        return
    rows = [(found.hits, found.length, found.share, found.rivals) for found in counts.clusters]
    hits, lengths, shares, rivals = map(np.array, zip(*rows, strict=True))
    log_p = np.log(rivals) - divergence(hits, lengths, shares)
    found = counts.clusters[log_p.argmin()]
    where = f"from {_place(found.place)}"
    if found.step > 1:
        where = f"in column {found.place.index % found.step:,} of rows of {found.step:,}"
    sentence = (
        f"Of the {found.length:,} values {where}, {found.hits:,} lie in the "
        f"{_QUARTERS[found.quarter]} of the law; expected about "
        f"{found.length * found.share:,.0f}, as elsewhere in the tensor."
    )
    yield Evidence(float(log_p.min()), sentence).among(len(counts.clusters))


def _place(place: Place) -> str:
    return f"index {place.index:,} of call {place.call + 1:,} (size {place.size:,})"


TESTS = (repeated_stretches, clusters, echoes, correlations, twins)


def dependences(
    counts: Counts,
    threshold: float,
    tests: Iterable[Callable[[Counts], Iterator[Evidence]]] = TESTS,
) -> list[str]:
    strongest = (min(test(counts), default=Evidence(0, "")) for test in tests)
    return [evidence.sentence for evidence in strongest if evidence.log_p < threshold]
