"""Lanes as lines of Triton, and the PTX instructions that stand in for portable functions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import bfloat16, float16, float32, float64

from ..dtypes import dtype_name
from ..formulas.elementary import unit, unit_less_one
from ..formulas.lanes import Lanes, fma, polynomial, where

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
    "ceil": "tl.ceil({})",
    "where": "tl.where({}, {}, {})",
    "convert": "{}.to({dtype})",
    "view": "{}.to({dtype}, bitcast=True)",
    "interleave": "tl.interleave({}, {})",
    "even": "pair({0}, 0)",
    "odd": "pair({0}, 1)",
    "halves": "tl.interleave({0}.to(tl.uint32), ({0} >> 32).to(tl.uint32))",
}
_REGISTERS = {2: "h", 4: "r", 8: "l"}
# From where, and with which Chebyshev fit of log2(1 + f) / f, a series takes over from lg2.
_NEAR_ONE = 3 / 4, (1.4426959, -0.72118276, 0.48605058, -0.30583653, 0.5121341)
_NEAR_ONE_16_BIT = 15 / 16, (1.442698, -0.7204943, 0.51671994)


def triton_type(dtype: torch.dtype) -> str:
    """How an element is stored: a bool takes a byte."""
    return "tl.uint8" if dtype == torch.bool else f"tl.{dtype_name(dtype)}"


class Source:
    """CUDA's `Target`."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names: dict[str, str] = {}

    def lanes(self, expression: str, dtype: torch.dtype) -> Lanes:
        return Lanes(self, self._name(expression), dtype)

    def constant(self, value: float, dtype: torch.dtype) -> str:
        literal = f"float('{value}')" if math.isinf(value) else repr(value)
        return self._name(f"tl.full([], {literal}, {triton_type(dtype)})")

    def emit(self, op: str, dtype: torch.dtype, *operands: Lanes) -> str:
        if op == "convert":
            ends = {operands[0].dtype, dtype}
            if dtype == torch.bool:
                return self._name(f"{operands[0].value} != 0")
            if operands[0].dtype == torch.bool and dtype in (float16, bfloat16):
                one = self.lanes(
                    f"tl.full([], {0x3C00 if dtype == float16 else 0x3F80}, tl.int16)", torch.int16
                )
                return str(where(operands[0], one, 0).view(dtype).value)
            if ends & {float16, bfloat16} and float32 not in ends:  # as on the CPU
                return str(operands[0].to(float32).to(dtype).value)
        names = (x.value for x in operands)
        return self._name(_TEMPLATES[op].format(*names, dtype=triton_type(dtype)))

    def shortcut(self, name: str, x: Lanes, *args: Any) -> Lanes | None:
        match name, x.width, args:
            # Left to itself, the compiler splits these into two or three instructions each.
            case "multiply_wide", _, (multiplier,):
                return self._instruction("mul.wide.u32", x, x.like(multiplier), dtype=torch.uint64)
            case "splice", _, (spare, pattern):
                return self._instruction("prmt.b32", x, spare, pattern)
            case "log2_unit", 32, (dtype,):
                # lg2 has a small absolute error, which near 1 is a large relative one.
                start, series = _NEAR_ONE if dtype.itemsize > 2 else _NEAR_ONE_16_BIT
                u, f = unit(x), unit_less_one(x)
                near, far = f * polynomial(f, series), self._instruction("lg2.approx.ftz.f32", u)
                # Given a plain `where`, LLVM packs the conditions into words and unpacks them.
                choice = "{.reg .pred p; setp.gt.f32 p, $1, $2; selp.f32 $0, $3, $4, p;}"
                return self._assembly(choice, float32, [u, u.like(start), near, far])
            case "exp2", 32, _:
                return self._instruction("ex2.approx.ftz.f32", x)
            case "reciprocal", 32, _:
                return self._instruction("rcp.approx.ftz.f32", x)
            case "root", 32, _:
                return self._instruction("sqrt.approx.ftz.f32", x)
            # The exact float64 forms branch for special values. One cubic step triples 20 bits.
            case "reciprocal", 64, _:
                guess = self._instruction("rcp.approx.ftz.f64", x)
                error = fma(-x, guess, 1)
                return fma(guess, fma(error, error, error), guess)
            case "root", 64, _:
                guess = self._instruction("rsqrt.approx.ftz.f64", x)
                root = x * guess
                error = fma(-root, guess, 1)
                return fma(root * error, fma(error, 0.375, 0.5), root)
            case "float_below", 32, _:
                return self._instruction("cvt.rz.f32.u32", x, dtype=float32)
            case "float_below", 64, _:
                return self._instruction("cvt.rz.f64.u64", x, dtype=float64)
            case "round_down", _, (torch.float16 | torch.float32 as dtype,):
                return self._instruction(f"cvt.rm.f{x.width // 2}.f{x.width}", x, dtype=dtype)
        return None

    def _instruction(
        self, name: str, x: Lanes, *more: Lanes | int, dtype: torch.dtype | None = None
    ) -> Lanes:
        """One PTX instruction. Immediate operands come last."""
        dtype, inputs = dtype or x.dtype, [y for y in (x, *more) if isinstance(y, Lanes)]
        operands = [f"${i}" for i in range(len(inputs) + 1)] + [
            hex(n) for n in more if isinstance(n, int)
        ]
        return self._assembly(f"{name} {', '.join(operands)};", dtype, inputs)

    def _assembly(self, ptx: str, dtype: torch.dtype, inputs: Sequence[Lanes]) -> Lanes:
        registers = ",".join(_REGISTERS[t.itemsize] for t in (dtype, *(y.dtype for y in inputs)))
        arguments = f'"{ptx}", "={registers}", [{", ".join(y.value for y in inputs)}]'
        call = f"tl.inline_asm_elementwise({arguments}, {triton_type(dtype)}, True, 1)"
        return self.lanes(call, dtype)

    def _name(self, expression: str) -> str:
        if expression not in self._names:
            self._names[expression] = f"v{len(self._names)}"
            self.lines.append(f"{self._names[expression]} = {expression}")
        return self._names[expression]


def function(name: str, parameters: Sequence[str], lines: Sequence[str]) -> str:
    return "\n    ".join([f"@triton.jit\ndef {name}({', '.join(parameters)}):", *lines]) + "\n\n"


def of_formula(name: str, formula: Callable[..., Sequence[Lanes]], arity: int) -> str:
    """A float64 formula as a Triton function."""
    source, names = Source(), [f"a{i}" for i in range(arity)]
    results = formula(*(Lanes(source, name, float64) for name in names))
    return function(name, names, [*source.lines, f"return {', '.join(x.value for x in results)}"])
