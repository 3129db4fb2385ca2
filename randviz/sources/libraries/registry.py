"""The built-in implementations, by name."""

from randviz.errors import unknown
from randviz.sources.libraries.cupy_calls import CUPY
from randviz.sources.libraries.curand import MTGP32, PHILOX
from randviz.sources.libraries.flashinfer_calls import FLASHINFER
from randviz.sources.libraries.jax_calls import JAX
from randviz.sources.libraries.kernel_calls import KERNELS
from randviz.sources.libraries.library import Library
from randviz.sources.libraries.mkl import MKL
from randviz.sources.libraries.numpy_calls import NUMPY
from randviz.sources.libraries.recipes import ERFINV, INTERPOLATE, TWO_PASS
from randviz.sources.libraries.torch_calls import TORCH

LIBRARIES = {
    library.name: library
    for library in (
        TORCH,
        KERNELS,
        NUMPY,
        CUPY,
        JAX,
        FLASHINFER,
        PHILOX,
        MTGP32,
        MKL,
        ERFINV,
        INTERPOLATE,
        TWO_PASS,
    )
}
DEFAULT_LIBRARIES = (TORCH, KERNELS)

_ALIASES = {"pytorch": "torch", "rk": "randviz", "onemkl": "mkl", "curand": "curand-philox"}


def find_library(spelling: str) -> Library:
    name = spelling.strip().lower().replace("_", "-")
    name = _ALIASES.get(name, name)
    if name not in LIBRARIES:
        raise unknown("implementation", spelling, [*LIBRARIES, "reference", "file.py:function"])
    return LIBRARIES[name]
