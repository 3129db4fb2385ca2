"""The built-in operations' checks find torch's known faults, and wrong joint laws."""

import math
import re

import pytest
import torch
from scipy import special
from torch.nn import functional

import randviz
import randviz_kernels as rk


def check(source, op, params=None, dtype=None, samples=2**18, **options):
    return randviz.check(source, op, params, dtype, "cpu", samples, **options)


@pytest.mark.skipif(not torch.__version__.startswith("2.13"), reason="faults of this release")
@pytest.mark.parametrize(
    ("op", "params", "dtype", "finding"),
    [
        ("beta", {"concentration1": 1e-3, "concentration0": 1e-3}, "float32", "0.5"),
        ("binomial", {"count": 1e9, "prob": 1e-7}, "float32", "expected"),
        ("poisson", {"rate": 1e19}, "float32", "expected"),
        ("trunc_normal", {}, "bfloat16", "exactly -?2;"),
    ],
)
def test_torchs_faults_are_found_and_not_shared(op, params, dtype, finding):
    fit = check("torch", op, params, dtype, 2**21)
    assert fit.verdict == "fail"
    assert re.search(finding, " ".join(fit.findings)), fit
    # A Poisson law that wide is far narrower than one step of float32.
    assert check("randviz", op, params, "float64" if op == "poisson" else dtype, 2**21)


@pytest.mark.parametrize(("dtype", "samples"), [("bfloat16", 2**18), ("float32", 2**27)])
def test_the_old_recipes_outliers_are_found(dtype, samples):
    fit = check("erfinv", "trunc_normal", {"std": 0.02}, dtype, samples)
    assert fit.verdict == "fail"
    assert "-2" in fit.findings[0], fit


def shares(gammas):
    return gammas / gammas.sum(-1, keepdim=True)


def independent_betas(a):
    return torch.distributions.Beta(a, a.sum(-1, keepdim=True) - a).sample()


def gammas_of_one_uniform(a):
    """Each is right alone, and pairs move together."""
    uniforms = torch.rand(*a.shape[:-1], a.shape[-1] // 2).repeat_interleave(2, -1)
    return torch.from_numpy(special.gammaincinv(a.numpy(), uniforms.numpy()))


def cyclic(out):
    """Sattolo's slip: an element never swaps with itself."""
    items = list(range(len(out)))
    for place in range(len(items) - 1, 0, -1):
        other = int(torch.randint(place, ()))
        items[place], items[other] = items[other], items[place]
    return torch.tensor(items)


def swapped_with_any(out):
    items = list(range(len(out)))
    for place, other in enumerate(torch.randint(len(out), out.shape).tolist()):
        items[place], items[other] = items[other], items[place]
    return torch.tensor(items)


def affine(out):
    step, start = torch.randint(len(out), (2,))
    return (torch.arange(len(out)) * (step | 1) + start) % len(out)


def cut_off(x, noise):
    return (x.view(torch.int32) + noise & -(2**16)).view(torch.float32).bfloat16()


WRONG = {
    "right marginals": ("dirichlet", independent_betas),
    "right marginals, rescaled": ("dirichlet", lambda a: shares(independent_betas(a))),
    "paired gammas": ("dirichlet", lambda a: shares(gammas_of_one_uniform(a))),
    "scaled exponentials": ("dirichlet", lambda a: shares(a * torch.empty_like(a).exponential_())),
    "neighbour's concentration": ("dirichlet", lambda a: torch._sample_dirichlet(a.roll(1, -1))),
    "affine": ("randperm", affine),
    "any place": ("randperm", swapped_with_any),
    "tied keys": ("randperm", lambda out: torch.randint(64, out.shape).argsort(stable=True)),
    "with replacement": ("randperm", lambda out: out.random_(len(out))),
    "two halves": (
        "randperm",
        lambda out: (torch.rand(out.shape) + (torch.arange(len(out)) > 99)).argsort(),
    ),
    "no scale": ("dropout", lambda x, p: functional.dropout(x, p) * (1 - p)),
    "neighbour's input": ("dropout", lambda x, p: functional.dropout(x.roll(1), p)),
    "mask by sign": ("dropout", lambda x, p: x * (x > -1.297) / (1 - p)),
    "to nearest": ("stochastic_round", lambda x: x.bfloat16()),
    "15 bits": ("stochastic_round", lambda x: cut_off(x, torch.randint(2**15, x.shape).int())),
    "one noise": ("stochastic_round", lambda x: cut_off(x, torch.randint(2**16, ()).int())),
}


@pytest.mark.parametrize("name", WRONG)
def test_wrong_functions_fail(name):
    op, function = WRONG[name]
    fit = check(function, op, sizes=4096)
    assert fit.verdict == "fail"
    assert fit.notes[0].startswith("What is judged")


def test_a_short_permutation_is_judged_as_a_whole():
    assert check(cyclic, "randperm", sizes=5, samples=2**10).verdict == "fail"


def test_a_scale_that_is_one_percent_off_shows_in_bfloat16():
    def first_order(x, p):
        return x * (torch.rand(x.shape) >= p) * (1 + p)

    assert check(first_order, "dropout", dtype="bfloat16", sizes=4096).verdict == "fail"


def test_flushed_subnormals_are_a_bias():
    def flushed(x, to):
        result = rk.stochastic_round(x, torch.float16)
        return result * (result.abs() >= 2**-14)

    assert check(flushed, "stochastic_round", {"to": "fp16"}, sizes=4096).verdict == "fail"


def test_a_bound_may_be_infinite_and_is_saved(tmp_path):
    params = {"a": 0, "b": "inf"}
    options = {"sizes": 4096, "samples": 2**18, "budget_s": 0.005, "threads": 1, "device": "cpu"}
    run = randviz.sweep("trunc_normal", impls="randviz", params=params, **options)
    loaded = randviz.load(run.save(tmp_path / "run.json"))
    assert loaded.record == run.record
    [fit] = loaded.checks
    assert (fit.verdict, fit.params["b"]) == ("pass", math.inf)
