"""Judges saved samples, whose tensor parameters are whatever the user drew them with."""

import contextlib
import math
from collections.abc import Callable, Iterator

import torch

from randviz.correctness.candidate import Candidate
from randviz.correctness.counting.batch import Batch, Span, flat_values
from randviz.correctness.counting.counter import Counter
from randviz.correctness.distributions.model import build_model
from randviz.correctness.distributions.reading import Distribution
from randviz.correctness.distributions.verdict import judge
from randviz.correctness.fit import Judgement
from randviz.correctness.sampling import schedule
from randviz.correctness.sampling.laws import distribution_of, laws_by_setting
from randviz.correctness.sampling.ranks import judge_ranks
from randviz.correctness.sampling.saved import Saved, flat_piece
from randviz.correctness.sampling.settings import Settings, broadcast, choose_settings
from randviz.errors import InputError
from randviz.operations.dtypes import DType
from randviz.operations.operation import tensor_forms


class _TooManySettingsError(Exception):
    pass


def judge_saved(saved: Saved, candidate: Candidate, size: int, rate: float) -> Judgement:
    """The candidate has no function: it says what the samples should be."""
    operation, dtype, device = candidate.operation, candidate.dtype, candidate.device
    if not operation.random:
        raise InputError(f"{operation.name} is not random; give a function, not samples")
    if operation.law is None or operation.inputs or operation.observe:
        raise InputError(f"{operation.name} is judged by calling it; give a function, not samples")
    if candidate.case.params and not callable(operation.law):
        raise InputError("params go to a function; for saved samples, freeze them into the law")
    if missing := [n for n in tensor_forms(candidate.case.params) if n not in candidate.tensors]:
        raise InputError(f"saved samples need the very tensor for {missing[0]} that drew them")
    tensors = broadcast(candidate.tensors, saved.data.shape)
    settings, total = choose_settings(candidate), size * schedule.parts(dtype)

    def by_setting(part: slice) -> tuple[torch.Tensor, torch.Tensor | None]:
        groups = _settings_of(settings, tensors, part).to(device) if len(settings) > 1 else None
        return saved.piece(part, dtype, device), groups

    if laws := laws_by_setting(candidate, settings, dtype):
        model = build_model(laws, dtype)
        batches = _batches(by_setting, size, dtype, candidate.case.on_gpu)
        with contextlib.suppress(_TooManySettingsError):
            counts = Counter(model.binning, device, total, total).count(batches, prefilled=False)
            return judge(model, counts, rate)
    if size < saved.size:
        raise InputError("each of these samples has a law of its own; leave out samples=")
    distribution = distribution_of(candidate, dict(tensors))
    assert isinstance(distribution, Distribution)
    values = saved.piece(slice(0, size), dtype, torch.device("cpu")).view(saved.data.shape)
    return judge_ranks(distribution, [values], 1, rate, drawn=True)


def _batches(
    read: Callable[[slice], tuple[torch.Tensor, torch.Tensor | None]],
    size: int,
    dtype: DType,
    on_gpu: bool,
) -> Iterator[Batch]:
    """All of it is searched for repeats; the windows are at its two ends."""
    parts = schedule.parts(dtype)
    window = schedule.window_length(on_gpu)
    pieces = math.ceil(size / schedule.largest_call(dtype, on_gpu, tensor_params=True))
    pieces = max(pieces, 2) if size * parts > 2 * window else 1
    for index in range(pieces):
        part = slice(size * index // pieces, size * (index + 1) // pieces)
        elements, groups = read(part)
        values = flat_values(elements)
        length = len(values) if pieces == 1 else min(window, len(values))
        ends = {pieces - 1: slice(len(values) - length, None), 0: slice(0, length)}
        groups = None if groups is None else groups.repeat_interleave(parts)
        span = Span(0, size * parts, offset=part.start * parts)
        yield Batch(values, groups, span, searched=True, window=ends.get(index))


def _settings_of(settings: Settings, tensors: dict[str, torch.Tensor], part: slice) -> torch.Tensor:
    own = {name: flat_piece(tensor, part) for name, tensor in tensors.items()}
    groups = torch.full((part.stop - part.start,), len(settings), dtype=torch.uint8, device="cpu")
    for index in range(len(settings)):
        matches = [own[name] == values[index] for name, values in settings.values.items()]
        groups[torch.stack(matches).all(0)] = index
    if groups.max() == len(settings):
        raise _TooManySettingsError
    return groups
