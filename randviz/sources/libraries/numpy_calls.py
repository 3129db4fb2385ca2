"""NumPy's default generator and its reductions, used as a NumPy user would use them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from randviz.operations.operation import Operation

_RNG = np.random.default_rng(0)


def _affine(array: Any, shift: float, scale: float) -> Any:
    if scale != 1:
        array *= scale
    if shift != 0:
        array += shift
    return array


def _normal(array: Any, mean: float, std: float) -> Any:
    return _affine(_RNG.standard_normal(dtype=array.dtype, out=array), mean, std)


# Each fills `a` where NumPy can, and otherwise returns a new array.
_SAMPLERS: dict[str, Callable[..., Any]] = {
    "uniform": lambda a, low, high: _affine(_RNG.random(dtype=a.dtype, out=a), low, high - low),
    "normal": _normal,
    "log_normal": lambda a, mean, std: np.exp(_normal(a, mean, std), out=a),
    "exponential": lambda a, lambd: _affine(
        _RNG.standard_exponential(dtype=a.dtype, out=a), 0, 1 / lambd
    ),
    "cauchy": lambda a, median, sigma: _affine(_RNG.standard_cauchy(a.shape), median, sigma),
    "geometric": lambda a, p: _RNG.geometric(p, a.shape),
    "bernoulli": lambda a, p: _RNG.random(a.shape) < p,
    "randint": lambda a, low, high: _RNG.integers(low, high, a.shape, dtype=a.dtype),
}


def find(operation: Operation) -> Callable[..., torch.Tensor]:
    def sample(out: torch.Tensor, **params: Any) -> torch.Tensor:
        array = out.numpy()
        values = _SAMPLERS[operation.name](array, **params)
        return out if values is array else torch.from_numpy(values.astype(array.dtype, copy=False))

    def reduce(x: torch.Tensor, dim: Any, keepdim: bool, **params: Any) -> torch.Tensor:
        reduction = getattr(np, operation.name)
        return torch.as_tensor(reduction(x.numpy(), axis=dim, keepdims=keepdim, **params))

    return sample if operation.kind == "sampler" else reduce
