"""Judges a random function against a trusted one, on the same inputs."""

import math
from dataclasses import replace

import torch

from randviz.correctness.calls import calls_for, shapes_for_inputs
from randviz.correctness.candidate import Candidate, FaultError
from randviz.correctness.fit import BLUNT, Judgement, Verdict
from randviz.correctness.guarded import Guarded, first_nan, place_of
from randviz.correctness.likeness.contrast import Contrast
from randviz.correctness.likeness.features import Yardstick, working
from randviz.correctness.likeness.history import History
from randviz.correctness.threads import threads_for
from randviz.errors import InputError
from randviz.plan.sizes import Shape
from randviz.timing.buffers import Buffers

DEFAULT_SAMPLES = {"cpu": 2**23, "cuda": 2**28}
# A round is two calls of each function. It can double the evidence, and 2^40 is needed at least.
_USUAL_ROUNDS, _FEWEST_ROUNDS, _MOST_ROUNDS = 128, 64, 512
_ENOUGH = 2**18  # samples, for a verdict
_PILOTS, _VERIFYING_PILOTS = 8, 3
_VERIFIED_VALUES, _FIRST_LOOK = 2**12, 8  # a small case gets more rounds at first, up to either
_SIGMAS = 12  # how far off a feature must be to be found nine times in ten; see fit_power.py
_COARSE_NOTE = "That is no more than a rounding of the dtype, or a coarser uniform, would give."


