"""Filling a box out of a larger tensor with the values that the whole tensor would get there."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..language import window
from ..language.kernel import Kernel, Parameter
from . import general, layout
from .guards import Validate
from .keys import Key
from .layout import Axis
from .recipes import Declaration, Recipe


class Box(NamedTuple):
    """Runs of `length` neighbours in a stream of `total` elements, the first at `first`.

    They repeat along each of `axes`, outermost first.
    """

    total: int
    first: int
    length: int
    axes: tuple[Axis, ...]

    @staticmethod
    def of(whole: Sequence[int], offsets: Sequence[int], shape: Sequence[int]) -> "Box":
        strides = layout.dense_strides(whole)
        axes = layout.merged(layout.axes_of(shape, strides))
        length = axes.pop().size if axes and axes[-1].strides == (1,) else 1
        first = sum(offset * stride for offset, stride in zip(offsets, strides, strict=True))
        return Box(math.prod(whole), first, length, tuple(axes))


def fill_box(
    law: Declaration, x: Tensor, params: Sequence[Any], box: Box, validate: Validate, key: Key
) -> None:
    """x and the parameters that are tensors have the box's shape."""
    granule = window.GRANULE >> x.is_complex()
    steps = [axis.strides[0] for axis in box.axes]
    if not any(n % granule for n in (box.first, *steps, box.length if steps else 0)):
        general.run(_Shifted(law, box), x, params, None, 0, validate, key)
        return
    # Runs that start inside a granule are drawn with some of their neighbours, and then cut out.
    wider = box._replace(length=(box.length + 2 * granule - 2) // granule * granule)
    shape = (*(axis.size for axis in box.axes), wider.length)

    def padded(param: Tensor) -> Tensor:
        """The neighbours take the first element's value, which is as valid as any."""
        runs = param.reshape(*shape[:-1], box.length)
        wide = runs[(0,) * runs.dim()].expand(shape).contiguous()
        for rows, columns in _by_start(box, granule):
            wide[(*rows, columns)] = runs[rows]
        return wide

    drawn, runs = x.new_empty(shape), x if x.is_contiguous() else x.new_empty(x.shape)
    given = [padded(value) if isinstance(value, Tensor) else value for value in params]
    general.run(_Shifted(law, wider), drawn, given, None, 0, validate, key)
    for rows, columns in _by_start(box, granule):
        runs.view(*shape[:-1], box.length)[rows] = drawn[(*rows, columns)]
    if runs is not x:
        x.copy_(runs)


def _by_start(box: Box, granule: int) -> Iterator[tuple[tuple[slice, ...], slice]]:
    """Each set of runs that start equally far into a granule, and their place in the wider runs."""
    periods = [granule // math.gcd(axis.strides[0], granule) for axis in box.axes]
    turns = (range(min(axis.size, period)) for axis, period in zip(box.axes, periods, strict=True))
    for places in itertools.product(*turns):
        start = box.first + sum(
            i * axis.strides[0] for i, axis in zip(places, box.axes, strict=True)
        )
        rows = tuple(slice(i, None, period) for i, period in zip(places, periods, strict=True))
        yield rows, slice(start % granule, start % granule + box.length)


@lru_cache(maxsize=4096)  # plans are found by the identity of their law
class _Shifted(Declaration):
    """A law whose kernels draw one box of its stream."""

    def __init__(self, law: Declaration, box: Box) -> None:
        vars(self).update(vars(law))
        self._box = box

    def recipe(
        self, dtype: torch.dtype, params: Sequence[Any], validate: Validate = True
    ) -> Recipe:
        recipe, box, parts = (
            super().recipe(dtype, params, validate),
            self._box,
            1 + dtype.is_complex,
        )
        granules = box.length * parts * math.prod(axis.size for axis in box.axes) // window.GRANULE
        if box.axes and granules >= window.MOST_GRANULES:
            raise ValueError("a shard in several pieces may have at most 2^35 elements")
        axes = [(axis.size, axis.strides[0] * parts) for axis in reversed(box.axes)]
        words = window.words_of(box.first * parts, box.length * parts, axes)
        form = window.Form(len(axes), box.total * parts <= 2**32)
        kernel = _for_a_shard(recipe.kernel, form, len(words))
        return recipe._replace(kernel=kernel, words=(*recipe.words, *words))


@lru_cache(maxsize=512)
def _for_a_shard(kernel: Kernel, form: window.Form, words: int) -> Kernel:
    parameters = *kernel.parameters, *[Parameter(torch.uint64)] * words
    return replace(kernel, parameters=parameters, shard=form)
