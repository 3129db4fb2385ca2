import math
import statistics
from fractions import Fraction

import numpy as np
import pytest
import torch

import randviz
from randviz import InputError
from randviz.operations.catalogue import OPERATIONS
from randviz.operations.dtypes import DTYPES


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
        (lambda x: x.var(correction=0), "var", "bfloat16", "size 7"),
        (lambda x: x.float().var().double(), "var", "float64", '"normal"'),
        (lambda x: x[: len(x) - (len(x) > 2000)].std(), "std", "float32", '"outliers"'),
        (lambda x: x.half().sum().float(), "sum", "float32", '"normal"'),
    ],
)
def test_planted_faults(function, op, dtype, finding):
    fit = check(function, op, dtype=dtype)
    assert fit.verdict == "fail"
    assert any(finding in sentence for sentence in fit.findings), fit


def test_overflow_of_the_squares_alone_is_only_noted():
    fit = check(lambda x: widened("var")(x).sqrt(), "std")
    assert fit.verdict == "pass"
    assert '"tiny scale", "near overflow"' in fit.notes[0]
    assert {e.input for e in fit.errors if e.excused} == {"tiny scale", "near overflow"}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("op", ["var", "sum"])
def test_torch_does_not_fail(op, dtype, device):
    assert check("torch", op, dtype=dtype, device=device).verdict != "fail"


def test_bad_input():
    assert "returns 2 results" in check(lambda x: torch.var_mean(x), "var").summary
    with pytest.raises(InputError, match="does not suit"):
        check("torch", "var", {"dim": 40})


@pytest.mark.parametrize("op", ["var", "std", "sum", "mean"])
def test_the_float64_reference_is_within_two_ulp_of_exact_arithmetic(op, device):
    x = torch.randn(5001, dtype=torch.float64).mul_(1e150).add_(1e153)
    values = list(map(Fraction, x.tolist()))
    exact = {
        "sum": sum,
        "mean": statistics.mean,
        "var": statistics.variance,
        "std": statistics.stdev,
    }
    params = OPERATIONS[op].defaults(DTYPES["float64"])
    found = OPERATIONS[op].reference(x.to(device), **params).item()
    assert abs(found - float(exact[op](values))) <= 2 * math.ulp(found)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("op", ["var", "std", "sum", "mean"])
@pytest.mark.parametrize(
    "values",
    [[], [1], [1, 2], [1, math.nan], [1, math.inf, 2], [-math.inf, 1], [math.inf, -math.inf]],
    ids=str,
)
@pytest.mark.parametrize("correction", [0, 1, 2, 3])
def test_special_values_are_judged_where_torch_and_numpy_agree(op, values, correction):
    x = torch.tensor(values, dtype=torch.float64)
    params = {"correction": correction} if op in ("var", "std") else {}
    ours = OPERATIONS[op].reference(x, dim=None, keepdim=False, **params)
    for theirs in (getattr(torch, op)(x, **params), getattr(np, op)(x.numpy(), **params)):
        np.testing.assert_allclose(ours.item(), float(theirs), equal_nan=True)


def kahan_sum(x):
    """Its compensation turns an infinity into NaN."""
    total = x.double().sum()
    return (total + (total - total)).float()


@pytest.mark.parametrize(
    ("function", "op", "finding"),
    [
        (lambda x: x.double().nansum().float(), "sum", '"a NaN"'),
        (kahan_sum, "sum", '"an infinity"'),
        (lambda x: widened("mean")(x) if len(x) else x.sum(), "mean", '"empty"'),
        (lambda x: widened("sum")(x) + 0 * x[0].isnan(), "sum", "raised IndexError"),
        (lambda x: widened("var")(x, correction=int(len(x) > 1)), "var", '"one term"'),
        (lambda x: widened("var")(x).add(1e-20).sqrt(), "std", '"tiny scale"'),
        (lambda x: x.double().var(), "var", "is torch.float64; expected torch.float32"),
        (lambda x: widened("var")(x) + 0 * x.zero_().sum(), "var", "changes its input"),
        (lambda x: widened("sum")(x.copy_(x.sort().values)), "sum", "changes its input"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_faults_that_ordinary_values_do_not_show(function, op, finding, device):
    fit = check(function, op, device=device)
    assert fit.verdict == "fail"
    assert any(finding in sentence for sentence in fit.findings), fit


def test_torchs_float32_variance_and_a_sloppy_one_get_different_words(device):
    assert check("torch", "var", device=device).verdict == "pass"
    sloppy = check(lambda x: widened("var")(x) * (1 + 2.0**-19), "var", device=device)
    assert sloppy.verdict == "coarse"
