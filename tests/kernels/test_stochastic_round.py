import math

import pytest
import torch
from scipy import stats

import randviz
import randviz_kernels as rk
from randviz_kernels.dtypes import FLOAT8

NARROW = [torch.bfloat16, torch.float16, *FLOAT8]
WIDE = [torch.float32, torch.float64]


def every_finite(dtype, device):
    """From zero upwards."""
    codes = torch.arange(2 ** (8 * dtype.itemsize - 1), device=device)
    values = codes.to({1: torch.int8, 2: torch.int16}[dtype.itemsize]).view(dtype).double()
    return values[values.isfinite()]


@pytest.mark.parametrize("source", WIDE)
@pytest.mark.parametrize("dtype", NARROW)
def test_every_gap_is_rounded_without_bias(device, dtype, source):
    values = every_finite(dtype, device)
    assert torch.equal(rk.stochastic_round(values.to(source), dtype).double(), values)
    repeats = 2**21 // len(values)
    for sign, share in (1, 0.25), (-1, 0.875), (1, 0.5):
        low, high = sign * values[:-1], sign * values[1:]
        x = (low + share * (high - low)).to(source).expand(repeats, -1)
        y = rk.stochastic_round(x, dtype).double()
        assert ((y == low) | (y == high)).all()
        ups, law = (y == high).sum(0), stats.binom(repeats, share)
        assert law.ppf(1e-10) <= ups.min().item() <= ups.max().item() <= law.isf(1e-10)
        for part in ups, ups[high.abs() <= torch.finfo(dtype).tiny]:
            assert stats.binomtest(part.sum().item(), repeats * len(part), share).pvalue > 1e-6


@pytest.mark.parametrize("dtype", NARROW)
def test_a_value_far_below_the_least_subnormal_keeps_its_share(device, dtype):
    least, share = every_finite(dtype, device)[1].item(), 2**-16 if dtype == NARROW[0] else 2**-19

    def rounds_up(out):
        x = out.new_full(out.shape, least * share, dtype=torch.float32)
        return out.copy_(rk.stochastic_round(x, dtype).view(torch.uint8)[:: dtype.itemsize])

    samples = 2**24 if device == "cpu" else 2**32
    fit = randviz.check(rounds_up, stats.bernoulli(share), None, "uint8", device, samples)
    assert fit.verdict == "pass", str(fit)


@pytest.mark.parametrize("dtype", NARROW)
def test_special_values(device, dtype):
    x = torch.tensor([math.nan, -0.0, math.inf, -math.inf], device=device)
    top = 448.0 if dtype == torch.float8_e4m3fn else math.inf
    for source in x, x.bfloat16(), x.double():
        assert str(rk.stochastic_round(source, dtype).tolist()) == str([math.nan, -0.0, top, -top])
    assert rk.stochastic_round(x.double().fill_(1e300), dtype).tolist() == [top] * 4


def test_strides_are_kept_and_bad_input_is_refused(device):
    x = torch.randn(40, 51, device=device).T
    y = rk.stochastic_round(x, torch.bfloat16, seed=1)
    assert y.stride() == x.stride()
    assert torch.equal(y, rk.stochastic_round(x.contiguous(), torch.bfloat16, seed=1))
    with pytest.raises(TypeError, match="dtype must be one of float16, bfloat16"):
        rk.stochastic_round(x, torch.float32)
    with pytest.raises(RuntimeError, match="x requires grad"):
        rk.stochastic_round(x.requires_grad_(), torch.bfloat16)
