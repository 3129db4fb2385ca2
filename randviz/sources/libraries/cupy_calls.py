"""CuPy's samplers. Each returns a new array, in the dtypes that CuPy has for it."""

from typing import Any

from randviz.operations.dtypes import WIDE_FLOATS
from randviz.operations.operation import Function
from randviz.sources.libraries.library import Library, Routine


def _sampler(draw: Function, dtypes: tuple[str, ...]) -> Routine:
    """`draw(rng, shape, dtype, **params)`."""

    def load() -> Function:
        import cupy

        rng = cupy.random.default_rng(0)

        def sample(out: Any, **params: Any) -> Any:
            # Its kernels fault on arrays of parameters that are not float64.
            arrays = {
                name: cupy.from_dlpack(value.double().contiguous())
                for name, value in params.items()
                if hasattr(value, "shape")
            }
            dtype = str(out.dtype).removeprefix("torch.")
            return draw(rng, tuple(out.shape), dtype, **params | arrays)

        return sample

    return Routine(load, dtypes)


def _gamma(rng: Any, shape: tuple[int, ...], dtype: str, concentration: Any, rate: Any) -> Any:
    values = rng.standard_gamma(concentration, shape, dtype)
    if hasattr(rate, "shape") or rate != 1:
        values /= rate
    return values


def _load_randperm() -> Function:
    import cupy

    return lambda out: cupy.random.permutation(out.numel()).reshape(tuple(out.shape))


CUPY = Library(
    "cupy",
    "CuPy's default generator (XORWOW)",
    {
        "gamma": _sampler(_gamma, WIDE_FLOATS),
        "beta": _sampler(
            lambda rng, shape, dtype, concentration1, concentration0: rng.beta(
                concentration1, concentration0, shape
            ),
            ("float64",),
        ),
        "poisson": _sampler(lambda rng, shape, dtype, rate: rng.poisson(rate, shape), ("int64",)),
        "binomial": _sampler(
            lambda rng, shape, dtype, count, prob: rng.binomial(count, prob, shape), ("int64",)
        ),
        "randperm": Routine(_load_randperm, ("int64",)),
    },
    devices=("cuda",),
    contiguous_only=True,
    packages=("cupy-cuda13x", "cupy-cuda12x", "cupy"),
    remedy="pip install cupy-cuda13x (cupy-cuda12x for CUDA 12)",
)
