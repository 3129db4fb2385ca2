"""Lanes as lines of Triton."""

import itertools
import math
from collections import ChainMap
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import torch
from torch import bfloat16, float16, float32

from ...dtypes import dtype_name, stored_as
from ...language.lanes import Lanes, where
from . import ptx

_TEMPLATES = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "and": "{} & {}",
    "or": "{} | {}",
    "xor": "{} ^ {}",
    "shl": "{} << {}",
    "shr": "{} >> {}",
    "lt": "{} < {}",
    "le": "{} <= {}",
    "eq": "{} == {}",
    "neg": "{} * -1",  # Triton's -x is 0 - x, which costs an instruction
    "abs": "tl.abs({})",
    "min": "tl.minimum({}, {})",
    "max": "tl.maximum({}, {})",
    "fma": "tl.fma({}, {}, {})",
    "sqrt": "tl.sqrt({})",
    "floor": "tl.floor({})",
    "ceil": "tl.ceil({})",
    "where": "tl.where({}, {}, {})",
    "convert": "{}.to({dtype})",
    "view": "{}.to({dtype}, bitcast=True)",
    "lookup": "tl.load({}.to(tl.pointer_type({dtype})))",
    "interleave": "tl.interleave({}, {})",
    "even": "pair({0}, 0)",
    "odd": "pair({0}, 1)",
    "halves": "tl.interleave({0}.to(tl.uint32), ({0} >> 32).to(tl.uint32))",
}


def triton_type(dtype: torch.dtype) -> str:
    return "tl.int1" if dtype == torch.bool else f"tl.{dtype_name(stored_as(dtype))}"


class Source:
    """CUDA's `Backend` for straight code. An op that is not in the table is its own template."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._count = itertools.count()
        # The names of expressions, in each block of code that is still open.
        self._names: ChainMap[str, str] = ChainMap()

    def lanes(self, expression: str, dtype: torch.dtype) -> Lanes:
        return Lanes(self, self.name(expression), dtype)

    def constant(self, value: float, dtype: torch.dtype) -> str:
        literal = f"float('{value}')" if not math.isfinite(value) else repr(value)
        return self.name(f"tl.full([], {literal}, {triton_type(dtype)})")

    def emit(self, op: str, dtype: torch.dtype, *operands: Lanes) -> Any:
        if op == "neg" and not dtype.is_floating_point:
            return (0 - operands[0]).value
        if op in ("min", "max") and dtype == torch.float64:  # half the instructions of tl.maximum
            a, b = operands
            return where(a < b if op == "min" else a > b, a, b).value
        if op == "convert":
            x = operands[0]
            if x.dtype == torch.bool and dtype in (float16, bfloat16):
                one = self.lanes("tl.full([], 1, tl.float32)", float32).to(dtype)
                return self.name(f"tl.where({x.value}, {one.value}, 0)")
            if {x.dtype, dtype} & {float16, bfloat16} and float32 not in (x.dtype, dtype):
                return x.to(float32).to(dtype).value  # as on the CPU
        names = (x.value for x in operands)
        return self.name(_TEMPLATES.get(op, op).format(*names, dtype=triton_type(dtype)))

    def shortcut(self, function: Callable[..., Lanes], x: Lanes, *args: Any) -> Lanes | None:
        return ptx.shortcut(function.__name__, x, *args)

    # Without control flow, a variable only stands for the last value written to it.
    def variable(self, initial: Lanes, lanes: int) -> Any:
        return [initial]

    def read(self, variable: Any) -> Lanes:
        return cast(Lanes, variable[0])

    def write(self, variable: Any, value: Lanes) -> None:
        variable[0] = value

    def line(self, text: str) -> None:
        self.lines.append("    " * (len(self._names.maps) - 1) + text)

    def fresh_name(self) -> str:
        return f"v{next(self._count)}"

    def name(self, expression: str) -> str:
        if expression not in self._names:
            self._names[expression] = self.fresh_name()
            self.line(f"{self._names[expression]} = {expression}")
        return self._names[expression]


def function(name: str, parameters: Sequence[str], lines: Sequence[str]) -> str:
    return "\n    ".join([f"@triton.jit\ndef {name}({', '.join(parameters)}):", *lines]) + "\n\n"


def of_formula(
    name: str, formula: Callable[..., Sequence[Lanes]], dtypes: Sequence[torch.dtype]
) -> str:
    """A formula as a Triton function, with arguments of these dtypes."""
    source, names = Source(), [f"a{i}" for i in range(len(dtypes))]
    results = formula(*map(partial(Lanes, source), names, dtypes))
    return function(name, names, [*source.lines, f"return {', '.join(x.value for x in results)}"])
