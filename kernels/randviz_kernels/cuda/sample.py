"""Launching the samplers on CUDA."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import torch
from torch import Tensor

from .. import keys
from ..keys import Key
from ..layout import Axis
from ..recipes import Kernel, Recipe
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


def strided(
    recipe: Recipe,
    operands: Sequence[Tensor],
    axes: Sequence[Axis],
    generator: torch.Generator | None,
    seed: int | None,
    key: Key | None,
) -> bool:
    """Fill the first operand, reading the others. Returns whether their values were valid."""
    kernel, out = recipe.kernel, operands[0]
    device = out.get_device()
    if key is None:
        key = keys.from_cuda(generator, device) if seed is None else keys.from_seed(seed, generator)
    count, addresses = math.prod(axis.size for axis in axes), [x.data_ptr() for x in operands]
    layout = _layout(
        tuple(a % 16 == 0 for a in addresses), tuple(axes), count, isinstance(key, Tensor)
    )
    tensors = iter(addresses[1:])
    arguments = [*_key_words(key), count, addresses[0]]
    arguments += (
        next(tensors) if p.stored else w
        for p, w in zip(kernel.parameters, recipe.words, strict=True)
    )
    invalid = None
    if any(parameter.domain for parameter in kernel.parameters):
        invalid = out.new_zeros((), dtype=torch.int32)
        arguments.append(invalid.data_ptr())
    if not is_dense(layout):
        arguments += (axis.size for axis in axes[1:])
        arguments += (axis.strides[t] for t in range(len(operands)) for axis in axes)
    program(kernel, layout).launch(device, -(-count // block_elements(kernel, layout)), *arguments)
    return invalid is None or keys.capturing(device) or not invalid.item()


def _key_words(key: Key) -> tuple[int, int]:
    return key if isinstance(key, tuple) else (key.data_ptr(), key.data_ptr() + 8)


@lru_cache(maxsize=1024)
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
