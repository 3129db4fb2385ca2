"""Launching the samplers on CUDA."""

import math
from collections.abc import Callable, Sequence
from ctypes import addressof
from functools import cache

import torch
from torch import Tensor

from .. import keys
from ..keys import Key
from ..layout import Axis
from ..recipes import Kernel, Recipe
from . import flags
from .launch import Program
from .sample_kernel import Access, Layout, block_elements, is_dense, program

# Below this, indices and offsets fit in 32 bits with room for a block to run past the end.
NARROW = 2**31 - 2**16
# From this many elements, even the longest blocks fill a GPU several times over.
LONG = 2**23


def dense(recipe: Recipe) -> Callable[..., None]:
    """A launcher that fills `count` neighbouring elements, with scalar parameters."""
    kernel, words = recipe

    def launch(
        x: Tensor, address: int, count: int, generator: torch.Generator | None, seed: int | None
    ) -> None:
        device = x.get_device()
        key = keys.from_cuda(generator, device) if seed is None else keys.from_seed(seed, generator)
        in_memory = type(key) is not tuple
        compiled, block = _dense(kernel, not address % 16, count >= LONG, count > NARROW, in_memory)
        compiled.launch(
            device,
            -(-count // block),
            *(_key_words(key) if in_memory else key),
            count,
            address,
            *words,
        )

    return launch


@cache
def _dense(
    kernel: Kernel, aligned: bool, long: bool, wide: bool, key_in_memory: bool
) -> tuple[Program, int]:
    layout = Layout((Access(1, aligned),), 1, 1, long, wide, key_in_memory)
    return program(kernel, layout), block_elements(kernel, layout)


def strided(recipe: Recipe, axes: Sequence[Axis]) -> Callable[..., bool]:
    """A launcher that fills the tensor at the first address, reading those at the others."""
    kernel, count = recipe.kernel, math.prod(axis.size for axis in axes)
    places = [0, *(1 + i for i, parameter in enumerate(kernel.parameters) if parameter.stored)]
    checks = any(parameter.domain for parameter in kernel.parameters)
    geometry = [axis.size for axis in axes[1:]]
    geometry += (axis.strides[t] for t in range(len(places)) for axis in axes)

    @cache
    def choose(key_in_memory: bool, *aligned: bool) -> tuple[Program, int, list[int]]:
        layout = _layout(aligned, axes, count, key_in_memory)
        programs = -(-count // block_elements(kernel, layout))
        return program(kernel, layout), programs, [] if is_dense(layout) else geometry

    def launch(
        x: Tensor,
        addresses: Sequence[int],
        generator: torch.Generator | None,
        seed: int | None,
        key: Key | None,
    ) -> bool:
        device = x.get_device()
        if key is None:
            key = (
                keys.from_cuda(generator, device)
                if seed is None
                else keys.from_seed(seed, generator)
            )
        compiled, programs, rest = choose(type(key) is not tuple, *[not a % 16 for a in addresses])
        words = [0, *recipe.words]
        for place, address in zip(places, addresses, strict=True):
            words[place] = address
        flag = flags.lowered() if checks and not keys.capturing(device) else None
        if checks:
            words.append(0 if flag is None else addressof(flag))
        compiled.launch(device, programs, *_key_words(key), count, *words, *rest)
        return flag is None or not flags.is_raised(flag, device)

    return launch


def _key_words(key: Key) -> tuple[int, int]:
    return key if isinstance(key, tuple) else (key.data_ptr(), key.data_ptr() + 8)


def _layout(
    aligned: Sequence[bool], axes: Sequence[Axis], count: int, key_in_memory: bool
) -> Layout:
    *outer, inner = axes
    vector = math.gcd(inner.size, 16) if outer else 1
    accesses, reach = [], count
    for t, on_boundary in enumerate(aligned):
        stride = inner.strides[t]
        if stride == 1 and on_boundary:
            vector = math.gcd(vector, *(axis.strides[t] for axis in outer))
        accesses.append(Access(stride if stride < 2 else None, stride == 1 and on_boundary))
        reach = max(reach, sum(axis.size * axis.strides[t] for axis in axes))
    long = count >= LONG and len(axes) == len(aligned) == inner.strides[0] == 1
    return Layout(tuple(accesses), len(axes), vector, long, reach > NARROW, key_in_memory)
