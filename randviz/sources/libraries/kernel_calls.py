"""randviz_kernels."""

from functools import partial
from typing import Any

from randviz.operations.operation import Function
from randviz.sources.libraries.library import Library, Routine


def _kernel(name: str) -> Function:
    import randviz_kernels

    function: Function = getattr(randviz_kernels, name)
    return function


def _load_normal() -> Function:
    fill, with_tensors = _kernel("normal_"), _kernel("normal")

    def normal(out: Any, mean: Any, std: Any) -> Any:
        if not hasattr(mean, "shape") and not hasattr(std, "shape"):
            return fill(out, mean, std)
        return with_tensors(mean, std, out=out)

    return normal


def _load_randint() -> Function:
    fill = _kernel("random_")
    return lambda out, low, high: fill(out, low, high)


def _load_make_tensor() -> Function:
    make = _kernel("make_tensor")
    return lambda out, low, high: make(
        out.shape, dtype=out.dtype, device=out.device, low=low, high=high
    )


_IN_PLACE = ("uniform", "log_normal", "exponential", "cauchy", "geometric", "bernoulli")

KERNELS = Library(
    "randviz",
    "The kernels in randviz_kernels",
    {
        "normal": Routine(_load_normal),
        **{name: Routine(partial(_kernel, f"{name}_")) for name in _IN_PLACE},
        "randint": Routine(_load_randint),
        "make_tensor": Routine(_load_make_tensor),
        **{name: Routine(partial(_kernel, name)) for name in ("var", "std", "sum", "mean")},
    },
)
