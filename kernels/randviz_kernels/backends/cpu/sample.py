"""Launching the samplers on the CPU."""

import math
from array import array
from collections.abc import Callable, Sequence

from torch import Tensor

from ...language.kernel import Kernel
from ...runtime.keys import Key
from ...runtime.layout import Axis
from ...runtime.recipes import Recipe
from . import jobs, threads
from .cache import Native, load
from .jobs import TASK_ELEMENTS


def dense(recipe: Recipe) -> Callable[..., None]:
    """A launcher that fills `count` neighbouring elements, with scalar parameters."""
    native, words = _compile(recipe.kernel), recipe.words

    def launch(x: Tensor, address: int, count: int, key: tuple[int, int]) -> None:
        job = array("Q", (0, 0, count, key[0], key[1], address, *words))
        if count <= TASK_ELEMENTS:
            native.call(job.buffer_info()[0])
        else:
            threads.run(native, job.buffer_info()[0], -(-count // TASK_ELEMENTS))

    return launch


def strided(recipe: Recipe, axes: Sequence[Axis]) -> Callable[..., bool]:
    """A launcher that fills the tensor at the first address, reading those at the others."""
    kernel, count = recipe.kernel, math.prod(axis.size for axis in axes)
    natives = [_compile(kernel)]  # the last is run; the tiler calls the first by its address
    template = array("Q", (0, 0, count, 0, 0, 0, *recipe.words))
    template.extend([0] * (jobs.SAMPLING_WORDS - len(template)))
    dtypes = {jobs.OUT: kernel.dtype} | {jobs.OUT + 1 + i: t for i, t in kernel.tensors.items()}
    if len(axes) > 1 or set(axes[0].strides) != {1}:
        template.extend((natives[0].task, len(axes), len(dtypes), *(a.size for a in axes[::-1])))
        for i, (place, dtype) in enumerate(dtypes.items()):
            size = dtype.itemsize
            template.extend((place, size, *(axis.strides[i] * size for axis in axes[::-1])))
        natives.append(load("randviz_tiles", "tile_loop.build"))

    def launch(x: Tensor, addresses: Sequence[int], key: Key, validate: bool) -> bool:
        job = template[:]
        job[jobs.KEY], job[jobs.STREAM] = key if isinstance(key, tuple) else key.tolist()
        for place, address in zip(dtypes, addresses, strict=True):
            job[place] = address
        threads.run(natives[-1], job.buffer_info()[0], -(-count // TASK_ELEMENTS))
        return not (validate and job[jobs.INVALID])

    return launch


def _compile(kernel: Kernel) -> Native:
    return load(kernel.name, "sample_loop.build", kernel, identity=kernel.digest)
