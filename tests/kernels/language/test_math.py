"""rk.math against torch in float64, and against mpmath where float64 is under test."""

import math

import mpmath
import pytest
import torch

import randviz_kernels as rk

# Each function's range, and its greatest error there in eps. docs/formulas.md gives the same.
ANYWHERE, UNIT = (-1e4, 1e4), (-1, 1)
FUNCTIONS = {
    "sqrt": ((0, 1e30), 2), "log": ((0, 1e30), 3), "log2": ((0, 1e30), 3), "log1p": ((-1, 1e30), 3),
    "exp": ((-80, 80), 3), "exp2": ((-120, 120), 3), "expm1": ((-80, 80), 6),
    "sin": (ANYWHERE, 3), "cos": (ANYWHERE, 3), "tan": (ANYWHERE, 6), "tanh": (ANYWHERE, 6),
    "asin": (UNIT, 6), "acos": (UNIT, 6), "atan": (ANYWHERE, 6),
    "erf": (ANYWHERE, 3), "erfc": ((-9, 9), 8), "erfinv": (UNIT, 8), "lgamma": ((-30, 1e30), 16),
    "floor": (ANYWHERE, 0), "ceil": (ANYWHERE, 0), "round": (ANYWHERE, 0),
}  # fmt: skip
EXACT = {
    "lgamma": lambda x: mpmath.loggamma(x).real,
    "log2": lambda x: mpmath.log(x, 2),
    "exp2": lambda x: 2 ** mpmath.mpf(x),
    "round": round,
}
SPECIAL = [0, 1, -1, 2, -2, 0.5, -2.5, 1e-30, 1e13, -1e13, 200, -200, math.inf, -math.inf, math.nan]
WIDE = [torch.float32, torch.float64]


def applied(function, *inputs):
    formula = [lambda rng, a: function(a), lambda rng, a, b: function(a, b)][len(inputs) - 1]
    return rk.sampler(formula)(torch.empty_like(inputs[0]), *inputs).cpu()


def points(low, high, dtype):
    """Of every magnitude, and crowding towards 1 and -1."""
    sizes = 10 ** torch.empty(300, dtype=torch.float64).uniform_(-16, 30)
    x = torch.cat([sizes, 1 - sizes, 1 + sizes, 9 * torch.rand(200), 120 * torch.rand(100)])
    x = torch.cat([x, -x]).to(dtype)
    return x[(x > low) & (x < high)]


@pytest.mark.parametrize("dtype", WIDE)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_accuracy_and_special_values(device, name, dtype):
    (low, high), eps = FUNCTIONS[name]
    x, special = points(low, high, dtype), torch.tensor(SPECIAL, dtype=dtype)
    x = x[(x > 0) | (x % 1 != 0)] if name == "lgamma" else x
    got = applied(getattr(rk.math, name), torch.cat([special, x]).to(device))
    expected = getattr(torch, name)(special.double()).to(dtype)
    torch.testing.assert_close(got[: len(special)], expected, equal_nan=True)
    with mpmath.workdps(40):
        for point, value in zip(x.tolist(), got[len(special) :].tolist(), strict=True):
            exact = (EXACT.get(name) or getattr(mpmath, name))(point)
            size = max(abs(exact), 1 + abs(min(point, 0))) if name == "lgamma" else abs(exact)
            assert abs(value - exact) <= eps * torch.finfo(dtype).eps * size, point


@pytest.mark.parametrize("dtype", WIDE)
def test_logarithms_and_exponentials_reach_subnormals(dtype):
    x = torch.finfo(dtype).tiny * torch.tensor([2.0**-20, 0.5], dtype=dtype)
    assert torch.equal(applied(rk.math.log2, x), x.log2())
    assert torch.equal(applied(rk.math.exp2, x.log2()), x)


@pytest.mark.parametrize("name", ["minimum", "maximum", "copysign", "pow"])
def test_functions_of_two_values(device, name):
    a, b = torch.cartesian_prod(*[torch.tensor([0, 0.5, 1, 3, math.inf, math.nan])] * 2).T.clone()
    b = -b if name == "copysign" else b
    got = applied(getattr(rk.math, name), a.to(device), b.to(device))
    torch.testing.assert_close(got, getattr(torch, name)(a, b), equal_nan=True)


def test_whole_powers_take_negative_bases_and_numbers_are_computed_at_once(device):
    x = torch.tensor([-3.0, 0.5], device=device)
    got = applied(lambda x: x**3 + x**-2 + x**0 + 2**x + rk.math.lgamma(1), x)
    torch.testing.assert_close(got, (x**3 + x**-2 + 1 + 2**x).cpu())
    assert rk.math.log(math.e) == 1
