"""The PTX instructions that stand in for portable functions."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import float32, float64

from ...language.elementary import LN2, float_below, unit, unit_less_one
from ...language.lanes import Lanes, fma, polynomial

_REGISTERS = {1: "r", 2: "h", 4: "r", 8: "l"}
# From where, and with which Chebyshev fit of log2(1 + f) / f, a series takes over from lg2.
_NEAR_ONE = 3 / 4, (1.4426959, -0.72118276, 0.48605058, -0.30583653, 0.5121341)
_NEAR_ONE_16_BIT = 15 / 16, (1.442698, -0.7204943, 0.51671994)
_RAISED = 2.0**-32 * (1 + 2.0**-22)
# sin(t) / t in t^2, to 1.5e-6
_SINE_16_BIT = 0.99999856, -0.16662472, 0.0081515063


def shortcut(name: str, x: Lanes, *args: Any) -> Lanes | None:
    match name, x.width, args:
        # Left to itself, the compiler splits these into two or three instructions each.
        case "multiply_wide", _, (multiplier,):
            return _instruction("mul.wide.u32", x, x.like(multiplier), dtype=torch.uint64)
        case "splice", _, (spare, pattern):
            return _instruction("prmt.b32", x, spare, x.like(pattern))
        case "less_as_byte", 32, (limit,):
            steps = (
                f"setp.lt.u32 p, ${i + 1}, ${i + 5}; @p add.u32 t, t, {256**i};" for i in range(4)
            )
            code = f".reg .pred p; .reg .u32 t; mov.u32 t, 0; {' '.join(steps)} mov.u32 $0, t;"
            return _assembly(code, torch.uint8, [x, limit], pack=4)

        case "log2_unit", 32, (dtype,):
            # lg2 has a small absolute error, which near 1 is a large relative one.
            start, series = _NEAR_ONE if dtype.itemsize > 2 else _NEAR_ONE_16_BIT
            u, f = unit(x), unit_less_one(x)
            near, far = f * polynomial(f, series), _instruction("lg2.approx.ftz.f32", u)
            # Given a plain `where`, LLVM packs the conditions into words and unpacks them.
            code = ".reg .pred p; setp.gt.f32 p, $1, $2; selp.f32 $0, $3, $4, p;"
            return _assembly(code, float32, [u, u.like(start), near, far])
        case "radius", 32, (dtype,) if dtype.itemsize == 2:
            # Near 1, the tangent takes over. Raising u by lg2's own error lets a maximum choose it.
            logarithm = _instruction("lg2.approx.ftz.f32", fma(x.to(float32), _RAISED, 2.0**-33))
            tangent = fma(x.signed().to(float32), -(2.0**-32) / LN2, -(2.0**-33) / LN2)
            return _instruction("sqrt.approx.ftz.f32", tangent.at_least(-logarithm))
        case "cosine", 32, (dtype,) if dtype.itemsize == 2:
            return _instruction("cos.approx.ftz.f32", x)
        case "sine", 32, (dtype,) if dtype.itemsize == 2:
            return x * polynomial(x * x, _SINE_16_BIT)
        case "by_second_bit", 32, (if_set, if_clear):
            test = ".reg .pred p; .reg .b32 t; and.b32 t, $1, 0x40000000; setp.ne.u32 p, t, 0;"
            return _assembly(f"{test} selp.f32 $0, $2, $3, p;", float32, [x, if_set, if_clear])
        case "log2_rough", 32, _:
            return _instruction("lg2.approx.ftz.f32", x)
        case "sign_bit", 64, _:  # a comparison would take a turn of the float64 unit
            return (x.view(torch.uint64) >> 32).to(torch.uint32) >> 31
        case "exp2" | "exp2_to_zero", 32, _:
            return _instruction("ex2.approx.ftz.f32", x)
        case "add_decay", 32, (Lanes() as total,):
            return _instruction("ex2.approx.ftz.f32", abs(x) * (-1 / LN2)) + total
        case "size_at_most", 64, (limit,):
            # With `abs` applied last, it does not take a turn of the float64 unit.
            test = ".reg .pred p; .reg .f64 t; abs.f64 t, $1; setp.gt.f64 p, t, $2;"
            return abs(_assembly(f"{test} selp.f64 $0, $2, $1, p;", float64, [x, x.like(limit)]))
        case "reciprocal", 32, _:
            return _instruction("rcp.approx.ftz.f32", x)
        case "root", 32, _:
            return _instruction("sqrt.approx.ftz.f32", x)

        # The exact float64 forms branch for special values. One cubic step triples 20 good bits.
        case "reciprocal", 64, _:
            guess = _instruction("rcp.approx.ftz.f64", x)
            error = fma(-x, guess, 1)
            return fma(guess, fma(error, error, error), guess)
        case "root", 64, _:
            guess = _instruction("rsqrt.approx.ftz.f64", x)
            root = x * guess
            error = fma(-root, guess, 1)
            return fma(root * error, fma(error, 0.375, 0.5), root)

        case "float_below", 32, _:
            return _instruction("cvt.rz.f32.u32", x, dtype=float32)
        case "float_below", 64, _:
            return _instruction("cvt.rz.f64.u64", x, dtype=float64)
        case "round_at_random", 32, (bits,):  # the ceiling of x less a uniform number
            less = _instruction("fma.rp.f32", float_below(bits), x.like(-(2.0**-32)), x)
            return _instruction("add.rp.f32", less, x.like(1.5 * 2.0**23))
        case "round_down", _, (torch.float16 | torch.float32 as dtype,):
            return _instruction(f"cvt.rm.f{x.width // 2}.f{x.width}", x, dtype=dtype)
    return None


def _instruction(name: str, *inputs: Lanes, dtype: torch.dtype | None = None) -> Lanes:
    operands = ", ".join(f"${i}" for i in range(len(inputs) + 1))
    return _assembly(f"{name} {operands};", dtype or inputs[0].dtype, inputs)


def _assembly(code: str, dtype: torch.dtype, inputs: Sequence[Lanes], pack: int = 1) -> Lanes:
    """PTX that turns `pack` elements of each input into one register."""
    types = dtype, *(x.dtype for x in inputs for _ in range(pack))
    registers = ",".join(_REGISTERS[t.itemsize] for t in types)
    places = ", ".join("{}" for _ in inputs)
    arguments = '"{{' + code + '}}", ' + f'"={registers}", [{places}], {{dtype}}, True, {pack}'
    return inputs[0].apply(f"tl.inline_asm_elementwise({arguments})", dtype, *inputs)
