"""Samplers that are right, and so must not fail."""

import math

import numpy as np
import torch
from scipy import special

from randviz.operations.dtypes import find_dtype

_NUMPY = {
    "uniform": lambda rng, n, low, high: rng.uniform(low, high, n),
    "normal": lambda rng, n, mean, std: rng.normal(mean, std, n),
    "log_normal": lambda rng, n, mean, std: rng.lognormal(mean, std, n),
    "exponential": lambda rng, n, lambd: rng.exponential(1 / lambd, n),
    "cauchy": lambda rng, n, median, sigma: median + sigma * rng.standard_cauchy(n),
    "geometric": lambda rng, n, p: rng.geometric(p, n),
    "bernoulli": lambda rng, n, p: rng.random(n) < p,
    "randint": lambda rng, n, low, high: rng.integers(low, high, n),
    "trunc_normal": lambda rng, n, mean, std, a, b: (
        mean
        + std * special.ndtri(rng.uniform(*special.ndtr([(a - mean) / std, (b - mean) / std]), n))
    ),
    "gamma": lambda rng, n, concentration, rate: rng.gamma(concentration, 1 / rate, n),
    "beta": lambda rng, n, concentration1, concentration0: rng.beta(
        concentration1, concentration0, n
    ),
    "poisson": lambda rng, n, rate: rng.poisson(rate, n),
    "binomial": lambda rng, n, count, prob: rng.binomial(count, prob, n),
    "randperm": lambda rng, n: rng.permutation(n),
}


def rounded(exact, dtype, mode="nearest"):
    """float64 values in a narrower float type."""
    near = exact.to(dtype)
    if mode == "nearest":
        return near
    down = (mode == "down") | ((mode == "zero") & (exact > 0))
    past = torch.where(down, near.double() > exact, near.double() < exact)
    return torch.where(past, near.nextafter(torch.where(down, -math.inf, math.inf).to(dtype)), near)


def below(values, high):
    return torch.where(
        values.double() < high, values, values.nextafter(values.new_tensor(-math.inf))
    )


def numpy_sampler(op, seed, mode="nearest"):
    """NumPy's float64 or int64 values, rounded to the dtype and kept within the support."""
    rng = np.random.default_rng(seed)

    def sampler(out, **params):
        params = {k: v.double().numpy() if torch.is_tensor(v) else v for k, v in params.items()}
        if out.is_complex():
            params |= {"std": params["std"] / math.sqrt(2)} if "std" in params else {}
            twice = {k: np.repeat(v, 2) if np.ndim(v) else v for k, v in params.items()}
            return sampler(torch.view_as_real(out).view(-1), **twice)
        name = op
        if op == "make_tensor":
            name = "uniform" if out.is_floating_point() else "randint"
        exact = torch.from_numpy(_NUMPY[name](rng, len(out), **params))
        if not out.is_floating_point():
            return out.copy_(exact.long().clamp(max=find_dtype(out.dtype).integers[1]))
        values = rounded(exact.double(), out.dtype, mode)
        return out.copy_(below(values, params["high"]) if name == "uniform" else values)

    return sampler


def _unit(out, bits):
    """A float32 in (0, 1], as cuRAND makes it."""
    word = torch.empty_like(out, dtype=torch.int64).random_(2**bits)
    return word.float().add_(0.5).mul_(2.0**-bits)


def _normal(out, bits):
    radius = _unit(out, bits).log_().mul_(-2).sqrt_()
    return radius.mul_(_unit(out, bits).mul_(2 * math.pi).sin_())


_FLOAT32 = {
    "normal": lambda out, bits, mean, std: _normal(out, bits).mul_(std).add_(mean),
    "log_normal": lambda out, bits, mean, std: _normal(out, bits).mul_(std).add_(mean).exp_(),
    "exponential": lambda out, bits, lambd: _unit(out, bits).log_().div_(-lambd),
    "cauchy": lambda out, bits, median, sigma: (
        _unit(out, bits).sub_(0.5).mul_(math.pi).tan_().mul_(sigma).add_(median)
    ),
    "geometric": lambda out, bits, p: _unit(out, bits).log_().div_(math.log1p(-p)).floor_().add_(1),
    "uniform": lambda out, bits, low, high: below(
        below(_unit(out, bits).mul_(high - low).add_(low), high), high
    ),
}


def float32_sampler(op, bits):
    """The textbook formula with every step rounded to float32, on any device."""
    return lambda out, **params: out.copy_(_FLOAT32[op](out, bits, **params))


# Parameters that magnify rounding: narrow and far from 0, tiny, huge, and near a power of two.
AWKWARD = (
    ("normal", {"mean": 1000, "std": 0.01}),
    ("normal", {"mean": 3, "std": 1.999}),
    ("normal", {"mean": -0.1, "std": 3}),
    ("normal", {"std": 1e-38}),
    ("normal", {"mean": 1e30, "std": 1e38}),
    ("log_normal", {"mean": 50, "std": 0.01}),
    ("log_normal", {"mean": -10, "std": 30}),
    ("log_normal", {"mean": 0, "std": 1e-4}),
    ("exponential", {"lambd": 1e36}),
    ("exponential", {"lambd": math.log(2)}),
    ("cauchy", {"median": 5, "sigma": 0.001}),
    ("cauchy", {"sigma": 1e35}),
    ("uniform", {"low": 1000, "high": 1000.1}),
    ("uniform", {"low": -0.3, "high": 0.7}),
    ("uniform", {"low": -1e37, "high": 0}),
    ("geometric", {"p": 1e-4}),
    ("geometric", {"p": 1e-9}),
    ("geometric", {"p": 0.999}),
)
