"""The dtypes, and which numbers they hold."""

import math
from functools import cache

import torch

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
COMPLEX = (torch.complex32, torch.complex64, torch.complex128)
INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
FLOAT8 = (torch.float8_e4m3fn, torch.float8_e5m2)
WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)
REALS = (*FLOATS, *INTEGERS, torch.bool)


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def require_dtype(name: str, dtype: torch.dtype, allowed: tuple[torch.dtype, ...]) -> None:
    if dtype not in allowed:
        names = ", ".join(map(dtype_name, allowed))
        raise TypeError(f"{name} has no kernel for dtype {dtype_name(dtype)}; use one of {names}")


def stored_as(dtype: torch.dtype) -> torch.dtype:
    """A bool or a float8 is a plain byte to the kernels."""
    return torch.uint8 if dtype == torch.bool or dtype in FLOAT8 else dtype


def working(dtype: torch.dtype) -> torch.dtype:
    """The float type in which values of this dtype are computed."""
    return torch.float64 if dtype.itemsize == 8 else torch.float32


def natural_width(dtype: torch.dtype) -> int:
    """As many random bits as the dtype has, and at least 16."""
    return max(16, 8 * dtype.itemsize)


@cache
def largest(dtype: torch.dtype) -> float:
    return torch.finfo(dtype).max if dtype.is_floating_point else torch.iinfo(dtype).max


def least_positive(dtype: torch.dtype) -> float:
    """Subnormal for float16 alone: in the other types a CPU may be set to flush those to zero."""
    info = torch.finfo(dtype)
    return info.tiny * info.eps if dtype == torch.float16 else info.tiny


def whole_numbers(dtype: torch.dtype) -> tuple[int, int]:
    """The ends of the range in which the dtype holds every integer."""
    if dtype == torch.bool:
        return 0, 1
    if dtype.is_floating_point:
        limit = round(2 / torch.finfo(dtype).eps)
        return -limit, limit
    return torch.iinfo(dtype).min, torch.iinfo(dtype).max


def round_up(x: float, dtype: torch.dtype) -> float:
    """The least value of a float dtype that is not below x."""
    info = torch.finfo(dtype)
    gap = math.ldexp(info.eps, math.frexp(max(abs(x), info.tiny))[1] - 1)
    return math.ceil(x / gap) * gap if abs(x) >= gap else gap * (x > 0)


def below(x: float, dtype: torch.dtype) -> float:
    """The greatest value of a float dtype that is less than x."""
    return 0.0 - round_up(-math.nextafter(x, -math.inf), dtype)
