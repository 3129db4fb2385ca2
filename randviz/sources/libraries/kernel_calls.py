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


def _load_stochastic_round() -> Function:
    import torch

    rounded = _kernel("stochastic_round")
    return lambda x, to: rounded(x, getattr(torch, to))


def _load_randperm() -> Function:
    order = _kernel("randperm")
    return lambda out: order(out.numel(), dtype=out.dtype, device=out.device).view(out.shape)


def _load_choice(name: str) -> Function:
    """Neither torch nor FlashInfer waits for the GPU to report a bad row."""
    return partial(_kernel(name), validate=False)


_IN_PLACE = (
    *("uniform", "log_normal", "exponential", "cauchy", "geometric", "bernoulli"),
    *("trunc_normal", "gamma", "beta", "poisson", "binomial"),
)
_RETURNING = ("dirichlet", "dropout", "var", "std", "sum", "mean", "norm", "logsumexp")

KERNELS = Library(
    "randviz",
    "The kernels in randviz_kernels",
    {
        "normal": Routine(_load_normal),
        **{name: Routine(partial(_kernel, f"{name}_")) for name in _IN_PLACE},
        "randint": Routine(_load_randint),
        "make_tensor": Routine(_load_make_tensor),
        "stochastic_round": Routine(_load_stochastic_round),
        "randperm": Routine(_load_randperm),
        **{name: Routine(partial(_kernel, name)) for name in _RETURNING},
        **{name: Routine(partial(_load_choice, name)) for name in ("multinomial", "sample_logits")},
    },
)
