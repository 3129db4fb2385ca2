"""Draws a sampler's output, batch by batch, into tensors that show what it left unwritten."""

import math
from collections.abc import Iterator
from typing import Any

import torch

from randviz.correctness.candidate import Candidate, FaultError
from randviz.correctness.counting.batch import Batch, Span, bits_of, flat_values
from randviz.correctness.counting.counter import Counter
from randviz.correctness.counting.counts import UNWRITTEN, Binning, Counts
from randviz.correctness.guarded import never_written
from randviz.correctness.sampling import schedule
from randviz.correctness.sampling.settings import Settings
from randviz.operations.parameters import TensorForm
from randviz.timing.buffers import Pool
from randviz.timing.layouts import Geometry

_SEARCHED_CALLS = 2  # of the large ones
_ALIGNMENT = 512  # elements between small tensors, so that each is aligned as a new one would be
_PROBE_BITS = 72  # the chance that a written element looks unwritten in every probe is 2^-72


class Drawing:
    def __init__(
        self, candidate: Candidate, settings: Settings, binning: Binning, samples: int
    ) -> None:
        self._candidate, self._binning, self._device = candidate, binning, candidate.device
        dtype, on_gpu = candidate.dtype, candidate.case.on_gpu
        self._parts = schedule.parts(dtype)
        self._window = schedule.window_length(on_gpu)
        self._small = schedule.small_calls(samples)
        self._rest = samples - sum(size * calls for size, calls in self._small)
        most = schedule.largest_call(dtype, on_gpu, len(settings) > 1)
        self._largest = next(schedule.large_calls(self._rest, most))
        self._total = samples * self._parts
        self._searched = (samples - self._rest + _SEARCHED_CALLS * self._largest) * self._parts
        self._calls = 0
        self._settings = {name: values.to(self._device) for name, values in settings.values.items()}
        self._groups, self._tensors = None, {}
        if (groups := settings.assign(self._largest, self._device)) is not None:
            self._groups = groups.repeat_interleave(self._parts)
            dense = (n for n in self._settings if candidate.case.params[n] is TensorForm.DENSE)
            self._tensors = {name: settings.values_of(name, groups) for name in dense}

    def count(self) -> Counts:
        counter = Counter(self._binning, self._device, self._total, self._searched)
        if self._binning.unwritten_is_allowed:
            counter.note(UNWRITTEN, *self._probe())
        return counter.count(self._batches(), prefilled=True)

    def _batches(self) -> Iterator[Batch]:
        for size, calls in self._small:
            span = Span(self._calls, size * self._parts, calls)
            geometry = self._geometry(size)
            slot = geometry.span + -geometry.span % _ALIGNMENT
            flat = self._blank(self._empty(calls * slot))
            outs = (geometry.over(flat, call * slot) for call in range(calls))
            values = torch.cat([self._draw(out).clone() for out in outs])
            groups = None if self._groups is None else self._groups[: span.size].repeat(calls)
            yield Batch(values, groups, span, searched=True)
        buffer = self._empty(self._geometry(self._largest).span)
        for turn, size in enumerate(schedule.large_calls(self._rest, self._largest)):
            span = Span(self._calls, size * self._parts)
            groups = None if self._groups is None else self._groups[: span.size]
            searched = turn < _SEARCHED_CALLS
            window = slice(0, self._window) if searched else None
            geometry = self._geometry(size)
            out = geometry.over(self._blank(buffer[: geometry.span]))
            yield Batch(self._draw(out), groups, span, searched, window)

    def _probe(self) -> tuple[Batch, torch.Tensor]:
        """Where any integer is a fair draw: the elements that keep several fillings in a row."""
        size = self._largest - 1 or 1
        span, geometry = Span(self._calls, size), self._geometry(size)
        out = geometry.over(self._empty(geometry.span))
        # The least likely values serve best, and no law has more than a few likely ones.
        likeliest = max(float(bins.mass.max()) for bins in self._binning.groups)
        markings = math.ceil(_PROBE_BITS / -math.log2(min(likeliest, 1 / 16)))
        kept = never_written(out, self._binning.unwritten, lambda: self._draw(out), markings)
        return Batch(flat_values(out), None, span, searched=False), kept

    def _geometry(self, size: int) -> Geometry:
        """A kernel may be right on dense memory alone, so it gets the layout that is timed."""
        return Geometry.of((size,), self._candidate.case.layout)

    def _empty(self, length: int) -> torch.Tensor:
        return Pool(length, getattr(torch, self._candidate.dtype.name), self._device).flat

    def _blank(self, tensor: torch.Tensor) -> torch.Tensor:
        bits_of(flat_values(tensor)).fill_(self._binning.unwritten)
        return tensor

    def _draw(self, out: torch.Tensor) -> torch.Tensor:
        size = len(out)
        self._calls += 1
        operands: dict[int | str, Any] = {0: out} | self._parameters(size)
        (result,) = self._candidate.results(operands, self._candidate.call(operands))
        if result.numel() != size:
            raise FaultError(f"It resizes its destination from {size:,} to {result.numel():,}.")
        return flat_values(result)

    def _parameters(self, size: int) -> dict[int | str, torch.Tensor]:
        found: dict[int | str, torch.Tensor] = {}
        for name, settings in self._settings.items():
            if name in self._tensors:
                values = self._tensors[name][:size]
                found[name] = values if 2 * size > self._largest else values.clone()
            else:
                values = settings[0].expand(size)
                expanded = self._candidate.case.params[name] is TensorForm.EXPANDED
                found[name] = values if expanded else values.contiguous()
        return found
