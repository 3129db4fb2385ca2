"""Draws a sampler's output, batch by batch, into tensors that show what it left unwritten."""

import math
from collections.abc import Iterator
from typing import Any

import torch

from randviz.correctness.candidate import accepted, call, output
from randviz.correctness.counting.batch import Batch, Span, bits_of, flat_values
from randviz.correctness.counting.counter import Counter
from randviz.correctness.counting.counts import UNWRITTEN, Counts, Layout
from randviz.correctness.sampling import schedule
from randviz.correctness.sampling.settings import Palette
from randviz.correctness.subject import Subject
from randviz.errors import InputError
from randviz.sources.loading import Function

_SEARCHED_CALLS = 2  # of the large ones
_ALIGNMENT = 512  # elements between small tensors, so that each is aligned as a new one would be
_PROBE_BITS = 72  # the chance that a written element looks unwritten in every probe is 2^-72


class Drawing:
    def __init__(
        self,
        function: Function,
        subject: Subject,
        palette: Palette,
        layout: Layout,
        device: torch.device,
        samples: int,
    ) -> None:
        self._function, self._layout, self._device = function, layout, device
        self._forms, self._params = subject.params, accepted(function, subject)
        self._dtype = getattr(torch, subject.dtype.name)
        self._parts = schedule.parts(subject.dtype)
        self._window = schedule.window_length(device.type == "cuda")
        self._small = schedule.small_calls(samples)
        self._rest = samples - sum(size * calls for size, calls in self._small)
        most = schedule.largest_call(subject.dtype, device.type == "cuda", len(palette) > 1)
        self._largest = next(schedule.large_calls(self._rest, most))
        self._searched = (samples - self._rest + _SEARCHED_CALLS * self._largest) * self._parts
        self._calls = 0

        self._settings = {name: values.to(device) for name, values in palette.settings.items()}
        self._groups, self._tensors = None, {}
        if len(palette) > 1:
            private = torch.Generator(device).manual_seed(0)
            groups = torch.empty(self._largest, dtype=torch.int32, device=device)
            groups.random_(len(palette), generator=private)
            self._groups = groups.to(torch.uint8).repeat_interleave(self._parts)
            self._tensors = {
                name: values.index_select(0, groups)
                for name, values in self._settings.items()
                if self._forms[name] == "tensor"
            }

    def count(self) -> Counts:
        counter = Counter(self._layout, self._device, self._searched)
        if self._layout.unwritten_is_allowed:
            counter.note(UNWRITTEN, *self._probe())
        return counter.count(self._batches(), prefilled=True)

    def _batches(self) -> Iterator[Batch]:
        for size, calls in self._small:
            span = Span(self._calls, size * self._parts, calls)
            rows = self._blank(self._empty(calls, size + -size % _ALIGNMENT))
            values = torch.cat([self._draw(row[:size]).clone() for row in rows])
            groups = None if self._groups is None else self._groups[: span.size].repeat(calls)
            yield Batch(values, groups, span, searched=True)
        buffer = self._empty(self._largest)
        for turn, size in enumerate(schedule.large_calls(self._rest, self._largest)):
            span = Span(self._calls, size * self._parts)
            groups = None if self._groups is None else self._groups[: span.size]
            searched = turn < _SEARCHED_CALLS
            window = slice(0, self._window) if searched else None
            yield Batch(self._draw(self._blank(buffer[:size])), groups, span, searched, window)

    def _probe(self) -> tuple[Batch, torch.Tensor]:
        """Where any integer is a fair draw: the elements that keep several fillings in a row."""
        size = self._largest - 1 or 1
        span, buffer = Span(self._calls, size), self._empty(size)
        kept = torch.ones(size, dtype=torch.bool, device=self._device)
        # The least likely values serve best, and no law has more than a few likely ones.
        likeliest = max(float(bins.mass.max()) for bins in self._layout.groups)
        for turn in range(math.ceil(_PROBE_BITS / -math.log2(min(likeliest, 1 / 16)))):
            filling = self._layout.unwritten ^ turn
            values = self._draw(buffer.fill_(filling))
            kept &= values == filling
            if not kept.any():
                break
        return Batch(values, None, span, searched=False), kept

    def _empty(self, *shape: int) -> torch.Tensor:
        return torch.empty(shape, dtype=self._dtype, device=self._device)

    def _blank(self, tensor: torch.Tensor) -> torch.Tensor:
        bits_of(flat_values(tensor)).fill_(self._layout.unwritten)
        return tensor

    def _draw(self, out: torch.Tensor) -> torch.Tensor:
        size = len(out)
        self._calls += 1
        result = output(out, call(self._function, out, self._arguments(size)))
        if result.numel() != size:
            raise InputError(f"the function resized its tensor from {size:,} to {result.numel():,}")
        return flat_values(result)

    def _arguments(self, size: int) -> dict[str, Any]:
        arguments = dict(self._params)
        for name in self._settings.keys() & arguments.keys():
            if name in self._tensors:
                values = self._tensors[name][:size]
                arguments[name] = values if 2 * size > self._largest else values.clone()
            else:
                values = self._settings[name][0].expand(size)
                arguments[name] = values if self._forms[name] == "expanded" else values.contiguous()
        return arguments
