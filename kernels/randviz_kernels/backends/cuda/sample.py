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


def dense(recipe: Recipe) -> Callable[[int, int], Callable[[int, Key], None]]:
    """`dense(recipe)(count, device)(address, key)` fills `count` neighbouring elements.

    The parameters are all numbers.
    """
    kernel, words = recipe.kernel, recipe.words

    @cache
    def choose(aligned: bool, long: bool, wide: bool, key_in_memory: bool) -> tuple[Program, Grid]:
        return _program(kernel, Layout((Access(1, aligned),), 1, 1, long, wide, key_in_memory))

    def for_size(count: int, device: int) -> Callable[[int, Key], None]:
        def prepare(aligned: bool, key_in_memory: bool) -> tuple[Program, int, tuple[int, ...]]:
            program, grid = choose(aligned, count >= LONG, count > NARROW, key_in_memory)
            programs, last = grid(count)
            return program, programs, words + last

        usual = prepare(True, False)

        def launch(address: int, key: Key) -> None:
            if type(key) is tuple and not address % 16:
                (program, programs, rest), both = usual, key
            else:
                program, programs, rest = prepare(not address % 16, type(key) is not tuple)
                both = key_words(key)
            program.launch(device, programs, (*both, count, address, *rest))

        return launch

    return for_size


def strided(recipe: Recipe, axes: Sequence[Axis]) -> Callable[..., bool]:
    """A launcher that fills the tensor at the first address, reading those at the others."""
    kernel, count = recipe.kernel, math.prod(axis.size for axis in axes)
    # The arguments: the key's two words, the count, the output, the parameters and any flag.
    first_words, checks = [0, 0, count, 0, *recipe.words], bool(kernel.checks)
    places, flag_place = [3, *(4 + i for i in kernel.tensors)], len(first_words)

    @cache
    def choose(key_in_memory: bool, *aligned: bool) -> tuple[Program, int, list[int]]:
        layout = layout_of(aligned, axes, key_in_memory)
        program, grid = _program(kernel, layout)
        programs, last = grid(count)
        return program, programs, [*first_words, *[0] * checks, *layout.geometry(axes), *last]

    def launch(x: Tensor, addresses: Sequence[int], key: Key, validate: Validate) -> bool:
        device, in_memory = x.get_device(), type(key) is not tuple
        program, programs, template = choose(in_memory, *[not a % 16 for a in addresses])
        words = template.copy()
        words[0], words[1] = key_words(key) if in_memory else key
        for number, place in enumerate(places):
            words[place] = addresses[number]
        if not (checks and validate):
            program.launch(device, programs, words)
            return True
        flag = Flag(device, validate)
        words[flag_place] = flag.address
        program.launch(device, programs, words)
        return flag.stayed_down()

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
