"""Launching the samplers on the CPU."""

import math
from array import array
from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

from .. import keys
from ..keys import Key
from ..layout import Axis
from ..recipes import Kernel, Recipe
from . import jobs, threads
from .cache import Native, load
from .jobs import TASK_ELEMENTS


def dense(recipe: Recipe) -> Callable[..., None]:
    """A launcher that fills `count` neighbouring elements, with scalar parameters."""
    kernel, words = recipe
    native = _compile(kernel)

    def launch(
        x: Tensor, address: int, count: int, generator: torch.Generator | None, seed: int | None
    ) -> None:
        key, stream = keys.from_cpu(generator) if seed is None else keys.from_seed(seed, generator)
        job = array("Q", (0, 0, 0, count, key, stream, address, *words))
        if count < TASK_ELEMENTS:
            native.call(job.buffer_info()[0])
        else:
            threads.run(native, job.buffer_info()[0], count // TASK_ELEMENTS)

    return launch


def strided(
    recipe: Recipe,
    operands: Sequence[Tensor],
    axes: Sequence[Axis],
    generator: torch.Generator | None,
    seed: int | None,
    key: Key | None,
) -> bool:
    """Fill the first operand, reading the others. Returns whether their values were valid."""
    kernel, words = recipe
    if key is None:
        key = keys.from_cpu(generator) if seed is None else keys.from_seed(seed, generator)
    count = math.prod(axis.size for axis in axes)
    job = array(
        "Q", (0, 0, 0, count, *(key.tolist() if isinstance(key, Tensor) else key), 0, *words)
    )
    job.extend([0] * (jobs.SAMPLING_WORDS - len(job)))
    places = [jobs.OUT, *(jobs.OUT + 1 + i for i, p in enumerate(kernel.parameters) if p.stored)]
    for place, operand in zip(places, operands, strict=True):
        job[place] = operand.data_ptr()
    native = _compile(kernel)
    if len(axes) > 1 or set(axes[0].strides) != {1}:
        job.extend((native.address, len(axes), len(operands), *(a.size for a in axes[::-1])))
        for i, (place, operand) in enumerate(zip(places, operands, strict=True)):
            size = operand.element_size()
            job.extend((place, size, *(axis.strides[i] * size for axis in axes[::-1])))
        native = _tiler()
    threads.run(native, job.buffer_info()[0], count // TASK_ELEMENTS)
    return not job[jobs.INVALID]


@cache
def _compile(kernel: Kernel) -> Native:
    identity = kernel.name, kernel.width, kernel.parameters
    return load(kernel.name, "sample_loop.build", kernel, identity=identity)


@cache
def _tiler() -> Native:
    return load("randviz_tiles", "tile_loop.build")
