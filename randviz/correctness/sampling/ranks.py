"""Judges values that each have a law of their own, by their ranks within those laws.

A value's rank is a random point in the mass that rounds to it, so sound ranks are uniform. Each
also has a margin, for arithmetic, and a test counts a rank only where the margin leaves no doubt.
"""

import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise, product

import numpy as np
import torch
from scipy import special

from randviz.correctness.candidate import FaultError
from randviz.correctness.counting.batch import Batch, Span
from randviz.correctness.counting.counter import Counter
from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.bounds import Evidence, worst_binomial
from randviz.correctness.distributions.contradiction import contradiction
from randviz.correctness.distributions.independence import TESTS, dependences, repeated_stretches
from randviz.correctness.distributions.model import build_model
from randviz.correctness.distributions.picture import draw_picture
from randviz.correctness.distributions.reading import Distribution, one_law
from randviz.correctness.distributions.verdict import threshold_for
from randviz.correctness.distributions.wording import against, labelled
from randviz.correctness.fit import BLUNT, Judgement, Verdict
from randviz.correctness.pieces import Index, pieces
from randviz.correctness.sampling.ranking import Ranked, rank_values
from randviz.errors import InputError
from randviz.operations.dtypes import DTYPES
from randviz.operations.ranges import RealRange

_PIECE, _WINDOW = 2**17, 2**17  # values
_STEP, _REACH = 1 / 16, 24  # ranks are counted on a grid of log-odds, out to 4e-11
_EDGES = special.expit(np.arange(-_REACH, _REACH + _STEP, _STEP))
_SLACK = 2.0**-21  # in the CDF: what a 24-bit uniform and float32 arithmetic may move
_CAPTION = "Each value is drawn as its rank within its own law, which should be uniform."
_OTHER_ROUNDING = "That is no more than rounding up or down, in place of to nearest, would give."


