"""Finding the last of several programs to finish, with a counter that nothing has cleared.

Clearing it would take another launch, and a counter kept between calls could be shared by two
streams or outlive a CUDA graph's memory pool. So a counter in use carries a mark in its upper 48
bits. Fresh memory is taken not to hold that mark: the last program removes it, and read as any
float type it holds a NaN that no arithmetic gives.
"""
# mypy: ignore-errors
# (Triton evaluates annotations, and its functions take no Python types.)

import triton
import triton.language as tl

MARK = tl.constexpr(0x7FF5_A3C9_7FB6_0000)


@triton.jit
def is_last(counter, seen, programs):
    """Whether all the others have arrived. If so, their stores can be read.

    `seen` is what this program read from the counter at any time before.
    """
    # This starts the counter, and fails if another program has.
    unmarked = tl.where(seen >> 16 == MARK >> 16, 0, seen)
    tl.atomic_cas(counter, unmarked, tl.full([], MARK, tl.int64), sem="relaxed")
    tl.debug_barrier()  # one thread counts for the program, after every thread's stores
    last = (tl.atomic_add(counter, 1, sem="acq_rel") & 0xFFFF) == programs - 1
    if last:
        tl.store(counter, 0)
    return last
