import pytest
import torch

import randviz
from randviz import InputError


def check(source, op, params=None, dtype="float32", device="cpu"):
    return randviz.check(source, op, params, dtype, device, 2**15)


def widened(op):
    def reduce(x, **params):
        wide = getattr(torch, op)(x.to(torch.cdouble if x.is_complex() else torch.double), **params)
        return wide.to(x.dtype if wide.is_complex() else x.real.dtype)

    return reduce


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "complex64"])
@pytest.mark.parametrize("op", ["var", "std", "sum", "mean"])
def test_a_correctly_rounded_result_is_within_an_ulp(op, dtype, device):
    fit = check(widened(op), op, dtype=dtype, device=device)
    assert fit.verdict == "pass", fit
    assert max(error.ulps for error in fit.errors) <= 0.51
    assert {error.hard for error in fit.errors} == {False, True}


@pytest.mark.parametrize(
    "params",
    [
        {"dim": 0},
        {"dim": -1, "keepdim": True},
        {"dim": (0, 2), "correction": 0},
        {"dim": (1, -1), "correction": 2.5},
        {"keepdim": True},
    ],
)
def test_dim_correction_and_keepdim_are_honoured(params):
    assert check(widened("var"), "var", params).verdict == "pass"
    assert check(lambda x, **ignored: widened("var")(x), "var", params).verdict == "fail"


def test_keepdim_with_a_sum():
    assert check(widened("sum"), "sum", {"dim": 1, "keepdim": True}).verdict == "pass"


def mean_of_squares(x):
    return (x.square().mean() - x.mean().square()) * len(x) / (len(x) - 1)


@pytest.mark.parametrize(
    ("function", "op", "dtype", "finding"),
    [
        (mean_of_squares, "var", "float32", '"huge mean"'),
        (mean_of_squares, "var", "float64", '"huge mean"'),
        (lambda x: x.var(correction=0), "var", "bfloat16", "size 8"),
        (lambda x: x.float().var().double(), "var", "float64", '"normal"'),
        (lambda x: x[: len(x) - (len(x) > 2000)].std(), "std", "float32", '"outliers"'),
        (lambda x: x.half().sum().float(), "sum", "float32", '"normal"'),
    ],
)
def test_planted_faults(function, op, dtype, finding):
    fit = check(function, op, dtype=dtype)
    assert fit.verdict == "fail"
    assert any(finding in sentence for sentence in fit.findings), fit


def test_overflow_of_the_squares_alone_is_coarse():
    fit = check(lambda x: widened("var")(x).sqrt(), "std")
    assert fit.verdict == "coarse"
    assert {e.input for e in fit.errors if e.verdict != "pass"} == {"tiny scale", "near overflow"}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("op", ["var", "sum"])
def test_torch_does_not_fail(op, dtype, device):
    assert check("torch", op, dtype=dtype, device=device).verdict != "fail"


def test_bad_input():
    with pytest.raises(InputError, match="returned a tuple"):
        check(lambda x: torch.var_mean(x), "var")
    with pytest.raises(InputError, match="does not suit"):
        check("torch", "var", {"dim": 40})
