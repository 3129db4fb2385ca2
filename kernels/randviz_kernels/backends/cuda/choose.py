"""Launching the kernel that draws indices on CUDA."""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

from ...choice.job import Shape, Sharing, Variant
from ...runtime.guards import Validate
from ...runtime.keys import Key
from . import arrivals, choose_short
from .choose_source import Cut, blocks_at_once, program
from .flags import Flag
from .launch import Program
from .reduce import allocator
from .sample import key_words
from .sample_parts import VECTOR_BYTES
from .tiling import power_of_two

# Rows are split until there are about this many programs, which is two for each of a large GPU's
# multiprocessors. Beyond the second number, a program takes several rows in turn.
FEWEST_PROGRAMS, MOST_PROGRAMS = 256, 2**14
# The most summaries that a thread reads at once. Each further turn takes about 0.4 us.
MOST_SUMMARIES = 8


def block_size(count: int, dtype: torch.dtype) -> int:
    """So that neither a block nor the list of blocks takes long to search."""
    return 32 if count <= 2**10 else 128 if count <= 2**19 else 2048 // dtype.itemsize


def _most_warps(variant: Variant, shape: Shape) -> int:
    """Fewer warps agree on a sum sooner. More pay where one program reads a long row again."""
    names = {option.name for option in variant.options}
    reads_again = "top_k" not in names and not names.isdisjoint(("top_p", "min_p"))
    return 16 if reads_again and shape.length > 2**16 and shape.rows <= FEWEST_PROGRAMS // 2 else 8


def launcher(variant: Variant, shape: Shape) -> Callable[..., bool]:
    """`launch(x, result, key, options, validate)` returns False if it found a bad row."""
    if choose_short.takes(variant, shape):
        return choose_short.launcher(variant, shape)
    size = variant.dtype.itemsize
    has_whole_vectors = not (shape.pitch % VECTOR_BYTES or shape.length * size % VECTOR_BYTES)

    @cache
    def prepare(
        aligned: bool, key_in_memory: bool
    ) -> tuple[Program, int, Callable[..., Tensor], Sharing]:
        ragged = not (aligned and has_whole_vectors)
        blocks = -(-(shape.length + ragged * (VECTOR_BYTES // size - 1)) // variant.block)
        warps = min(
            _most_warps(variant, shape), power_of_two(-(-blocks // blocks_at_once(variant, 1)))
        )
        tile = blocks_at_once(variant, warps)
        tiles = -(-blocks // tile)
        chunk = tile * -(-tiles // max(1, FEWEST_PROGRAMS // shape.rows))
        sharing = Sharing(blocks, -(-blocks // chunk), chunk, -(-shape.rows // MOST_PROGRAMS))
        stretch = min(max(power_of_two(blocks), 32 * warps), MOST_SUMMARIES * 32 * warps)
        kernel = program(variant, Cut(warps, stretch, sharing.batch > 1, ragged, key_in_memory))
        new_scratch = allocator((sharing.scratch_bytes(variant, shape),), torch.uint8)
        return kernel, sharing.groups(shape) * sharing.splits, new_scratch, sharing

    def launch(
        x: Tensor, result: int, key: Key, options: Sequence[int], validate: Validate
    ) -> bool:
        device, source = x.get_device(), x.data_ptr()
        kernel, programs, new_scratch, sharing = prepare(
            not source % VECTOR_BYTES, type(key) is not tuple
        )
        scratch = new_scratch(x)
        flag = Flag(device, validate)
        counters = arrivals.counters(device, shape.rows) if sharing.splits > 1 else 0
        addresses = source, result, scratch.data_ptr(), counters, flag.address
        kernel.launch(device, programs, (*key_words(key), *addresses, *shape, *sharing, *options))
        return flag.stayed_down()

    return launch
