"""The kernel for a short formula: each program fills one block, with no loop."""

from ...language.kernel import Kernel
from .addressing import Layout
from .launch import Program
from .sample_parts import HELPERS, Body, argument_names, key_loads
from .source import function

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
        *key_loads(layout),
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
    body = Body(kernel, layout)
    index = body.indices(size)
    read_at = body.clamped(index) if masked else index
    outcome = body.lowering(kernel.first).run(body.elements(size, lambda i: body.load(i, read_at)))
    body.store(index, outcome.value, body.inside(index) if masked else None)
    if outcome.valid is not None:
        body.source.line(f"report(invalid, {outcome.valid.value})")
    return body.source.lines
