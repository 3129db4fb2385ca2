"""Judges a deterministic function against its reference, run in higher precision."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import torch

from randviz.correctness.accuracy.inputs import (
    MOST_ELEMENTS,
    Input,
    Ladder,
    inputs_for,
    special_inputs,
    telling_inputs,
)
from randviz.correctness.accuracy.reference import Reference, with_median
from randviz.correctness.accuracy.ulps import Limits, judge_errors, measure, sentence
from randviz.correctness.candidate import Candidate, FaultError
from randviz.correctness.fit import Judgement, ResultError
from randviz.correctness.formats import Format
from randviz.correctness.guarded import Guarded
from randviz.correctness.threads import threads_for
from randviz.errors import RaisedError
from randviz.operations.catalogue import is_builtin
from randviz.operations.dims import reduced_dims
from randviz.plan.sizes import Shape, show_shape
from randviz.timing.buffers import Buffers
from randviz.timing.operands import INPUT_SEED

DEFAULT_ELEMENTS = {"cpu": 2**20, "cuda": MOST_ELEMENTS}  # of the largest input
_MOST_SHAPES = 4  # of those with the operation's own inputs, in the main check


class ReferenceOracle:
    def __init__(self, candidate: Candidate) -> None:
        self._candidate, self._reference = candidate, Reference(candidate)
        self._own_inputs = candidate.operation.inputs is not None
        self._format = Format.of(candidate.dtype)
        self._generator = torch.Generator().manual_seed(INPUT_SEED)

    def usual_shapes(self) -> list[Shape]:
        ladder = Ladder(self._candidate.case.params, 1, 2**20 if self._own_inputs else 2**12)
        return self._answerable(ladder.usual()) or ladder.usual()

    def check(
        self, shapes: list[Shape], samples: int | None, rate: float, buffers: Buffers
    ) -> Judgement:
        elements = min(samples or DEFAULT_ELEMENTS[self._candidate.device.type], MOST_ELEMENTS)
        if not is_builtin(self._candidate.operation):
            smallest = Guarded(self._candidate, min(shapes, key=math.prod), buffers)
            self._reference.refuse_if_random(smallest.operands)
        if self._own_inputs or not self._format.floating:
            ordered = sorted(shapes, key=math.prod)
            modest = [s for s in ordered if math.prod(s) <= MOST_ELEMENTS] or ordered[:1]
            chosen = modest[:: -math.ceil(len(modest) / _MOST_SHAPES)][::-1]
            errors = [
                error
                for shape in chosen
                for guarded in [Guarded(self._candidate, shape, buffers)]
                for error in self._errors(guarded, Input(f"size {show_shape(shape)}"))
            ]
            return judge_errors(errors, math.prod(chosen[-1]))
        ladder = Ladder(self._candidate.case.params, max(map(len, shapes)), elements)
        usual = self._answerable(ladder.usual()) or [min(shapes, key=math.prod)]
        worst: dict[str, ResultError] = {}
        with threads_for(elements):
            for shape in usual:
                for error in self._on_made_inputs(shape, inputs_for(self._format), buffers):
                    worst[error.input] = max(worst.get(error.input, error), error, key=_gravity)
        judgement = judge_errors(list(worst.values()), elements)
        return self._with_special_values(judgement, ladder, usual, buffers)

    def verify(self, shape: Shape, rate: float, buffers: Buffers) -> Judgement:
        """Each input takes the place of the one before, so a remembered answer is a wrong one."""
        errors = []
        if self._own_inputs:
            for turn in (1, 2):
                guarded = Guarded(self._candidate, shape, buffers, INPUT_SEED + 1 + turn)
                errors += self._errors(guarded, Input("operation's own"), gross_only=True)
        else:
            guarded = Guarded(self._candidate, shape, buffers)
            terms = self._terms(shape, None)
            for kind in telling_inputs(
                lambda: guarded.elements(0), terms, self._format, self._generator
            ):
                errors += self._errors(guarded, kind, gross_only=True)
        wrong = [sentence(error) for error in errors if error.verdict == "fail"]
        return Judgement("fail" if wrong else "pass", tuple(wrong[:1]))

    def _answerable(self, shapes: list[Shape]) -> list[Shape]:
        """A user's operation may need a least length, or one of its own."""
        if is_builtin(self._candidate.operation):
            return shapes
        return [shape for shape in shapes if self._has_answer(shape)]

    def _has_answer(self, shape: Shape) -> bool:
        try:
            self._reference.values(Guarded(self._candidate, shape, Buffers(cold=False)).operands)
        except RaisedError:
            return False
        return True

    def _on_made_inputs(
        self, shape: Shape, kinds: list[Input], buffers: Buffers
    ) -> Iterator[ResultError]:
        guarded, is_complex = (
            Guarded(self._candidate, shape, buffers),
            self._candidate.dtype.kind == "complex",
        )
        size = math.prod(shape) * (1 + is_complex)
        noise = torch.randn(size, dtype=torch.float32, generator=self._generator, device="cpu")
        noise = noise.to(self._candidate.device).double()
        noise = noise * (1 + 2.0**-26 * noise.roll(1))  # fills the low bits of a float64
        for kind in kinds:
            values = kind.make(noise, max(self._terms(shape, None), 1))
            guarded.elements(0).copy_(
                values.view(torch.complex128) if is_complex and size else values
            )
            yield from self._errors(guarded, kind)

    def _errors(self, guarded: Guarded, kind: Input, gross_only: bool = False) -> list[ResultError]:
        """One for each result. The function goes first, so it cannot reuse the answer's memory."""
        operands, reference = guarded.operands, self._reference
        results = self._candidate.observed(guarded.call(), operands)
        guarded.inspect()
        expected = reference.values(operands)
        if len(results) != len(expected):
            raise FaultError(
                f"It returns {len(results)} results; the reference returns {len(expected)}."
            )
        typical = cache(lambda: reference.typical(operands, expected))
        errors = []
        dtypes = reference.dtypes(operands, len(expected))
        for index, (result, due, dtype) in enumerate(zip(results, expected, dtypes, strict=True)):
            which = f"result {index + 1}" if len(results) > 1 else "result"
            result = result.to(dtype or result.dtype) if guarded.returned_a_number else result
            _refuse_other_kind(which, result, due, dtype, guarded)
            digits = (
                53 if self._format.digits == 53 and result.dtype.to_real().itemsize == 8 else 24
            )
            limits = Limits.of(result.dtype, kind, self._terms(guarded.shape, due), digits)
            # A huge mean makes any result sensitive to its input, and must not excuse it for that.
            floor = (
                (lambda due=due: with_median(due.abs()))
                if kind.condition
                else (lambda i=index: typical()[i])
            )
            named = replace(kind, name=f"{kind.name}, {which}") if len(results) > 1 else kind
            enough = limits.failing if gross_only else limits.passing
            errors.append(measure(named, guarded.shape, limits, result, due, floor, enough))
        return errors

    def _terms(self, shape: Shape, result: torch.Tensor | None) -> int:
        """How many inputs each result may depend on."""
        params = self._candidate.case.params
        if "dim" in params and not self._own_inputs:
            return math.prod(shape[dim] for dim in reduced_dims(params, len(shape)))
        if result is not None and 0 < 2 * result.numel() <= math.prod(shape):
            return math.prod(shape) // result.numel()
        return max(shape)

    def _with_special_values(
        self, judgement: Judgement, ladder: Ladder, usual: list[Shape], buffers: Buffers
    ) -> Judgement:
        """For built-in operations, torch and NumPy agree on these, so any other answer is wrong.

        A user's reference may have its answers by accident. There the faults are hiding a NaN,
        and making one from a mask.
        """
        if self._format.bits == 8:
            return judgement
        trials = [(shape, Input(name, hard=True)) for name, shape in ladder.tiny().items()]
        kinds = special_inputs()[: 1 if self._candidate.dtype.kind == "complex" else None]
        trials += [(shape, kind) for shape in usual[:2] for kind in kinds]
        faults: list[str] = []
        notes: list[str] = []
        for shape, kind in trials:
            with warnings.catch_warnings(action="ignore"):
                found, grave = self._special(shape, kind, buffers)
            strict = is_builtin(self._candidate.operation) or grave
            (faults if strict else notes).extend(found)
        if faults:
            earlier = judgement.findings * (judgement.verdict == "fail")
            judgement = replace(judgement, verdict="fail", findings=(*earlier, *faults[:2]))
        return replace(judgement, notes=(*judgement.notes, *notes[:2]))

    def _special(self, shape: Shape, kind: Input, buffers: Buffers) -> tuple[list[str], bool]:
        """Its findings, and whether they are of a NaN that was hidden or made."""
        try:
            errors = [
                e for e in self._on_made_inputs(shape, [kind], buffers) if e.verdict == "fail"
            ]
        except (RaisedError, FaultError) as error:
            found = [f'On the "{kind.name}" input: {error}']
            return found * self._has_answer(shape), False
        hidden = kind.name == "a NaN" and any(error.expected == "nan" for error in errors)
        made = kind.name == "a mask" and any(
            e.observed.startswith("nan") and "inf" not in e.expected for e in errors
        )
        return list(map(sentence, errors)), hidden or made


def _gravity(error: ResultError) -> tuple[bool, bool, float]:
    return error.verdict == "fail", error.verdict == "coarse", error.ulps


def _refuse_other_kind(
    which: str, result: torch.Tensor, due: torch.Tensor, dtype: torch.dtype | None, guarded: Guarded
) -> None:
    size = f"For an input of size {show_shape(guarded.shape)}, its {which}"
    if result.shape != due.shape:
        raise FaultError(f"{size} has shape {tuple(result.shape)}; expected {tuple(due.shape)}.")
    same_kind = (result.is_floating_point(), result.is_complex()) == (
        due.is_floating_point(),
        due.is_complex(),
    )
    if result.dtype != (dtype or result.dtype) or not same_kind:
        raise FaultError(f"{size} is {result.dtype}; expected {dtype or due.dtype}.")
