"""Launching the samplers on CUDA."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

from torch import Tensor

from ...language.kernel import Kernel
from ...runtime.guards import Validate
from ...runtime.keys import Key
from ...runtime.layout import Axis
from ...runtime.recipes import Recipe
from . import sample_looped, sample_unrolled
from .addressing import LONG, NARROW, Access, Layout, layout_of
from .flags import Flag
from .launch import Program

# From a count of elements to the number of programs, and any last arguments.
Grid = Callable[[int], tuple[int, tuple[int, ...]]]


def dense(recipe: Recipe) -> Callable[..., None]:
    """A launcher that fills `count` neighbouring elements, with scalar parameters."""
    kernel, words = recipe.kernel, recipe.words

    @cache
    def choose(aligned: bool, long: bool, wide: bool, key_in_memory: bool) -> tuple[Program, Grid]:
        return _program(kernel, Layout((Access(1, aligned),), 1, 1, long, wide, key_in_memory))

    def launch(x: Tensor, address: int, count: int, key: Key) -> None:
        in_memory = type(key) is not tuple
        program, grid = choose(not address % 16, count >= LONG, count > NARROW, in_memory)
        programs, last = grid(count)
        both = key_words(key) if in_memory else key
        program.launch(x.get_device(), programs, *both, count, address, *words, *last)

    return launch


def strided(recipe: Recipe, axes: Sequence[Axis]) -> Callable[..., bool]:
    """A launcher that fills the tensor at the first address, reading those at the others."""
    kernel, count = recipe.kernel, math.prod(axis.size for axis in axes)
    places, checks = [0, *(1 + i for i in kernel.tensors)], kernel.checks

    @cache
    def choose(key_in_memory: bool, *aligned: bool) -> tuple[Program, int, list[int]]:
        layout = layout_of(aligned, axes, key_in_memory)
        program, grid = _program(kernel, layout)
        programs, last = grid(count)
        return program, programs, [*layout.geometry(axes), *last]

    def launch(x: Tensor, addresses: Sequence[int], key: Key, validate: Validate) -> bool:
        device = x.get_device()
        program, programs, rest = choose(type(key) is not tuple, *[not a % 16 for a in addresses])
        words = [0, *recipe.words]
        for place, address in zip(places, addresses, strict=True):
            words[place] = address
        flag = Flag(device, validate) if checks else None
        if flag:
            words.append(flag.address)
        program.launch(device, programs, *key_words(key), count, *words, *rest)
        return flag is None or flag.stayed_down()

    return launch


def _program(kernel: Kernel, layout: Layout) -> tuple[Program, Grid]:
    if kernel.is_short:
        block = sample_unrolled.block_elements(kernel, layout)
        return _source(kernel, layout), lambda count: (-(-count // block), ())

    def grid(count: int) -> tuple[int, tuple[int, ...]]:
        pieces, programs = sample_looped.pieces(kernel, count)
        return programs, (pieces,)

    return _source(kernel, layout._replace(long=False)), grid


@lru_cache(maxsize=512)
def _source(kernel: Kernel, layout: Layout) -> Program:
    write = sample_unrolled.program if kernel.is_short else sample_looped.program
    return write(kernel, layout)


def key_words(key: Key) -> tuple[int, int]:
    return key if isinstance(key, tuple) else (key.data_ptr(), key.data_ptr() + 8)
