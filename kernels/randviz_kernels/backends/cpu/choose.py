"""Launching the kernel that draws indices on the CPU."""

from array import array
from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

from ...choice.job import WORDS, Shape, Sharing, Variant
from ...runtime.internals import empty_strided_cpu
from ...runtime.keys import Key
from . import threads
from .cache import load

# A task reads about this many elements, which hides the cost of waking a thread.
TASK_ELEMENTS = 2**15
_INVALID = WORDS.index("invalid")


def block_size(count: int, dtype: torch.dtype) -> int:
    """A short row is padded to a whole block."""
    return 16 if count <= 64 else 128


def launcher(variant: Variant, shape: Shape) -> Callable[..., bool]:
    """`launch(x, result, key, options, validate)` returns False if it found a bad row."""
    kernel = load(variant.name, "choose_loop.build", variant)

    @cache
    def prepare(thread_count: int) -> tuple[Sharing, int, int]:
        blocks = -(-shape.length // variant.block)
        is_split = thread_count > 1 and shape.rows < 4 * thread_count
        chunk = TASK_ELEMENTS // variant.block if is_split else blocks
        batch = max(1, TASK_ELEMENTS // (blocks * variant.block))
        sharing = Sharing(blocks, -(-blocks // chunk), chunk, batch)
        tasks = sharing.groups(shape) * sharing.splits
        return sharing, tasks, sharing.scratch_bytes(variant, shape)

    def launch(x: Tensor, result: int, key: Key, options: Sequence[int], validate: bool) -> bool:
        sharing, tasks, size = prepare(torch.get_num_threads())
        scratch = empty_strided_cpu((size,), (1,), torch.uint8)
        counters = array("Q", bytes(8 * shape.rows if sharing.splits > 1 else 0))
        key_words = key if isinstance(key, tuple) else key.tolist()
        addresses = x.data_ptr(), result, scratch.data_ptr(), counters.buffer_info()[0]
        job = array("Q", (*key_words, *addresses, 0, *shape, *sharing, *options, 0))
        address = job.buffer_info()[0]
        job[_INVALID] = address + 8 * (len(job) - 1)
        threads.run(kernel, address, tasks)
        return not (validate and job[-1])

    return launch
