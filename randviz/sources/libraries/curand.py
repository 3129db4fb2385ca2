"""cuRAND's host API, through CuPy's bindings, writing straight into the tensor."""

from functools import cache, partial
from typing import Any

from randviz.operations.dtypes import WIDE_FLOATS
from randviz.operations.operation import Function
from randviz.sources.libraries.cupy_calls import CUPY
from randviz.sources.libraries.library import Library, Routine


def _uniform(generate: Function, out: Any, low: float, high: float) -> Any:
    """cuRAND's own interval is (0, 1], which the fit check will point out."""
    generate(out)
    return out if (low, high) == (0, 1) else out.mul_(high - low).add_(low)


def _paired(generate: Function, out: Any, mean: float, std: float) -> Any:
    """cuRAND makes normals in pairs, so the last of an odd count takes a call of its own."""
    if out.numel() % 2 == 0:
        return generate(out, mean, std)
    flat = out.view(-1)
    flat[-1:] = generate(out.new_empty(2), mean, std)[:1]
    if len(flat) > 1:
        generate(flat[:-1], mean, std)
    return out


def _load(kind: str, name: str, adapter: Function) -> Function:
    from cupy_backends.cuda.libs import curand

    calls = {4: getattr(curand, name), 8: getattr(curand, f"{name}Double")}  # by item size

    @cache
    def generator(device: int) -> int:
        """It belongs to the device that is current when it is made."""
        handle: int = curand.createGenerator(getattr(curand, f"CURAND_RNG_PSEUDO_{kind}"))
        curand.setPseudoRandomGeneratorSeed(handle, 0)
        return handle

    def generate(out: Any, *params: float) -> Any:
        calls[out.itemsize](generator(out.device.index), out.data_ptr(), out.numel(), *params)
        return out

    return partial(adapter, generate)


_ROUTINES: dict[str, tuple[str, Function]] = {
    "uniform": ("generateUniform", _uniform),
    "normal": ("generateNormal", _paired),
    "log_normal": ("generateLogNormal", _paired),
}


def _library(name: str, generator: str, kind: str) -> Library:
    return Library(
        f"curand-{name}",
        f"cuRAND's host API with {generator}",
        {
            op: Routine(partial(_load, kind, *call), WIDE_FLOATS, scalars_only=True)
            for op, call in _ROUTINES.items()
        },
        devices=("cuda",),
        contiguous_only=True,
        packages=CUPY.packages,
        remedy=CUPY.remedy,
    )


PHILOX = _library("philox", "Philox4x32-10", "PHILOX4_32_10")
MTGP32 = _library("mtgp32", "MTGP32", "MTGP32")