class LikeOracle:
    def __init__(self, candidate: Candidate) -> None:
        assert candidate.operation.like is not None
        self._candidate = candidate
        self._trusted = replace(candidate, function=candidate.operation.like, role="like function")

    def usual_shapes(self) -> list[Shape]:
        large = 2**20 if self._candidate.case.on_gpu else 2**15
        if self._candidate.operation.fills:
            return [(1021,), (large,)]
        return shapes_for_inputs(self._trusted, large)

    def check(
        self, shapes: list[Shape], samples: int | None, rate: float, buffers: Buffers
    ) -> Judgement:
        device = self._candidate.device.type
        ideal = max(1, (samples or DEFAULT_SAMPLES[device]) // (2 * _USUAL_ROUNDS))
        shape = min(shapes, key=lambda shape: abs(math.log(math.prod(shape) / ideal)))
        if self._candidate.operation.fills and len(shape) == 1:
            shape = (ideal,)
        trial = _Rounds(
            self._candidate, self._trusted, Guarded(self._candidate, shape, buffers), _PILOTS
        )
        calls = calls_for(device, shape, trial.results, samples, DEFAULT_SAMPLES[device], _ENOUGH)
        if not samples:  # a round costs far more than a small call
            calls = min(calls, max(2 * _MOST_ROUNDS, math.ceil(_ENOUGH / trial.results)))
        with threads_for(math.prod(shape)):
            for _ in range(max(math.ceil(calls / 2), _FEWEST_ROUNDS)):
                trial.play()
        judgement = trial.judgement(rate)
        error = min(1.0, _SIGMAS * math.sqrt(0.5 / judgement.samples))
        weak = error > BLUNT and judgement.verdict != "fail"
        return replace(
            judgement,
            verdict="inconclusive" if weak else judgement.verdict,
            detectable_error=float(f"{error:.2g}"),
            too_few=error > BLUNT,
            likeness=trial.worst().picture(),
        )

    def verify(self, shape: Shape, rate: float, buffers: Buffers) -> Judgement:
        """A sound function is let go after a round or two. A suspect one gets all that it takes."""
        guarded = Guarded(self._candidate, shape, buffers)
        trial = _Rounds(self._candidate, self._trusted, guarded, _VERIFYING_PILOTS)
        first_look = max(1, min(_VERIFIED_VALUES // math.prod(shape), _FIRST_LOOK))
        for played in range(1, _FEWEST_ROUNDS + 1):
            trial.play()
            if played >= first_look and (not trial.is_suspicious() or trial.is_settled(rate)):
                break
        return trial.judgement(rate)


def _call_trusted(trusted: Candidate, guarded: Guarded) -> tuple[torch.Tensor, ...]:
    """What it does wrong is a fault of the operation, and not of the function under test."""
    try:
        results = guarded.call(marked=True, by=trusted)
        guarded.inspect()
    except FaultError as fault:
        hint = " Without inputs=, it must fill its first argument." * trusted.operation.fills
        raise InputError(f"{trusted.operation.name}'s like will not do. {fault}{hint}") from None
    return results


def _history_for(like: torch.Tensor) -> History | None:
    whole = not (like.is_floating_point() or like.is_complex())
    return History(like.numel(), like.device) if whole else None


class _Rounds:
    def __init__(
        self, candidate: Candidate, trusted: Candidate, guarded: Guarded, pilots: int
    ) -> None:
        self._candidate, self._trusted, self._guarded = candidate, trusted, guarded
        # The function goes first, so that no trusted result is lying in memory that it may reuse.
        try:
            ours = [(r.shape, r.dtype) for r in guarded.call(marked=True)]
            guarded.inspect()
        except FaultError:
            _call_trusted(trusted, Guarded(trusted, guarded.shape, Buffers(cold=False)))
            raise
        raw = _call_trusted(trusted, guarded)
        self._kinds = [(result.shape, result.dtype) for result in raw]
        self._refuse_other_kinds(ours)
        self._trusted_gives_nan = False
        likes = trusted.observed(raw, guarded.operands)
        drawn = zip(*(self._draw(trusted) for _ in range(pilots)), strict=True)
        self._contrasts = [
            Contrast(Yardstick(values, like), _history_for(like) if pilots == _PILOTS else None)
            for values, like in zip(drawn, likes, strict=True)
            if like.numel()
        ]
        self._samples = 0
        self.results = max(1, *(like.numel() * (1 + like.is_complex()) for like in likes))

    def _refuse_other_kinds(self, kinds: list[tuple[torch.Size, torch.dtype]]) -> None:
        def words(kinds: list[tuple[torch.Size, torch.dtype]]) -> str:
            return " and ".join(f"{dtype} of shape {tuple(shape)}" for shape, dtype in kinds)

        if kinds != self._kinds:
            raise FaultError(
                f"It returns {words(kinds)}; the trusted function returns {words(self._kinds)}."
            )

    def _draw(self, by: Candidate) -> list[torch.Tensor]:
        results = self._guarded.call(by=by)
        if by is self._trusted:
            # Skips some random numbers. torch's 16-bit CUDA dropout can use those of the next call
            # too, and a sound function must not fail for lacking that dependence.
            torch.rand(4, device=by.device)
            self._trusted_gives_nan |= any(first_nan(result) is not None for result in results)
        else:
            self._refuse_other_kinds([(result.shape, result.dtype) for result in results])
        for result in () if self._trusted_gives_nan or by is self._trusted else results:
            if (index := first_nan(result)) is not None:
                place = place_of(index, tuple(result.shape))
                raise FaultError(
                    f"Its result is NaN at index {place}; the trusted function's never is."
                )
        return [working(values) for values in by.observed(results, self._guarded.operands)]

    def play(self) -> None:
        calls = [self._draw(by) for by in (self._candidate,) * 2 + (self._trusted,) * 2]
        by_result = [found for found in zip(*calls, strict=True) if len(found[0])]
        for contrast, found in zip(self._contrasts, by_result, strict=True):
            contrast.add(list(found[:2]), list(found[2:]))
        self._samples += 2 * max(map(len, calls[0]))

    def is_suspicious(self) -> bool:
        return any(contrast.is_suspicious() for contrast in self._contrasts)

    def _threshold(self, rate: float) -> float:
        return math.log(rate / (2 * len(self._contrasts)))

    def is_settled(self, rate: float) -> bool:
        return bool(self.worst().gross.log_p.min() < self._threshold(rate))

    def worst(self) -> Contrast:
        if not self._contrasts:
            raise FaultError("Its result is empty, and so is the trusted function's.")
        return min(self._contrasts, key=lambda contrast: contrast.gross.log_p.min())

    def judgement(self, rate: float) -> Judgement:
        self._guarded.inspect()
        self.worst()
        threshold, several = self._threshold(rate), len(self._contrasts) > 1

        def numbered(found: list[list[str]]) -> tuple[str, ...]:
            return tuple(
                f"Result {index + 1}: {sentence}" if several else sentence
                for index, sentences in enumerate(found)
                for sentence in sentences
            )

        verdict: Verdict = "pass"
        if findings := numbered([c.gross_findings(threshold) for c in self._contrasts]):
            verdict = "fail"
        elif findings := numbered([c.fine_findings(threshold) for c in self._contrasts]):
            verdict, findings = "coarse", (*findings, _COARSE_NOTE)
        return Judgement(verdict, findings, samples=self._samples)
