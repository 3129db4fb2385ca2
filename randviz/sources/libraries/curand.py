"""cuRAND's host API, through CuPy's bindings, writing straight into the tensor.

The bindings launch on CuPy's current stream. Like torch's, that is the default stream in a worker.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import TypeAlias

import torch
from cupy_backends.cuda.libs import curand

from randviz.operations.operation import Operation

Sampler: TypeAlias = Callable[..., torch.Tensor]


@cache
def _generator(kind: int, device: int) -> int:
    """It belongs to the device that is current when it is made."""
    generator: int = curand.createGenerator(kind)
    curand.setPseudoRandomGeneratorSeed(generator, 0)
    return generator


def _uniform(generate: Sampler, out: torch.Tensor, low: float, high: float) -> torch.Tensor:
    """cuRAND's own interval is (0, 1], which the fit check will point out."""
    generate(out)
    return out if (low, high) == (0, 1) else out.mul_(high - low).add_(low)


def _paired(generate: Sampler, out: torch.Tensor, mean: float, std: float) -> torch.Tensor:
    """cuRAND makes normals in pairs, so the last of an odd count takes a call of its own."""
    if out.numel() % 2 == 0:
        return generate(out, mean, std)
    flat = out.view(-1)
    flat[-1:] = generate(out.new_empty(2), mean, std)[:1]
    if len(flat) > 1:
        generate(flat[:-1], mean, std)
    return out


_ROUTINES: dict[str, tuple[str, Sampler]] = {
    "uniform": ("generateUniform", _uniform),
    "normal": ("generateNormal", _paired),
    "log_normal": ("generateLogNormal", _paired),
}


def _find(kind: int, operation: Operation) -> Sampler:
    name, adapter = _ROUTINES[operation.name]
    calls = {torch.float32: getattr(curand, name), torch.float64: getattr(curand, f"{name}Double")}

    def generate(out: torch.Tensor, *params: float) -> torch.Tensor:
        calls[out.dtype](_generator(kind, out.device.index), out.data_ptr(), out.numel(), *params)
        return out

    return partial(adapter, generate)


find_philox = partial(_find, curand.CURAND_RNG_PSEUDO_PHILOX4_32_10)
find_mtgp32 = partial(_find, curand.CURAND_RNG_PSEUDO_MTGP32)
