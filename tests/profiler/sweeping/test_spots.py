import pytest
import torch

import randviz

QUICK = {"samples": 2**16, "progress": False, "budget_s": 1e-4}


def failing(run):
    assert set(run.fits.cause) == {""}
    return {row.impl: row.summary for row in run.fits.itertuples() if row.verdict == "fail"}


def test_a_sampler_is_examined_on_the_calls_that_were_timed(device):
    def wrong_if(condition):
        return lambda out: out.normal_().mul_(not condition(out))

    impls = {
        "torch": "torch",
        "large": wrong_if(lambda out: out.numel() > 2**18),
        "rows": lambda out: out.copy_(torch.randn(out.shape[-1:], device=out.device)),
        "thread": wrong_if(lambda out: out.is_cuda or torch.get_num_threads() == 1),
    }
    sizes = "64x64, 2**19"
    found = failing(randviz.sweep(impls=impls, sizes=sizes, threads=[1, 2], device=device, **QUICK))
    assert set(found) == {"large", "rows", "thread"}
    assert found["rows"].startswith("At size 64x64")


def test_what_a_sampler_returns_is_read_as_in_the_main_check():
    impls = {
        "flat": lambda out: torch.randn(out.numel()),
        "array": lambda out: torch.randn(out.shape).numpy(),
    }
    options = {"sizes": "64x64", "layouts": "contiguous, strided", "threads": 1, "device": "cpu"}
    run = randviz.sweep(impls=impls, **options, **QUICK)
    assert failing(run) == {}
    assert run.streams.digest.nunique() == 1


def test_a_reduction_is_examined_too_and_may_not_write_to_its_input(device):
    impls = {
        "torch": "torch",
        "dense": lambda x, dim: x.var(dim) if x.is_contiguous() else x.sum(dim),
        "cube": lambda x, dim: x.sum(dim) if x.shape == (8, 8, 8) else x.var(dim),
        "writes": lambda x, dim: x.mul_(1).var(dim),
    }
    options = {"sizes": "8x8x8", "params": {"dim": 1}, "layouts": "transposed", "threads": 1}
    run = randviz.sweep("var", impls=impls, device=device, **options, **QUICK)
    assert list(run.fits.verdict[:3] == "fail") == [False, True, True]
    assert "writes to its input" in run.timings.cause[3]


@pytest.mark.parametrize(
    "selection",
    [
        {"ops": ["uniform", "normal", "var", "sum"], "dtypes": "f16, complex64"},
        {"ops": "normal", "params": {"mean": "expanded", "std": "tensor"}, "dtypes": "bf16"},
        {"ops": "bernoulli", "params": {"p": "tensor"}, "dtypes": "bool"},
    ],
)
def test_sound_kernels_are_left_alone(selection, device):
    options = {"impls": "randviz", "sizes": "1, 3x5, 700x701", "threads": 1, "device": device}
    assert failing(randviz.sweep(**selection, **options, **QUICK)) == {}
