"""oneMKL's vector generators, on one thread, with ARS5: its fastest generator for large arrays."""

import ctypes
import os
from collections.abc import Callable
from functools import cache
from importlib import metadata
from typing import Any

from randviz.operations.dtypes import WIDE_FLOATS
from randviz.operations.operation import Function
from randviz.sources.libraries.library import Library, Routine

# Constants from mkl_vsl_defines.h and mkl_service.h.
ARS5 = 15 << 20
SEQUENTIAL = 1
GAUSSIAN_ICDF = 2
LOGNORMAL_ICDF = 1
STANDARD = 0
BAD_ARGUMENTS = -3

CHUNK = 2**30  # counts are 32-bit
_INT32 = ("int32",)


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
    if status == BAD_ARGUMENTS:
        raise ValueError("oneMKL does not take these parameter values")
    if status:
        raise RuntimeError(f"oneMKL returned status {status}")


def _routine(
    name: str,
    arrange: Callable[..., tuple[Any, ...]],
    method: int = STANDARD,
    dtypes: tuple[str, ...] = WIDE_FLOATS,
    shift: int = 0,
) -> Routine:
    """`arrange` turns our parameters into oneMKL's arguments; `shift` is added to its values."""

    def load() -> Function:
        import torch

        library, stream = _library()
        prefixes = {torch.float32: "vs", torch.float64: "vd", torch.int32: "vi"}

        def sample(out: torch.Tensor, **params: Any) -> torch.Tensor:
            routine = getattr(library, f"{prefixes[out.dtype]}Rng{name}")
            real = ctypes.c_float if out.dtype == torch.float32 else ctypes.c_double
            arguments = [real(x) if isinstance(x, float) else x for x in arrange(**params)]
            for start in range(0, out.numel(), CHUNK):
                address = ctypes.c_void_p(out.data_ptr() + start * out.itemsize)
                count = min(CHUNK, out.numel() - start)
                _succeed(routine(method, stream, count, address, *arguments))
            return out.add_(shift) if shift else out

        return sample

    return Routine(load, dtypes, scalars_only=True)


MKL = Library(
    "mkl",
    "oneMKL's ARS5 generator, on one thread",
    {
        "uniform": _routine("Uniform", lambda low, high: (low, high)),
        "normal": _routine("Gaussian", lambda mean, std: (mean, std), GAUSSIAN_ICDF),
        "log_normal": _routine(
            "Lognormal", lambda mean, std: (mean, std, 0.0, 1.0), LOGNORMAL_ICDF
        ),
        "exponential": _routine("Exponential", lambda lambd: (0.0, 1 / lambd)),
        "cauchy": _routine("Cauchy", lambda median, sigma: (median, sigma)),
        # oneMKL counts only the failures.
        "geometric": _routine("Geometric", lambda p: (p,), dtypes=_INT32, shift=1),
        "bernoulli": _routine("Bernoulli", lambda p: (p,), dtypes=_INT32),
        "randint": _routine("Uniform", lambda low, high: (low, high), dtypes=_INT32),
        "gamma": _routine("Gamma", lambda concentration, rate: (concentration, 0.0, 1 / rate)),
        "beta": _routine(
            "Beta",
            lambda concentration1, concentration0: (concentration1, concentration0, 0.0, 1.0),
        ),
        "poisson": _routine("Poisson", lambda rate: (rate,), dtypes=_INT32),
        "binomial": _routine("Binomial", lambda count, prob: (count, prob), dtypes=_INT32),
    },
    devices=("cpu",),
    contiguous_only=True,
    packages=("mkl",),
    remedy="pip install mkl",
)
