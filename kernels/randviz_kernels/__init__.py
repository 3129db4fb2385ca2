"""Fast samplers and reductions for PyTorch tensors: Triton on CUDA, Numba on the CPU."""

from .factories import make_tensor
from .reductions import mean, std, std_mean, sum, var, var_mean
from .samplers import (
    bernoulli,
    bernoulli_,
    cauchy_,
    exponential_,
    geometric_,
    log_normal_,
    normal,
    normal_,
    random_,
    uniform_,
)

__all__ = [
    "bernoulli",
    "bernoulli_",
    "cauchy_",
    "exponential_",
    "geometric_",
    "log_normal_",
    "make_tensor",
    "mean",
    "normal",
    "normal_",
    "random_",
    "std",
    "std_mean",
    "sum",
    "uniform_",
    "var",
    "var_mean",
]
