"""The kernel for a short formula: each program fills one block, with no loop."""

from functools import partial

import torch

from ...language.kernel import Kernel
from ...language.lanes import Lanes, interleave
from ...language.lowering import Elements
from .addressing import Layout
from .launch import Program
from .sample_parts import HELPERS, Body, argument_names, key_loads, neighbours
from .source import Source, function

WARPS = 4
# Philox blocks for each thread. More of them share the key schedule; fewer leave registers for
# loading tensor parameters, and spread a small tensor over the whole GPU.
FEW, MANY = 2, 8


def block_elements(kernel: Kernel, layout: Layout) -> int:
    return 32 * WARPS * (MANY if layout.long else FEW) * kernel.per_block


def program(kernel: Kernel, layout: Layout) -> Program:
    names = argument_names(kernel, layout)
    block, piece = (block_elements(kernel, x) for x in (layout, layout._replace(long=False)))
    # A mask that may end anywhere forbids vector stores, so only the last block has one.
    lines = [
        f"start = tl.program_id(0).to(tl.uint64) * {block}",
        *key_loads(layout.key_in_memory),
        f"if start + {block} <= count:",
        f"    whole(start, {', '.join(names)})",
        "else:",
        f"    for done in range(0, (count - start).to(tl.int32), {piece}):",
        f"        last(start + done, {', '.join(names)})",
    ]
    text = HELPERS
    for name, size in ("whole", block), ("last", piece):
        text += function(name, ["start", *names], _block(kernel, layout, size, name == "last"))
    return Program(kernel.name, text + function(kernel.name, names, lines), WARPS)


def _block(kernel: Kernel, layout: Layout, size: int, masked: bool) -> list[str]:
    source = Source()
    body = Body(kernel, layout, source)
    index = body.indices(size)

    def indices() -> Lanes:
        return body.word("start") + source.lanes(
            f"tl.arange(0, {size}).to(tl.uint64)", torch.uint64
        )

    def load(i: int) -> Lanes:
        return body.tensor(i, source.name(body.load(i, body.clamped(index) if masked else index)))

    def steps(blocks: int) -> Lanes:
        count = size // neighbours(kernel)
        numbers = source.lanes(f"tl.arange(0, {count}).to(tl.uint32) * {blocks}", torch.uint32)
        while blocks := blocks // 2:  # interleaving keeps a thread's blocks in that thread
            numbers = interleave(numbers, numbers + blocks)
        return numbers

    elements = Elements(size, indices, load, partial(body.shared_draw, steps))
    outcome = body.lowering(kernel.first).run(elements)
    body.store(index, outcome.value.value, body.inside(index) if masked else None)
    if outcome.valid is not None:
        source.line(f"report(invalid, {outcome.valid.value})")
    return source.lines
