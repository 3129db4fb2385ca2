"""The kernel for a long formula, or one with control flow: each program is a warp with a loop.

A warp makes the first attempt at its elements a piece at a time, and each thread keeps a bit for
every element that it rejected. Each thread then retries its own, one at a time. A retry thus costs
one element's work in each thread, where repeating the piece would cost that of all its elements.
"""

import torch

from ...language.kernel import Kernel
from ...language.lanes import Lanes, where
from ...language.lowering import Elements
from ...language.rng import OWN_IN_RETRIES
from .addressing import Layout
from .launch import Program
from .sample_parts import HELPERS, Body, argument_names, key_loads, neighbours
from .source import function

# One warp decides its branches without shared memory, and waits for no other's retries.
THREADS = 32
# The bits of a thread's word of rejections.
MOST_FOR_A_THREAD = 64
# Enough to fill a GPU twice. A smaller tensor gives each program fewer pieces.
LEAST_PROGRAMS = 8192


def pieces(kernel: Kernel, count: int) -> tuple[int, int]:
    """How many pieces each program takes, and how many programs there are."""
    each = neighbours(kernel)
    taken = min(max(1, count // (THREADS * each * LEAST_PROGRAMS)), MOST_FOR_A_THREAD // each)
    return taken, -(-count // (taken * THREADS * each))


def program(kernel: Kernel, layout: Layout) -> Program:
    """After the usual arguments comes the number of pieces."""
    body, each = Body(kernel, layout), neighbours(kernel)
    source, size = body.source, THREADS * each
    formula = body.lowering(kernel.first)
    source.line(f"begin = tl.program_id(0).to(tl.uint64) * pieces.to(tl.uint64) * {size}")
    source.line(f"pending = tl.zeros([{THREADS}], tl.uint64)")
    source.line(f"needed = (count.to(tl.uint64) - begin + {size - 1}) // {size}")
    with source.block("for piece in range(tl.minimum(pieces, needed).to(tl.int32)):"):
        source.line(f"start = begin + piece * {size}")
        index = body.indices(size)
        # A mask that may end anywhere forbids vector accesses, so only the last piece has one.
        whole = f"if start + {size} <= count:"
        if kernel.tensors:
            for header in whole, "else:":
                with source.block(header):
                    at = index if header == whole else body.clamped(index)
                    for i in kernel.tensors:
                        source.line(f"tensor{i} = {body.load(i, at)}")
        value, valid, rejected, _ = formula.run(body.elements(size, "tensor{}".format))
        for header in whole, "else:":
            with source.block(header):
                body.store(index, value, None if header == whole else body.inside(index))
        if valid is not None:
            source.line(f"report(invalid, {valid.value})")
        if rejected is not None:
            bits = f"tl.where({rejected.value}, 1 << tl.arange(0, {size}) % {each}, 0)"
            own = f"tl.sum(tl.reshape({bits}, [{THREADS}, {each}]), 1).to(tl.uint64)"
            source.line(f"pending |= {own} << tl.cast(piece * {each}, tl.uint64)")
    if kernel.retry:
        with source.block("if tl.max((pending != 0).to(tl.int32)) != 0:"):
            _retries(body, each)
    names, lines = [*argument_names(kernel, layout), "pieces"], key_loads(layout) + source.lines
    return Program(kernel.name, HELPERS + function(kernel.name, names, lines), warps=1)


def _retries(body: Body, each: int) -> None:
    kernel, source = body.kernel, body.source
    assert kernel.retry
    formula = body.lowering(kernel.retry)
    source.line("tl.debug_barrier()  # the first attempt's stores come before these")
    pending = source.variable(Lanes(source, "pending", torch.uint64), THREADS)
    start = source.lanes(f"tl.full([], {OWN_IN_RETRIES}, tl.uint32)", torch.uint32)
    position = source.variable(start, THREADS)

    source.begin_loop()
    waiting = source.read(pending)
    lowest = waiting & -waiting
    # The exponent of a power of two is the number of its bit.
    bit = ((lowest.to(torch.float32).view(torch.uint32) >> 23) - 127) & (MOST_FOR_A_THREAD - 1)
    thread = source.lanes(f"tl.arange(0, {THREADS}).to(tl.uint32)", torch.uint32)
    offset = (bit & -each % 2**32) * THREADS + thread * each + (bit & each - 1)
    number = Lanes(source, "begin", torch.uint64) + offset.to(torch.uint64)
    index = source.name(f"{number.value}.to({body.layout.integer})")
    active = (waiting > 0) & source.lanes(body.inside(index), torch.bool)

    load = body.loader(lambda i: body.load(i, body.clamped(index)))
    elements = Elements(THREADS, lambda: number, load, None, source.read(position), active)
    value, _, rejected, after = formula.run(elements)
    assert rejected is not None and after is not None
    body.store(index, value, (active & ~rejected).value)
    source.write(position, where(rejected, after, start))
    source.write(pending, where(rejected, waiting, waiting ^ lowest))
    source.repeat_if_any(source.read(pending) > 0, by_element=True)
