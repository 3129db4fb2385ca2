"""Judges a random function against its exact law."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import torch

from randviz.correctness.calls import calls_for, shapes_for_inputs
from randviz.correctness.candidate import Candidate, FaultError
from randviz.correctness.counting.batch import Batch, Span, flat_values
from randviz.correctness.counting.counter import Counter
from randviz.correctness.distributions.model import Model, build_model
from randviz.correctness.distributions.reading import Distribution, one_law
from randviz.correctness.distributions.verdict import judge
from randviz.correctness.fit import Judgement
from randviz.correctness.guarded import Guarded, first_nan, place_of
from randviz.correctness.pieces import piece_length, pieces
from randviz.correctness.sampling import schedule
from randviz.correctness.sampling.choices import judge_choices
from randviz.correctness.sampling.drawing import Drawing
from randviz.correctness.sampling.laws import distribution_of, laws_by_setting, varies
from randviz.correctness.sampling.ranks import judge_ranks
from randviz.correctness.sampling.settings import Settings, choose_settings
from randviz.errors import InputError, users_code
from randviz.operations.calling import asked_for
from randviz.operations.dtypes import find_dtype
from randviz.operations.operation import tensor_forms
from randviz.operations.parameters import TensorForm
from randviz.plan.sizes import Shape, read_sizes
from randviz.timing.buffers import Buffers

DEFAULT_SAMPLES = {"cpu": 2**26, "cuda": 2**30}
RANKED_SAMPLES = {"cpu": 2**22, "cuda": 2**24}  # where each value goes through a CDF of its own
CHOSEN_SAMPLES = {"cpu": 2**23, "cuda": 2**24}  # enough to see a fault of one in a million
_VERIFYING_READ = {"cpu": 2**24, "cuda": 2**32}  # input elements, over all the calls
_VERIFIED_VALUES, _VERIFYING_CALLS = 2**14, 64  # a small case is called again, up to either
_ENOUGH = 2**16  # samples, for a verdict
_LARGEST_MAIN_SHAPE = 2**22
_SHORT_WINDOW = 2**14
_FLAT_ROW = 1024  # a flat tensor's columns are a kernel's lanes


class LawOracle:
    def __init__(self, candidate: Candidate) -> None:
        self._candidate, operation = candidate, candidate.operation
        self._settings: Settings = choose_settings(candidate)
        # Where every size has the same laws, they are worked out once, and any size can be drawn.
        self._model: Model | None = None
        if operation.fills and not operation.observe:
            laws = laws_by_setting(candidate, self._settings, candidate.dtype)
            self._model = build_model(laws, candidate.dtype) if laws else None

    def usual_shapes(self) -> list[Shape]:
        if self._candidate.operation.inputs:
            return shapes_for_inputs(self._candidate, 2**20)
        if self._model is None and not tensor_forms(self._candidate.case.params):
            law_shape = getattr(distribution_of(self._candidate, {}), "shape", ())
            if law_shape:
                return [(math.ceil(2**16 / math.prod(law_shape)), *law_shape)]
            return [(1021,), (2**20,)]
        return [(4099,)]

    def check(
        self, shapes: list[Shape], samples: int | None, rate: float, buffers: Buffers
    ) -> Judgement:
        candidate = self._candidate
        if self._model:
            samples = samples or DEFAULT_SAMPLES[candidate.device.type]
            counts = Drawing(candidate, self._settings, self._model.binning, samples).count()
            return replace(judge(self._model, counts, rate), samples=samples)
        modest = [shape for shape in shapes if math.prod(shape) <= _LARGEST_MAIN_SHAPE]
        shape = max(modest, key=math.prod) if modest else min(shapes, key=math.prod)
        if check_size := candidate.operation.check_size:
            with users_code(f"{candidate.operation.name}'s check_size raised"):
                given = check_size(candidate.device, **asked_for(check_size, candidate.case.params))
            (shape,) = read_sizes([given])
        return self._judge(Guarded(candidate, shape, buffers), samples, rate, main=True)

    def verify(self, shape: Shape, rate: float, buffers: Buffers) -> Judgement:
        return self._judge(Guarded(self._candidate, shape, buffers), None, rate, main=False)

    def _judge(self, guarded: Guarded, samples: int | None, rate: float, main: bool) -> Judgement:
        candidate, model = self._candidate, self._model
        groups = self._assign_settings(guarded) if model else None
        first = self._values(guarded, marked=True)
        guarded.inspect()
        distribution = None if model else distribution_of(candidate, guarded.operands)
        ranked, count = varies(distribution), first.numel()
        if not count:
            raise FaultError(f"Its result is empty, of shape {tuple(first.shape)}.")
        if main:
            device = candidate.device.type
            default = (RANKED_SAMPLES if ranked else DEFAULT_SAMPLES)[device]
            default = (
                CHOSEN_SAMPLES[device] if getattr(distribution, "categories", None) else default
            )
            calls = max(2, calls_for(device, guarded.shape, count, samples, default, _ENOUGH))
        else:
            affordable = _VERIFYING_READ[candidate.device.type] // math.prod(guarded.shape)
            calls = max(2, min(_VERIFIED_VALUES // count, _VERIFYING_CALLS, affordable))
        # The later calls find a destination that holds sound values, and must still draw new ones.
        later = (self._values(guarded, like=first.shape) for _ in range(calls - 1))
        draws: Iterator[torch.Tensor] = chain([first], later)
        if isinstance(distribution, Distribution) and ranked:
            judge_each = judge_choices if distribution.categories else judge_ranks
            judgement = judge_each(distribution, draws, calls, rate, drawn=main)
        else:
            if model is None:
                assert distribution is not None
                dtype = find_dtype(first.dtype)
                model = build_model({"": one_law(distribution, dtype)}, dtype)
            if candidate.operation.observe:  # the low bits are then observe's, not the function's
                model = replace(model, binning=replace(model.binning, low_bits=0))
            parts = 1 + first.is_complex()
            row = first.shape[-1] * parts if first.dim() > 1 else _FLAT_ROW
            total = count * parts * calls
            window = schedule.window_length(first.is_cuda) if main else _SHORT_WINDOW
            counter = Counter(model.binning, first.device, total, total, row)
            batches = _batches(draws, first, groups, window)
            judgement = judge(model, counter.count(batches, prefilled=False), rate, drawn=main)
        guarded.inspect()
        return judgement

    def _assign_settings(self, guarded: Guarded) -> torch.Tensor | None:
        """Gives each element one of the settings, and returns which, in row-major order."""
        candidate, settings = self._candidate, self._settings
        groups = settings.assign(math.prod(guarded.shape), candidate.device)
        for name, form in tensor_forms(candidate.case.params).items():
            if form is TensorForm.EXPANDED:
                guarded.operands[name] = (
                    settings.values[name][0].to(candidate.device).expand(guarded.shape)
                )
            elif groups is None:
                guarded.elements(name).fill_(settings.values[name][0])
            else:
                most = piece_length(candidate.case.on_gpu)
                for piece, own in zip(
                    guarded.elements(name).split(most), groups.split(most), strict=True
                ):
                    piece.copy_(settings.values_of(name, own))
        return groups

    def _values(
        self, guarded: Guarded, marked: bool = False, like: torch.Size | None = None
    ) -> torch.Tensor:
        candidate = self._candidate
        results = guarded.call(marked)
        if candidate.operation.inputs and marked and not guarded.returned_a_number:
            _refuse_other_precision(results, guarded)
        for result in results if candidate.operation.observe else ():
            if (index := first_nan(result)) is not None:
                raise FaultError(
                    f"Its result is NaN at index {place_of(index, tuple(result.shape))}."
                )
        values, *others = candidate.observed(results, guarded.operands)
        if others:
            raise InputError(
                f"{candidate.operation.name} has {len(others) + 1} results and one law; give it "
                "observe= to choose the values that the law describes"
            )
        if like is not None and values.shape != like:
            raise FaultError(f"Its result has shape {tuple(like)}, then {tuple(values.shape)}.")
        return values


def _refuse_other_precision(results: tuple[torch.Tensor, ...], guarded: Guarded) -> None:
    """A law says nothing of the dtype, and a narrower one would be judged more leniently.

    With `observe` it would not, and narrowing may be the operation's whole purpose.
    """
    wanted = getattr(torch, guarded.candidate.dtype.name)
    known = {wanted, *(v.dtype for v in guarded.operands.values() if isinstance(v, torch.Tensor))}
    for result in results:
        if guarded.candidate.operation.observe and result.itemsize <= wanted.itemsize:
            continue
        if result.is_floating_point() and wanted.is_floating_point and result.dtype not in known:
            raise FaultError(f"Its result is {result.dtype}; expected {wanted}.")


def _batches(
    draws: Iterator[torch.Tensor], first: torch.Tensor, groups: torch.Tensor | None, window: int
) -> Iterator[Batch]:
    """Small results are joined, and large ones cut up. The first two batches have a window."""
    shape, parts, most = tuple(first.shape), 1 + first.is_complex(), 2 * piece_length(first.is_cuda)
    size, call, windows = first.numel() * parts, 0, 0
    groups = groups if groups is None or parts == 1 else groups.repeat_interleave(parts)
    if size <= window:
        while joined := [flat_values(v).clone() for v in islice(draws, max(2, window // size))]:
            own = None if groups is None else groups.repeat(len(joined))
            span, windows = Span(call, size, len(joined)), windows + 1
            yield Batch(
                torch.cat(joined), own, span, True, slice(0, window) if windows <= 2 else None
            )
            call += len(joined)
        return
    for call, values in enumerate(draws):
        offset = 0
        for index in pieces(shape, most // parts):
            flat = flat_values(values[index])
            own = None if groups is None else groups[offset : offset + len(flat)]
            shown = slice(0, window) if call < 2 and not offset else None
            yield Batch(flat, own, Span(call, size, offset=offset), True, shown)
            offset += len(flat)
