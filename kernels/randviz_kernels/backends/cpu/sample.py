"""Launching the samplers on the CPU."""

import math
import struct
from array import array
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from ...language.kernel import Kernel
from ...runtime.keys import Key
from ...runtime.layout import Axis
from ...runtime.recipes import Recipe
from . import jobs, pages, threads
from .cache import Native, has, load
from .jobs import TASK_ELEMENTS

# An ordinary store reads its line first. An output that would not stay in the caches anyway is
# written past them: from the first size, or from the second for each thread if that is more.
STREAMED_BYTES, STREAMED_BYTES_PER_THREAD = 2**25, 2**23


def dense(recipe: Recipe) -> Callable[[int, int], Callable[[int, Any], None]]:
    """`dense(recipe)(count, device)(address, key)` fills `count` neighbouring elements.

    The parameters are all numbers.
    """
    native, size = cache(partial(_compile, recipe.kernel)), recipe.kernel.dtype.itemsize
    pack, words = struct.Struct(f"{8 * jobs.COUNT}x4Q").pack, array("Q", recipe.words).tobytes()

    def for_size(count: int, device: int) -> Callable[[int, Any], None]:
        def launch(address: int, key: tuple[int, int]) -> None:
            job = pack(count, key[0], key[1], address) + words
            if count <= TASK_ELEMENTS:
                native(key[1] != 0).call_on_bytes(job)
                return
            shared = array("Q", job)
            if count * size >= pages.LEAST_BYTES:
                pages.about_to_fill(address, count * size)
                shared[jobs.PAST_CACHE] = _outgrows_the_caches(count * size)
            threads.run(native(key[1] != 0), shared.buffer_info()[0], -(-count // TASK_ELEMENTS))

        return launch

    return for_size


def strided(recipe: Recipe, axes: Sequence[Axis]) -> Callable[..., bool]:
    """A launcher that fills the tensor at the first address, reading those at the others."""
    kernel, count = recipe.kernel, math.prod(axis.size for axis in axes)
    native, tiler = cache(partial(_compile, kernel)), None
    template = array("Q", (0, 0, 0, count, 0, 0, 0, *recipe.words))
    template.extend([0] * (jobs.SAMPLING_WORDS - len(template)))
    dtypes = {jobs.OUT: kernel.dtype} | {jobs.OUT + 1 + i: t for i, t in kernel.tensors.items()}
    if len(axes) > 1 or set(axes[0].strides) != {1}:
        template.extend((0, len(axes), len(dtypes), *(axis.size for axis in axes[::-1])))
        for i, (place, dtype) in enumerate(dtypes.items()):
            size = dtype.itemsize
            template.extend((place, size, *(axis.strides[i] * size for axis in axes[::-1])))
        tiler = load("randviz_tiles", "tile_loop.build")
    is_dense = 1 + sum((axis.size - 1) * axis.strides[0] for axis in axes) == count
    dense_bytes = is_dense * count * kernel.dtype.itemsize

    def launch(x: Tensor, addresses: Sequence[int], key: Key, validate: bool) -> bool:
        job = template[:]
        job[jobs.KEY], job[jobs.STREAM] = key if isinstance(key, tuple) else key.tolist()
        for place, address in zip(dtypes, addresses, strict=True):
            job[place] = address
        sampler = native(job[jobs.STREAM] != 0)
        if tiler:
            job[jobs.KERNEL] = sampler.task
        if dense_bytes >= pages.LEAST_BYTES:
            pages.about_to_fill(addresses[0], dense_bytes)
            job[jobs.PAST_CACHE] = not tiler and _outgrows_the_caches(dense_bytes)
        threads.run(tiler or sampler, job.buffer_info()[0], -(-count // TASK_ELEMENTS))
        return not (validate and job[jobs.INVALID])

    return launch


def _outgrows_the_caches(size: int) -> bool:
    return size >= max(STREAMED_BYTES, STREAMED_BYTES_PER_THREAD * torch.get_num_threads())


def _compile(kernel: Kernel, is_from_generator: bool) -> Native:
    """With `seed=` the stream is 0."""
    uses_aes = is_from_generator and has("aes")
    return load(
        kernel.name, "sample_loop.build", kernel, uses_aes, identity=(kernel.digest, uses_aes)
    )
