"""Element types, described without importing torch."""

from dataclasses import dataclass
from typing import Literal

from randviz.errors import unknown


@dataclass(frozen=True)
class DType:
    name: str  # torch's own: getattr(torch, name)
    itemsize: int
    kind: Literal["float", "complex", "int", "bool"]
    integers: tuple[int, int]  # the unbroken range of integers that it holds, ends included
    largest: float
    aliases: tuple[str, ...] = ()


def _float(name: str, size: int, digits: int, exponent: int, *aliases: str) -> DType:
    largest = (2 - 2.0 ** (1 - digits)) * 2.0**exponent
    return DType(name, size, "float", (-(2**digits), 2**digits), largest, aliases)


def _complex(name: str, part: DType, *aliases: str) -> DType:
    return DType(name, 2 * part.itemsize, "complex", part.integers, part.largest, aliases)


def _signed(size: int, *aliases: str) -> DType:
    largest = 2 ** (8 * size - 1) - 1
    return DType(f"int{8 * size}", size, "int", (-largest - 1, largest), largest, aliases)


_FLOAT32 = _float("float32", 4, 24, 127, "float", "fp32", "f32", "single")
_FLOAT64 = _float("float64", 8, 53, 1023, "double", "fp64", "f64")

DTYPES = {
    dtype.name: dtype
    for dtype in (
        _float("float16", 2, 11, 15, "half", "fp16", "f16"),
        _float("bfloat16", 2, 8, 127, "bf16"),
        _FLOAT32,
        _FLOAT64,
        _complex("complex64", _FLOAT32, "cfloat", "c64"),
        _complex("complex128", _FLOAT64, "cdouble", "c128"),
        DType("uint8", 1, "int", (0, 255), 255, ("byte", "u8")),
        _signed(1, "char", "i8"),
        _signed(2, "short", "i16"),
        _signed(4, "int", "i32"),
        _signed(8, "long", "i64"),
        DType("bool", 1, "bool", (0, 1), 1),
        # e4m3fn has no infinity, and spends those codes on larger values.
        DType("float8_e4m3fn", 1, "float", (-16, 16), 448, ("e4m3", "e4m3fn", "float8_e4m3")),
        _float("float8_e5m2", 1, 3, 15, "e5m2"),
    )
}

FLOATS = ("float16", "bfloat16", _FLOAT32.name, _FLOAT64.name)
FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
WIDE_FLOATS = (_FLOAT32.name, _FLOAT64.name)  # the only ones that most other libraries have
COMPLEX = tuple(name for name, dtype in DTYPES.items() if dtype.kind == "complex")
INTEGERS = tuple(name for name, dtype in DTYPES.items() if dtype.kind == "int")

# As torch and NumPy read them. The words "float" and "int" are torch.float and torch.int.
_PYTHON_TYPES: dict[type, str] = {float: "float64", int: "int64", complex: "complex128"}


def find_dtype(spelling: object) -> DType:
    """Accepts a name, a common alias such as "bf16", or a torch or NumPy dtype."""
    if isinstance(spelling, type):
        spelling = _PYTHON_TYPES.get(spelling, spelling)
    text = str(getattr(spelling, "__name__", spelling)).strip().lower().rpartition(".")[2]
    for dtype in DTYPES.values():
        if text == dtype.name or text in dtype.aliases:
            return dtype
    raise unknown("dtype", spelling, DTYPES)
