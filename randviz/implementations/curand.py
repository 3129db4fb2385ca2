"""cuRAND's host API, through CuPy's bindings, writing straight into the tensor."""

from collections.abc import Callable
from functools import cache, partial

import torch
from cupy_backends.cuda.libs import curand

from randviz.catalogue.operation import Operation

_CALLS = {
    "uniform": "generateUniform",
    "normal": "generateNormal",
    "log_normal": "generateLogNormal",
}


@cache
def _generator(kind: int, device: int, stream: int) -> int:
    generator: int = curand.createGenerator(kind)
    curand.setPseudoRandomGeneratorSeed(generator, 0)
    curand.setStream(generator, stream)
    return generator


def _find(kind: int, operation: Operation) -> Callable[..., torch.Tensor]:
    name = _CALLS[operation.name]
    calls = {torch.float32: getattr(curand, name), torch.float64: getattr(curand, f"{name}Double")}

    def generate(out: torch.Tensor, *params: float) -> torch.Tensor:
        generator = _generator(kind, out.device.index, torch.cuda.current_stream().cuda_stream)
        calls[out.dtype](generator, out.data_ptr(), out.numel(), *params)
        return out

    def uniform(out: torch.Tensor, low: float, high: float) -> torch.Tensor:
        """cuRAND's own interval is (0, 1], which the fit check will point out."""
        generate(out)
        return out if (low, high) == (0, 1) else out.mul_(high - low).add_(low)

    def paired(out: torch.Tensor, mean: float, std: float) -> torch.Tensor:
        """cuRAND makes normals in pairs, so the last of an odd count takes a call of its own."""
        if out.numel() % 2 == 0:
            return generate(out, mean, std)
        flat = out.view(-1)
        flat[-1:] = generate(out.new_empty(2), mean, std)[:1]
        if len(flat) > 1:
            generate(flat[:-1], mean, std)
        return out

    return uniform if operation.name == "uniform" else paired


find_philox = partial(_find, curand.CURAND_RNG_PSEUDO_PHILOX4_32_10)
find_mtgp32 = partial(_find, curand.CURAND_RNG_PSEUDO_MTGP32)
