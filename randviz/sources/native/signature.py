"""The C signature that follows from an operation's operands, and whether a function has it."""

import ctypes
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from randviz.errors import InputError
from randviz.operations.dims import reduced_dims
from randviz.operations.operation import Operation
from randviz.operations.parameters import Params, show

_BYTE, _SHORT = "unsigned char", "unsigned short"
# For each dtype, the type to suggest, then the other names that a compiler may report for it.
# Plain C++ has no narrow floats, so an unsigned integer of the same size stands for their bits.
ELEMENTS = {
    "float32": ("float",),
    "float64": ("double",),
    "float16": ("__half", "_Float16", "c10::Half", _SHORT),
    "bfloat16": ("__nv_bfloat16", "__bf16", "std::bfloat16_t", "c10::BFloat16", _SHORT),
    "float8_e4m3fn": ("__nv_fp8_e4m3", "c10::Float8_e4m3fn", _BYTE),
    "float8_e5m2": ("__nv_fp8_e5m2", "c10::Float8_e5m2", _BYTE),
    "complex64": ("std::complex<float>", "float2", "float _Complex"),
    "complex128": ("std::complex<double>", "double2", "double _Complex"),
    "int64": ("int64_t", "long", "long long"),
    "int32": ("int32_t", "int"),
    "int16": ("int16_t", "short"),
    "int8": ("int8_t", "signed char"),
    "uint8": ("uint8_t", _BYTE),
    "bool": ("bool", _BYTE),
}


class CType(NamedTuple):
    spelling: str
    names: tuple[str, ...]  # what a compiler may call it, without const
    ctype: Any


COUNT = CType("int64_t", ELEMENTS["int64"], ctypes.c_int64)
NUMBER = CType("double", ("double",), ctypes.c_double)
TEXT = CType("const char*", ("char*",), ctypes.c_char_p)
SEED = CType("uint64_t", ("unsigned long", "unsigned long long"), ctypes.c_uint64)
STREAM = CType("void*", ("void*", "CUstream_st*"), ctypes.c_void_p)
_POINTERS = {
    (f"torch.{dtype}", const): CType(
        f"{const}{names[0]}*", tuple(f"{name}*" for name in names), ctypes.c_void_p
    )
    for dtype, names in ELEMENTS.items()
    for const in ("", "const ")
}

Argument = tuple[str, CType, Any]  # its name, its type and its value in one call


def arguments(
    operation: Operation,
    results: Sequence[Any],
    inputs: Sequence[Any],
    params: Params,
    seed: int = 0,
    stream: int = 0,
) -> list[Argument]:
    """Results, inputs with their sizes, parameters, then the seed and the stream."""
    found = [_pointer(_numbered("out", i, results), t, "") for i, t in enumerate(results)]
    if operation.fills:
        found.append(("n", COUNT, results[0].numel()))
    elif operation.inputs is None and "dim" in params:
        found += [_pointer("x", inputs[0]), *_around_dims(inputs[0].shape, params)]
        params = {name: v for name, v in params.items() if name not in ("dim", "keepdim")}
    else:
        for index, value in enumerate(inputs):
            found.append(_value(_numbered("x", index, inputs), value))
            if hasattr(value, "shape"):
                *rows, columns = value.shape or (1,)
                sizes = {"rows": math.prod(rows), "columns": columns}
                found += [(_numbered(name, index, inputs), COUNT, n) for name, n in sizes.items()]
    found += [_value(name, value) for name, value in params.items()]
    if operation.random:
        found.append(("seed", SEED, seed))
    found.append(("stream", STREAM, stream))
    return found


def declaration(name: str, wanted: Sequence[Argument]) -> str:
    listed = ", ".join(f"{kind.spelling} {argument}" for argument, kind, _ in wanted)
    return f'extern "C" void {name}({listed})'


def parameter_types(declared: str) -> list[str]:
    """Of a function type as the compiler writes it: `void (float const*, long)`."""
    inside = re.sub(r"\s*\b(const|volatile|restrict)\b", "", declared.partition("(")[2])
    return [name.strip() for name in inside.rpartition(")")[0].split(",") if name.strip()]


def dtypes_of(pointer: str) -> list[str]:
    return [dtype for dtype, names in ELEMENTS.items() if pointer.removesuffix("*") in names]


def mismatch(declared: str, wanted: Sequence[Argument]) -> str | None:
    """The first way in which a function's type differs from what a call needs."""
    types = parameter_types(declared)
    if not declared.startswith("void ("):
        return f"it is {declared}, and not a function that returns void"
    if len(types) != len(wanted):
        return f"it takes {len(types)} arguments, ({', '.join(types)}), and not {len(wanted)}"
    for position, (has, (name, kind, _)) in enumerate(zip(types, wanted, strict=True), 1):
        if has not in kind.names:
            suits = dtypes_of(has) if has.endswith("*") and kind.spelling.endswith("*") else []
            hint = f", which suits the dtype {' or '.join(suits)}" * bool(suits)
            return f"argument {position}, {name}, should be {kind.spelling} and is {has}{hint}"
    return None


def _numbered(name: str, index: int, among: Sequence[Any]) -> str:
    return f"{name}{index}" if len(among) > 1 else name


def _pointer(name: str, tensor: Any, const: str = "const ") -> Argument:
    if (kind := _POINTERS.get((str(tensor.dtype), const))) is None:
        raise InputError(f"{name} is of {tensor.dtype}, which no C type here stands for")
    return name, kind, tensor.data_ptr()


def _value(name: str, value: Any) -> Argument:
    if isinstance(value, float) or (isinstance(value, int) and float(value) == value):
        return name, NUMBER, value
    if hasattr(value, "data_ptr"):
        return _pointer(name, value)
    if isinstance(value, str):
        return name, TEXT, value.encode()
    if value is None:
        return name, NUMBER, math.nan
    raise InputError(f"{name}={show(value)} cannot be passed as a double; use a torch extension")


def _around_dims(shape: Sequence[int], params: Params) -> list[Argument]:
    """The input as [outer, n, inner], of which n is reduced."""
    dims = sorted(reduced_dims(params, len(shape)))
    first, end = dims[0], dims[-1] + 1
    if end - first != len(dims):
        raise InputError(
            f"a C function reduces only adjacent dimensions; got {show(params['dim'])}"
        )
    parts = {"outer": shape[:first], "n": shape[first:end], "inner": shape[end:]}
    return [(name, COUNT, math.prod(part)) for name, part in parts.items()]