class _Slices:
    """Sorts elements by their laws' arguments, so that a fault in one range stands out."""

    def __init__(self, distribution: Distribution) -> None:
        arrays = dict(islice(distribution.arrays.items(), 2))
        inner = np.linspace(0, 1, 9 if len(arrays) < 2 else 5)[1:-1]
        self._cuts = {
            name: np.unique(
                np.quantile(array.flat[:: array.size // 4096 | 1], inner, method="lower")
            )
            for name, array in arrays.items()
        }
        ranges = [
            [_range(name, *ends) for ends in pairwise([-math.inf, *cuts, math.inf])]
            for name, cuts in self._cuts.items()
        ]
        self.labels = [" and ".join(words) for words in product(*ranges)]

    def of(self, arguments: dict[str, Floats], size: int) -> Ints:
        found = np.zeros(size, np.int64)
        for name, cuts in self._cuts.items():
            found = found * (len(cuts) + 1) + np.searchsorted(cuts, arguments[name].reshape(-1))
        return found


def _range(name: str, low: float, high: float) -> str:
    if math.isinf(low) or math.isinf(high):
        return f"{name} is at most {high:.4g}" if math.isinf(low) else f"{name} is above {low:.4g}"
    return f"{name} is in ({low:.4g}, {high:.4g}]"


def judge_ranks(
    distribution: Distribution, draws: Iterable[torch.Tensor], calls: int, rate: float, drawn: bool
) -> Judgement:
    slices = _Slices(distribution)
    # By allowance (to nearest, any rounding), end of the margin (low, high), slice and edge.
    histograms = np.zeros((2, 2, len(slices.labels), len(_EDGES) + 1), np.int64)
    uniform = DTYPES["float32"]
    model = build_model({"": one_law(RealRange(0.0, 1.0), uniform)}, uniform)
    counter, margin = None, 0.0
    waiting: list[Floats] = []

    def count(ranks: Floats, span: Span, window: bool) -> None:
        assert counter
        values = torch.from_numpy(np.minimum(ranks, 1 - 2.0**-24).astype(np.float32))
        counter.add(Batch(values, None, span, True, slice(0, _WINDOW) if window else None))

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for call, values in enumerate(draws):
            real = torch.view_as_real(values.resolve_conj()) if values.is_complex() else values
            size, offset = real.numel(), 0
            if counter is None:
                binning = replace(model.binning, low_bits=0)
                row = real.shape[-1] if real.dim() > 1 else 1024
                counter = Counter(binning, torch.device("cpu"), size * calls, size * calls, row)
            for ranked, own in _ranked_pieces(distribution, slices, real, values, call, pool):
                histograms += own
                margin += float(np.minimum(ranked.margins[0], 1).sum())
                if 2 * size > _WINDOW:
                    count(ranked.ranks, Span(call, size, offset=offset), call < 2 and not offset)
                    offset += len(ranked.ranks)
                else:
                    waiting.append(ranked.ranks)
            if waiting and (len(waiting) * size >= _WINDOW or call == calls - 1):
                first = call + 1 - len(waiting)
                count(np.concatenate(waiting), Span(first, size, len(waiting)), not first)
                waiting.clear()
    assert counter
    counts, threshold = counter.count([], prefilled=False), threshold_for(rate)
    samples = int(counts.totals.sum())
    table = distribution.categories
    by_chance = table is not None and not table.by_index
    ends = ("least likely", "likeliest") if by_chance else ("lowest", "highest")
    nearest, any_rounding = (
        [e.sentence for e in [_misfit(both, slices.labels, ends)] if e.log_p < threshold]
        for both in histograms
    )
    # Ranks are as good as their margins, and a wrong law looks dependent on the inputs too.
    sharp = margin / samples < 1e-3 and not nearest
    dependent = dependences(counts, threshold, TESTS if sharp else [repeated_stretches])
    if any_rounding and not dependent and (refusal := _contradiction_among(distribution, samples)):
        raise refusal
    findings = dependent + any_rounding
    verdict: Verdict = "fail" if findings else "coarse" if nearest else "pass"
    findings = findings or (nearest and [*nearest, _OTHER_ROUNDING])
    if not drawn:
        return Judgement(verdict, tuple(findings), samples=samples)
    exponent = math.log(2 * histograms[0, 0].size) - threshold
    sigmas = special.ndtri(0.9) - special.ndtri(math.exp(-exponent))
    error = min(1.0, sigmas / (2 * math.sqrt(samples)) + margin / samples + _SLACK)
    group = model.groups[0]
    return Judgement(
        "inconclusive" if error > BLUNT and verdict != "fail" else verdict,
        tuple(findings),
        samples=samples,
        detectable_error=float(f"{error:.2g}"),
        too_few=error > BLUNT,
        too_narrow=margin / samples > BLUNT,
        picture=draw_picture(group.band, counts.totals[group.bins.allowed], counts.kept, _CAPTION),
    )


def _contradiction_among(distribution: Distribution, samples: int) -> InputError | None:
    """Tries the laws of the elements with the least and the greatest arguments."""
    if distribution.fixed_shape or distribution.categories:
        return None
    arrays = {n: np.broadcast_to(a, distribution.shape) for n, a in distribution.arrays.items()}
    dtype = DTYPES["float64"]
    for index in {int(pick(a)) for a in arrays.values() for pick in (np.argmin, np.argmax)}:
        own = {name: array.flat[index].item() for name, array in arrays.items()}
        element = replace(distribution, arguments=distribution.arguments | own)
        with suppress(InputError):  # a law that cannot be binned may still give ranks
            band = build_model({"": one_law(element, dtype)}, dtype).groups[0].band
            if error := contradiction(band, None, samples):
                return error
    return None


def _ranked_pieces(
    distribution: Distribution,
    slices: _Slices,
    real: torch.Tensor,
    values: torch.Tensor,
    call: int,
    pool: ThreadPoolExecutor,
) -> Iterator[tuple[Ranked, Ints]]:
    """Each piece's ranks and their histograms. SciPy's CDFs release the interpreter's lock."""
    shape, law_shape = tuple(real.shape), distribution.shape
    tail = zip(law_shape[::-1], values.shape[::-1], strict=False)
    if len(law_shape) > values.dim() or any(own not in (1, size) for own, size in tail):
        raise FaultError(
            f"Its result has shape {tuple(values.shape)}, to which the law's {law_shape} does not "
            "broadcast."
        )
    if values.is_complex() and distribution.fixed_shape:
        raise InputError("for complex results, give a frozen SciPy law with arrays for arguments")
    arrays = {
        name: np.broadcast_to(array[..., None] if values.is_complex() else array, shape)
        for name, array in distribution.arrays.items()
    }
    host = real.detach().cpu()

    def work(turn: int, index: Index) -> tuple[Ranked, Ints]:
        own = {name: array[index] for name, array in arrays.items()}
        jitter = np.random.default_rng([0x5EED, call, turn])
        ranked = rank_values(distribution, own, host[index], index, jitter)
        first_bins = slices.of(own, len(ranked.ranks)) * (len(_EDGES) + 1)
        bins = len(slices.labels) * (len(_EDGES) + 1)
        found = [
            np.bincount(first_bins + _bin_of(ranked.ranks + side * margin), minlength=bins)
            for margin in ranked.margins
            for side in (-1, 1)
        ]
        return ranked, np.stack(found * (2 // len(ranked.margins))).reshape(
            2, 2, -1, len(_EDGES) + 1
        )

    # Draws without replacement are ranked a whole row at a time.
    most = max(_PIECE, shape[-1]) if distribution.categories else _PIECE
    indices = enumerate(pieces(shape, math.prod(shape) if distribution.fixed_shape else most))
    while some := list(islice(indices, 4 * torch.get_num_threads())):
        yield from pool.map(lambda numbered: work(*numbered), some)


def _bin_of(ranks: Floats) -> Ints:
    """How many edges lie below each rank."""
    inside = np.clip(ranks, 1e-12, 1 - 1e-12)
    steps = (np.log(inside / (1 - inside)) + _REACH) / _STEP + 1
    return np.asarray(np.clip(steps, 0, len(_EDGES)), np.int64)


def _misfit(histograms: Ints, labels: list[str], ends: tuple[str, str]) -> Evidence:
    """The CDF of the ranks at every edge, over all elements and in each slice."""
    pooled = np.concatenate([histograms.sum(1, keepdims=True), histograms], axis=1)
    perhaps, surely = pooled.cumsum(2)[..., :-1]
    trials = np.broadcast_to(pooled[0].sum(1)[:, None], surely.shape)
    edges = np.broadcast_to(_EDGES, surely.shape)
    below = np.clip(np.round(trials * edges), surely, perhaps).astype(np.int64)
    upper = edges > 0.5
    hits, tails = np.where(upper, trials - below, below), np.where(upper, 1 - edges, edges)
    low, high = np.maximum(tails - _SLACK, 0), tails + _SLACK
    at, log_p = worst_binomial(hits.ravel(), trials.ravel(), low.ravel(), high.ravel())
    if not trials.flat[at]:
        return Evidence(0, "")
    end = ends[bool(upper.flat[at])]
    claim = f"lie in the {end} {100 * tails.flat[at]:.3g}% of their own law"
    sentence = against(int(hits.flat[at]), int(trials.flat[at]), float(tails.flat[at]), claim)
    label = ["", *labels][at // len(_EDGES)]
    return Evidence(log_p, labelled(label, sentence))
