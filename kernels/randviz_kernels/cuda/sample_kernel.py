"""The sampling kernel's source: a formula, with the loads and the store for one layout."""

from functools import cache
from typing import NamedTuple

import torch

from ..dtypes import stored_as
from ..formulas.lanes import Lanes, interleave
from ..recipes import Kernel
from .launch import Program
from .source import Source, function, triton_type

WARPS = 4
# Philox blocks for each thread. Many share the work that is the same for all; few leave registers
# for loads, and spread a small tensor over the whole GPU.
FEW, MANY = 2, 8

_HELPERS = """
@triton.jit
def pair(x, which: tl.constexpr):
    even, odd = tl.split(tl.reshape(x, [x.shape[0] // 2, 2]))
    return odd if which else even

@triton.jit
def report(invalid, valid):
    if tl.min(valid.to(tl.int32)) == 0:
        tl.store(invalid.to(tl.pointer_type(tl.int32)), 1, invalid != 0)

"""


class Access(NamedTuple):
    """What is known of a tensor when compiling.

    `stride` is its innermost one, if that is 0 or 1. `aligned` says that its address is a multiple
    of 16 bytes, and its outer strides of `Layout.vector` elements.
    """

    stride: int | None
    aligned: bool


class Layout(NamedTuple):
    """The output's and each tensor parameter's access.

    `vector` divides the innermost size, `long` gives a thread `MANY` blocks, and `wide` asks for
    64-bit indices.
    """

    accesses: tuple[Access, ...]
    rank: int = 1
    vector: int = 1
    long: bool = False
    wide: bool = False
    key_in_memory: bool = False


def block_elements(kernel: Kernel, layout: Layout) -> int:
    return 32 * WARPS * (MANY if layout.long else FEW) * kernel.per_block


@cache
def program(kernel: Kernel, layout: Layout) -> Program:
    """Its arguments are the key, the stream, the count, the output and each parameter's word.

    Then come a flag's address or 0, if a parameter is checked; and unless every tensor is dense,
    the sizes but the outermost and each tensor's strides, outermost first.
    """
    names = ["key", "stream", "count", "out", *(f"word{i}" for i in range(len(kernel.parameters)))]
    if any(parameter.domain for parameter in kernel.parameters):
        names.append("invalid")
    if not is_dense(layout):
        names += [f"size{axis}" for axis in range(1, layout.rank)]
        names += [
            f"stride{t}_{axis}" for t in range(len(layout.accesses)) for axis in range(layout.rank)
        ]
    block, piece = (block_elements(kernel, x) for x in (layout, layout._replace(long=False)))
    lines = [f"start = tl.program_id(0).to(tl.uint64) * {block}"]
    if layout.key_in_memory:
        lines += [f"{name} = tl.load({name}.to(tl.pointer_type(tl.uint64)))" for name in names[:2]]
    # A mask that may end anywhere forbids vector stores, so only the last block has one.
    arguments = ", ".join(["start", *names])
    lines += [
        f"if start + {block} <= count:",
        f"    whole({arguments})",
        "else:",
        f"    for done in range(0, (count - start).to(tl.int32), {piece}):",
        f"        last(start + done, {', '.join(names)})",
    ]
    text = "".join(
        function(name, ["start", *names], _block(kernel, layout, Source(), name == "last"))
        for name in ("whole", "last")
    )
    return Program(kernel.name, _HELPERS + text + function(kernel.name, names, lines), WARPS)


def is_dense(layout: Layout) -> bool:
    return layout.rank == 1 and all(access.stride == 1 for access in layout.accesses)


def _block(kernel: Kernel, layout: Layout, source: Source, masked: bool) -> list[str]:
    lines, block = (
        source.lines,
        block_elements(kernel, layout._replace(long=False) if masked else layout),
    )
    integer = "tl.int64" if layout.wide else "tl.int32"
    lines.append(f"index = tl.multiple_of(start.to({integer}), {block}) + tl.arange(0, {block})")
    mask = f", mask=index < count.to({integer})" if masked else ""

    def known_multiple(name: str, factor: int) -> str:
        return f"({name}.to({integer}) // {factor} * {factor})"

    inner = layout.rank - 1
    lines.append("i0 = index")
    for axis in range(inner, 0, -1):
        size = known_multiple(f"size{axis}", layout.vector if axis == inner else 1)
        lines.append(f"i{axis}, i0 = i0 % {size}, i0 // {size}")

    def pointers(tensor: int, address: str, dtype: torch.dtype) -> str:
        stride, aligned = layout.accesses[tensor]
        base = f"{address}.to(tl.pointer_type({triton_type(dtype)}))"
        factor = layout.vector if aligned else 1
        terms = [f"i{a} * {known_multiple(f'stride{tensor}_{a}', factor)}" for a in range(inner)]
        step = known_multiple(f"stride{tensor}_{inner}", 1) if stride is None else stride
        offset = " + ".join([*terms, f"i{inner} * {step}"])
        return f"{f'tl.multiple_of({base}, 16)' if aligned else base} + ({offset})"

    def word(name: str) -> Lanes:
        return source.lanes(f"{name}.to(tl.uint64)", torch.uint64)

    arguments, tensor = [], 0
    for i, parameter in enumerate(kernel.parameters):
        if parameter.stored is None:
            arguments.append(word(f"word{i}"))
            continue
        tensor += 1
        load = (
            f"tl.load({pointers(tensor, f'word{i}', parameter.stored)}{mask}{mask and ', other=0'})"
        )
        arguments.append(source.lanes(load, stored_as(parameter.stored)))

    first = word("start") >> kernel.per_block.bit_length() - 1
    # Each thread takes enough neighbouring Philox blocks for one 16-byte store.
    together = 1 + (kernel.per_block * kernel.dtype.itemsize < 16)
    count = block // kernel.per_block // together
    steps = source.lanes(f"tl.arange(0, {count}).to(tl.uint32) * {together}", torch.uint32)
    steps = interleave(steps, steps + 1) if together > 1 else steps
    values, valid = kernel.evaluate(first, steps, word("key"), word("stream"), arguments)
    lines.append(f"tl.store({pointers(0, 'out', kernel.dtype)}, {values.value}{mask})")
    if valid is not None:
        lines.append(f"report(invalid, {valid.value})")
    return lines
