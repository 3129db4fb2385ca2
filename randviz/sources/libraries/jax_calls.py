"""JAX's samplers, compiled for each shape. Each returns a new array."""

import math
import os
from functools import lru_cache
from typing import Any

from randviz.operations.operation import Function
from randviz.sources.libraries.library import Library, Routine


def _sampler(draw: Function, dtype: str = "float32") -> Routine:
    """`draw(jax.random, key, shape, **params)`."""

    def load() -> Function:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # torch needs room too
        import jax

        def traced(key: Any, shape: tuple[int, ...], **params: Any) -> Any:
            key, own = jax.random.split(key)
            return key, draw(jax.random, own, shape, **params)

        # The key and the numbers stay on the device: sending each would add to JAX's time.
        compiled, keys = jax.jit(traced, static_argnums=1), dict[Any, Any]()
        on_device = lru_cache(64, typed=True)(jax.device_put)

        def sample(out: Any, **params: Any) -> Any:
            device = jax.devices(out.device.type)[out.device.index or 0]
            arrays = {
                name: jax.dlpack.from_dlpack(value.contiguous())
                if hasattr(value, "shape")
                else on_device(value, device)
                for name, value in params.items()
            }
            if device not in keys:
                keys[device] = jax.device_put(jax.random.key(0), device)
            keys[device], values = compiled(keys[device], tuple(out.shape), **arrays)
            return values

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
