"""Launching the samplers on the CPU."""

import math
from array import array
from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

from .. import keys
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
        job = array("Q", (0, 0, count, key, stream, address, *words))
        if count <= TASK_ELEMENTS:
            native.call(job.buffer_info()[0])
        else:
            threads.run(native, job.buffer_info()[0], -(-count // TASK_ELEMENTS))

    return launch


def strided(recipe: Recipe, axes: Sequence[Axis]) -> Callable[..., bool]:
    """A launcher that fills the tensor at the first address, reading those at the others."""
    kernel, words = recipe
    native, count = _compile(kernel), math.prod(axis.size for axis in axes)
    template = array("Q", (0, 0, count, 0, 0, 0, *words))
    template.extend([0] * (jobs.SAMPLING_WORDS - len(template)))
    dtypes = {jobs.OUT: kernel.dtype}
    dtypes |= {jobs.OUT + 1 + i: p.stored for i, p in enumerate(kernel.parameters) if p.stored}
    if len(axes) > 1 or set(axes[0].strides) != {1}:
        template.extend((native.task, len(axes), len(dtypes), *(a.size for a in axes[::-1])))
        for i, (place, dtype) in enumerate(dtypes.items()):
            size = dtype.itemsize
            template.extend((place, size, *(axis.strides[i] * size for axis in axes[::-1])))
        native = _tiler()

    def launch(
        x: Tensor,
        addresses: Sequence[int],
        generator: torch.Generator | None,
        seed: int | None,
        key: Tensor | None,
    ) -> bool:
        job = template[:]
        if key is None:
            drawn = keys.from_cpu(generator) if seed is None else keys.from_seed(seed, generator)
        job[jobs.KEY], job[jobs.STREAM] = drawn if key is None else key.tolist()
        for place, address in zip(dtypes, addresses, strict=True):
            job[place] = address
        threads.run(native, job.buffer_info()[0], -(-count // TASK_ELEMENTS))
        return not job[jobs.INVALID]

    return launch


@cache
def _compile(kernel: Kernel) -> Native:
    identity = kernel.name, kernel.width, kernel.parameters
    return load(kernel.name, "sample_loop.build", kernel, identity=identity)


@cache
def _tiler() -> Native:
    return load("randviz_tiles", "tile_loop.build")
