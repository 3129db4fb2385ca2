"""JAX's samplers, compiled for each shape. Each returns a new array."""

import math
import os
from itertools import count
from typing import Any

from randviz.operations.operation import Function
from randviz.sources.libraries.library import Library, Routine


def _sampler(draw: Function, dtype: str = "float32") -> Routine:
    """`draw(jax.random, key, shape, **params)`."""

    def load() -> Function:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # torch needs room too
        import jax

        def traced(call: Any, shape: tuple[int, ...], **params: Any) -> Any:
            return draw(jax.random, jax.random.key(call), shape, **params)

        compiled, calls = jax.jit(traced, static_argnums=1), count()

        def sample(out: Any, **params: Any) -> Any:
            arrays = {
                name: jax.dlpack.from_dlpack(value.contiguous())
                for name, value in params.items()
                if hasattr(value, "shape")
            }
            with jax.default_device(jax.devices(out.device.type)[out.device.index or 0]):
                return compiled(next(calls), tuple(out.shape), **params | arrays)

        return sample

    return Routine(load, (dtype,))


def _trunc_normal(random: Any, key: Any, shape: Any, mean: Any, std: Any, a: Any, b: Any) -> Any:
    return mean + std * random.truncated_normal(key, (a - mean) / std, (b - mean) / std, shape)


JAX = Library(
    "jax",
    "JAX's default generator (Threefry)",
    {
        "trunc_normal": _sampler(_trunc_normal),
        "gamma": _sampler(
            lambda random, key, shape, concentration, rate: (
                random.gamma(key, concentration, shape) / rate
            )
        ),
        "beta": _sampler(
            lambda random, key, shape, concentration1, concentration0: random.beta(
                key, concentration1, concentration0, shape
            )
        ),
        "poisson": _sampler(
            lambda random, key, shape, rate: random.poisson(key, rate, shape), "int32"
        ),
        "binomial": _sampler(
            lambda random, key, shape, count, prob: random.binomial(key, count, prob, shape)
        ),
        "randperm": _sampler(
            lambda random, key, shape: random.permutation(key, math.prod(shape)).reshape(shape),
            "int32",
        ),
    },
    contiguous_only=True,
    packages=("jax",),
    remedy="pip install jax",
)
