"""Counts saved samples, whose tensor parameters are whatever the user drew them with."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy import stats

from randviz.correctness.counting.batch import Batch, Span, flat_values, keys_of
from randviz.correctness.counting.counter import Counter
from randviz.correctness.counting.counts import Counts
from randviz.correctness.distributions.law import Law
from randviz.correctness.distributions.model import Model, build_model
from randviz.correctness.formats import Format
from randviz.correctness.sampling import schedule
from randviz.correctness.sampling.saved import Saved, flat_piece
from randviz.correctness.sampling.settings import Palette, broadcast, choose_palette
from randviz.correctness.subject import Subject
from randviz.errors import InputError
from randviz.operations.dtypes import DTYPES, DType
from randviz.operations.parameters import TENSOR_FORMS

_SLICES = 8  # of the first parameter's values, where there are too many to count one by one
_UNIFORM = Law(stats.uniform(), discrete=False, low=0, high=1, open_high=True)


class _TooManySettings(Exception):
    pass


def count_saved(
    saved: Saved, subject: Subject, device: torch.device, size: int
) -> tuple[Model, Counts]:
    words = [
        name
        for name, value in subject.params.items()
        if isinstance(value, str) and value in TENSOR_FORMS
    ]
    if missing := [name for name in words if name not in subject.tensors]:
        raise InputError(f"saved samples need the very tensor for {missing[0]} that drew them")
    if subject.params and not subject.operation:
        raise InputError("params go to a function; for saved samples, freeze them into the law")
    tensors = broadcast(subject.tensors, saved.data.shape)
    palette = choose_palette(subject)

    def count(model: Model, read: Any) -> tuple[Model, Counts]:
        counter = Counter(model.layout, device, size * schedule.parts(subject.dtype))
        pieces = _batches(read, size, subject.dtype, device.type == "cuda")
        return model, counter.count(pieces, prefilled=False)

    def by_setting(part: slice) -> tuple[torch.Tensor, torch.Tensor | None]:
        groups = _settings_of(palette, tensors, part).to(device) if len(palette) > 1 else None
        return saved.piece(part, subject.dtype, device), groups

    try:
        return count(build_model(palette.laws(subject), subject.dtype), by_setting)
    except _TooManySettings:
        pass

    name = next(name for name in tensors if subject.params[name] == "tensor")
    inner = np.arange(1, _SLICES) / _SLICES
    cuts = torch.from_numpy(np.unique(np.quantile(palette.settings[name].double(), inner)))
    bounds = [-np.inf, *cuts.tolist(), np.inf]
    labels = (
        f"{name} is in ({low:.4g}, {high:.4g}], with each value taken through its own CDF"
        for low, high in pairwise(bounds)
    )
    model = build_model(dict.fromkeys(labels, _UNIFORM), DTYPES["float64"])
    jitter = np.random.default_rng(0x5EED)

    def by_rank(part: slice) -> tuple[torch.Tensor, torch.Tensor | None]:
        own = {name: flat_piece(tensor, part).double() for name, tensor in tensors.items()}
        values = flat_values(saved.piece(part, subject.dtype, torch.device("cpu")))
        ranks = _ranks(subject, values, own, jitter)
        return ranks.to(device), torch.bucketize(own[name], cuts).to(device, torch.uint8)

    # A rank's low bits come from the jitter, and say nothing of the sampler's.
    return count(replace(model, layout=replace(model.layout, low_bits=0)), by_rank)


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


def _settings_of(palette: Palette, tensors: dict[str, torch.Tensor], part: slice) -> torch.Tensor:
    own = {name: flat_piece(tensor, part) for name, tensor in tensors.items()}
    groups = torch.full((part.stop - part.start,), len(palette), dtype=torch.uint8, device="cpu")
    for index in range(len(palette)):
        matches = [own[name] == values[index] for name, values in palette.settings.items()]
        groups[torch.stack(matches).all(0)] = index
    if groups.max() == len(palette):
        raise _TooManySettings
    return groups


def _ranks(
    subject: Subject,
    values: torch.Tensor,
    own: dict[str, torch.Tensor],
    jitter: np.random.Generator,
) -> torch.Tensor:
    """A uniform point in the mass that rounds to each value. An impossible value gets 1."""
    assert subject.operation and subject.operation.law
    arrays = {name: np.repeat(v.numpy(), schedule.parts(subject.dtype)) for name, v in own.items()}
    law = subject.operation.law(stats, subject.dtype, **subject.params | arrays)
    x = values.double().numpy()
    if isinstance(law.dist, stats.rv_discrete):
        below, mass = law.cdf(x - 1), law.pmf(x)
    else:
        keys, format = keys_of(values).long().numpy(), Format.of(subject.dtype)
        below, above = (law.cdf(x / 2 + format.values(keys + side) / 2) for side in (-1, 1))
        mass = np.maximum(above - below, law.pdf(x) * 1e-300)
    ranks = np.where(mass == 0, 1, below + jitter.random(len(x)) * mass)
    return torch.from_numpy(ranks)
