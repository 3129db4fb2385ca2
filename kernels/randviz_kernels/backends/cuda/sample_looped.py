"""The kernel for a long formula, or one with control flow: each program is a warp with a loop.

A warp makes the first attempt at its elements a piece at a time, and each thread keeps a bit for
every element that it rejected. Each thread then retries its own, one at a time. A retry thus costs
one element's work in each thread, where repeating the piece would cost that of all its elements.
"""

from functools import partial, reduce
from operator import or_

import torch
from torch import uint32, uint64

from ...language.kernel import Kernel
from ...language.lanes import Lanes, constant, where
from ...language.lowering import Elements, Lowering
from ...language.rng import OWN_IN_RETRIES
from .addressing import Layout
from .launch import Program
from .sample_parts import HELPERS, Body, argument_names, key_loads, neighbours
from .source import function
from .warp import THREADS, Variable, Warp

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
    warp, size = Warp(), THREADS * neighbours(kernel)
    body = Body(kernel, layout, warp)
    formula = body.lowering(kernel.first)
    warp.line(f"begin = tl.program_id(0).to(tl.uint64) * pieces.to(tl.uint64) * {size}")
    warp.line(f"needed = (count.to(tl.uint64) - begin + {size - 1}) // {size}")
    pending = warp.variable(constant(warp, 0, uint64), 1)
    with warp.block("for piece in range(tl.minimum(pieces, needed).to(tl.int32)):"):
        warp.line(f"start = begin + piece * {size}")
        if (rejected := _first_attempt(body, warp, formula)) is not None:
            bits = [where(x, constant(warp, 1 << i, uint32), 0) for i, x in enumerate(rejected)]
            shift = warp.lanes(f"tl.cast(piece * {len(bits)}, tl.uint64)", uint64)
            warp.write(pending, warp.read(pending) | reduce(or_, bits).to(uint64) << shift)
    if kernel.retry:
        warp.begin_if_any(warp.read(pending) > 0)
        _retries(body, warp, pending)
    names, lines = (
        [*argument_names(kernel, layout), "pieces"],
        key_loads(layout.key_in_memory) + warp.lines,
    )
    return Program(kernel.name, HELPERS + function(kernel.name, names, lines), warps=1)


def _first_attempt(body: Body, warp: Warp, formula: Lowering) -> list[Lanes] | None:
    """For the piece at `start`. Returns whether each of a thread's elements was rejected."""
    kernel, each = body.kernel, neighbours(body.kernel)
    size = THREADS * each
    # A mask that may end anywhere forbids vector accesses, so the last piece has scalar ones.
    whole, together = f"if start + {size} <= count:", body.indices(size)

    def singly() -> tuple[str, ...]:
        numbers = body.word("start") + warp.numbered(each, uint64)
        return tuple(warp.name(f"{x}.to({body.layout.integer})") for x in numbers.value)

    loaded = {i: tuple(warp.fresh_name() for _ in range(each)) for i in kernel.tensors}
    if loaded:
        with warp.block(whole):
            for i, names in loaded.items():
                warp.assign(names, warp.split(warp.name(body.load(i, together)), each))
        with warp.block("else:"):
            for i, names in loaded.items():
                warp.assign(names, [body.load(i, body.clamped(index)) for index in singly()])

    elements = Elements(
        each,
        lambda: body.word("start") + warp.numbered(each, uint64),
        lambda i: body.tensor(i, loaded[i]),
        partial(body.shared_draw, lambda blocks: warp.numbered(blocks, uint32)),
    )
    value, valid, rejected, _ = formula.run(elements)
    with warp.block(whole):
        body.store(together, warp.join(value.value))
    with warp.block("else:"):
        for index, one in zip(singly(), value.value, strict=True):
            body.store(index, one, body.inside(index))
    if valid is not None:
        warp.line(f"report(invalid, {' & '.join(valid.value)})")
    return None if rejected is None else [Lanes(warp, (x,), torch.bool) for x in rejected.value]


def _retries(body: Body, warp: Warp, pending: Variable) -> None:
    kernel, each = body.kernel, neighbours(body.kernel)
    assert kernel.retry
    formula, start = body.lowering(kernel.retry), constant(warp, OWN_IN_RETRIES, uint32)
    warp.line("tl.debug_barrier()  # the first attempt's stores come before these")
    position = warp.variable(start, 1)

    warp.begin_loop()
    waiting = warp.read(pending)
    lowest = waiting & -waiting
    # The exponent of a power of two is the number of its bit.
    bit = ((lowest.to(torch.float32).view(uint32) >> 23) - 127) & (MOST_FOR_A_THREAD - 1)
    offset = (bit & -each % 2**32) * THREADS + warp.numbered(1, uint32) * each + (bit & each - 1)
    number = Lanes(warp, "begin", uint64) + offset.to(uint64)
    index = warp.name(f"{number.value[0]}.to({body.layout.integer})")
    active = (waiting > 0) & Lanes(warp, (warp.name(body.inside(index)),), torch.bool)

    def load(i: int) -> Lanes:
        return body.tensor(i, (warp.name(body.load(i, body.clamped(index))),))

    elements = Elements(1, lambda: number, load, None, warp.read(position), active)
    value, _, rejected, after = formula.run(elements)
    assert rejected is not None and after is not None
    body.store(index, value.value[0], (active & ~rejected).value[0])
    warp.write(position, where(rejected, after, start))
    warp.write(pending, where(rejected, waiting, waiting ^ lowest))
    warp.repeat_if_any(warp.read(pending) > 0)
