"""oneMKL's vector generators, on one thread, with ARS5: its fastest generator for large arrays."""

import ctypes
import os
from collections.abc import Callable
from functools import cache
from importlib import metadata
from typing import Any

import torch

from randviz.operations.operation import Operation

# Constants from mkl_vsl_defines.h and mkl_service.h.
ARS5 = 15 << 20
SEQUENTIAL = 1
GAUSSIAN_ICDF = 2
LOGNORMAL_ICDF = 1
STANDARD = 0
CHUNK = 2**30  # counts are 32-bit

# Each operation's routine, its method, and its arguments from ours.
_ROUTINES: dict[str, tuple[str, int, Callable[..., tuple[Any, ...]]]] = {
    "uniform": ("Uniform", STANDARD, lambda low, high: (low, high)),
    "normal": ("Gaussian", GAUSSIAN_ICDF, lambda mean, std: (mean, std)),
    "log_normal": ("Lognormal", LOGNORMAL_ICDF, lambda mean, std: (mean, std, 0.0, 1.0)),
    "exponential": ("Exponential", STANDARD, lambda lambd: (0.0, 1 / lambd)),
    "cauchy": ("Cauchy", STANDARD, lambda median, sigma: (median, sigma)),
    "geometric": ("Geometric", STANDARD, lambda p: (p,)),
    "bernoulli": ("Bernoulli", STANDARD, lambda p: (p,)),
    "randint": ("Uniform", STANDARD, lambda low, high: (low, high)),
}
_SHIFTS = {"geometric": 1}  # oneMKL counts only the failures
_PREFIXES = {torch.float32: "vs", torch.float64: "vd", torch.int32: "vi"}


@cache
def _library() -> tuple[ctypes.CDLL, ctypes.c_void_p]:
    path = next(file for file in metadata.files("mkl") or () if "libmkl_rt.so" in file.name)
    # torch has an MKL of its own inside; this one's calls must not resolve to that.
    library = ctypes.CDLL(str(path.locate()), os.RTLD_LOCAL | os.RTLD_DEEPBIND)
    library.MKL_Set_Threading_Layer(SEQUENTIAL)
    stream = ctypes.c_void_p()
    _succeed(library.vslNewStream(ctypes.byref(stream), ARS5, 0))
    return library, stream


def _succeed(status: int) -> None:
    if status:
        raise RuntimeError(f"oneMKL returned status {status}")


def find(operation: Operation) -> Callable[..., torch.Tensor]:
    library, stream = _library()
    name, method, arrange = _ROUTINES[operation.name]
    shift = _SHIFTS.get(operation.name, 0)

    def sample(out: torch.Tensor, **params: Any) -> torch.Tensor:
        routine = getattr(library, f"{_PREFIXES[out.dtype]}Rng{name}")
        real = ctypes.c_float if out.dtype == torch.float32 else ctypes.c_double
        arguments = [real(x) if isinstance(x, float) else x for x in arrange(**params)]
        for start in range(0, out.numel(), CHUNK):
            address = ctypes.c_void_p(out.data_ptr() + start * out.itemsize)
            _succeed(routine(method, stream, min(CHUNK, out.numel() - start), address, *arguments))
        return out.add_(shift) if shift else out

    return sample
