"""NumPy's default generator and its reductions, used as a NumPy user would use them."""

from functools import partial
from typing import Any

from randviz.operations.dtypes import COMPLEX, INTEGERS, WIDE_FLOATS
from randviz.operations.operation import Function
from randviz.sources.libraries.library import Library, Routine

_COUNTS = ("int64", *WIDE_FLOATS)


def _affine(array: Any, shift: float, scale: Any) -> Any:
    if hasattr(scale, "shape") or scale != 1:
        array *= scale
    if shift != 0:
        array += shift
    return array


def _normal(rng: Any, a: Any, mean: float, std: float) -> Any:
    return _affine(rng.standard_normal(dtype=a.dtype, out=a), mean, std)


def _log_normal(rng: Any, a: Any, mean: float, std: float) -> Any:
    return a.__array_namespace__().exp(_normal(rng, a, mean, std), out=a)


def _sampler(
    draw: Function, dtypes: tuple[str, ...] = WIDE_FLOATS, tensors: bool = False
) -> Routine:
    """`draw(rng, a, **params)` fills the array `a` where NumPy can, or else returns a new one."""

    def load() -> Function:
        import numpy as np

        rng = np.random.default_rng(0)

        def sample(out: Any, **params: Any) -> Any:
            array = out.numpy()
            params = {name: v.numpy() if hasattr(v, "numpy") else v for name, v in params.items()}
            values = draw(rng, array, **params)
            return out if values is array else values.astype(array.dtype, copy=False)

        return sample

    return Routine(load, dtypes, scalars_only=not tensors)


def _load_reduction(name: str) -> Function:
    import numpy as np

    reduction = getattr(np, name)
    return lambda x, dim, keepdim, **params: reduction(
        x.numpy(), axis=dim, keepdims=keepdim, **params
    )


NUMPY = Library(
    "numpy",
    "NumPy's default generator (PCG64) and its reductions",
    {
        "uniform": _sampler(
            lambda rng, a, low, high: _affine(rng.random(dtype=a.dtype, out=a), low, high - low)
        ),
        "normal": _sampler(_normal),
        "log_normal": _sampler(_log_normal),
        "exponential": _sampler(
            lambda rng, a, lambd: _affine(
                rng.standard_exponential(dtype=a.dtype, out=a), 0, 1 / lambd
            )
        ),
        "cauchy": _sampler(
            lambda rng, a, median, sigma: _affine(rng.standard_cauchy(a.shape), median, sigma)
        ),
        "geometric": _sampler(lambda rng, a, p: rng.geometric(p, a.shape), _COUNTS),
        "bernoulli": _sampler(
            lambda rng, a, p: rng.random(a.shape) < p, (*WIDE_FLOATS, *INTEGERS, "bool")
        ),
        "randint": _sampler(
            lambda rng, a, low, high: rng.integers(low, high, a.shape, dtype=a.dtype),
            (*INTEGERS, "bool"),
        ),
        "gamma": _sampler(
            lambda rng, a, concentration, rate: _affine(
                rng.standard_gamma(concentration, dtype=a.dtype, out=a), 0, 1 / rate
            ),
            tensors=True,
        ),
        "beta": _sampler(
            lambda rng, a, concentration1, concentration0: rng.beta(
                concentration1, concentration0, a.shape
            ),
            tensors=True,
        ),
        "poisson": _sampler(lambda rng, a, rate: rng.poisson(rate, a.shape), _COUNTS, tensors=True),
        "binomial": _sampler(
            lambda rng, a, count, prob: rng.binomial(count, prob, a.shape), _COUNTS, tensors=True
        ),
        "randperm": _sampler(lambda rng, a: rng.permutation(a.size).reshape(a.shape), ("int64",)),
        **{
            name: Routine(partial(_load_reduction, name), WIDE_FLOATS + COMPLEX)
            for name in ("var", "std", "sum", "mean")
        },
    },
    devices=("cpu",),
    contiguous_only=True,
)
