"""The laws, and the values at their edges."""

import math
from functools import partial

import pytest
import torch
from scipy import stats

import randviz_kernels as rk
from randviz_kernels.dtypes import FLOATS, INTEGERS

N = 2**18 + 3
CONTINUOUS = {
    "uniform_": ({"low": -1, "high": 3}, stats.uniform(-1, 4)),
    "normal_": ({"mean": 1, "std": 2}, stats.norm(1, 2)),
    "log_normal_": ({"mean": 0.5, "std": 1.5}, stats.lognorm(1.5, scale=math.exp(0.5))),
    "exponential_": ({"lambd": 3}, stats.expon(scale=1 / 3)),
    "cauchy_": ({"median": 1, "sigma": 2}, stats.cauchy(1, 2)),
}


def assert_share(hits, p, slack=0):
    n = hits.numel()
    assert abs(hits.sum().item() / n - p) <= 5 * math.sqrt(p * (1 - p) / n) + slack


@pytest.fixture
def new(device):
    return lambda dtype=torch.float32, n=N: torch.empty(n, dtype=dtype, device=device)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous_laws(new, name, dtype):
    params, law = CONTINUOUS[name]
    x = getattr(rk, name)(new(dtype), **params).double()
    for q in 0.001, 0.1, 0.3, 0.5, 0.8, 0.999:
        edge = law.ppf(q)
        assert_share(x < edge, q, law.pdf(edge) * abs(edge) * torch.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_discrete_laws(new, dtype):
    x = rk.geometric_(new(dtype), 0.2)
    assert x.min() == 1
    assert_share(x == 3, 0.128)
    x = rk.random_(x, 3, 100)
    assert x.unique().tolist() == list(range(3, 100))
    assert_share(x < 13, 10 / 97)
    x = rk.bernoulli_(x, 0.3)
    assert x.unique().tolist() == [0, 1]
    assert_share(x == 1, 0.3)


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_gives_each_value_of_a_narrow_range_equally(new, dtype):
    eps = torch.finfo(dtype).eps
    for low in 1, -2:
        values, counts = (
            rk.uniform_(new(dtype), low, low + 4 * eps).double().unique(return_counts=True)
        )
        assert values.tolist() == [low + i * eps for i in range(4)]
        assert counts.min() > 0.24 * N
    assert (rk.uniform_(new(dtype), 2, 2) == 2).all()


def test_bfloat16_uniform_has_no_pile_at_zero(new):
    x = rk.uniform_(new(torch.bfloat16, 2**22))
    assert (x == 0).sum() == 0
    assert_share(x < 2**-18, 2**-18)
    assert_share(x == 1 - 2**-8, 2**-8)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_normal_has_its_tails(new, dtype):
    x = rk.normal_(new(dtype, 2**24)).abs()
    for edge in 3.5, 4.5:
        assert_share(
            x > edge,
            2 * stats.norm.sf(edge + torch.finfo(dtype).eps * 2 ** int(math.log2(edge)) / 2),
        )


def test_bernoulli_bytes_settle_their_ties(new):
    x = rk.bernoulli_(new(torch.bool, 2**24), 64.25 / 256).view(-1, 16)
    assert_share(x, 64.25 / 256)
    for other in 1, 2, 4:
        assert_share(x & x.roll(other, 1), (64.25 / 256) ** 2, 1e-4)


def test_log_normal_may_overflow_but_never_gives_zero(new):
    x = rk.log_normal_(new(), 0, 100)
    assert x.min() > 0
    assert_share(x.isinf(), stats.norm.sf(math.log(torch.finfo().max) / 100))
    assert_share(x < 1e-20, stats.norm.cdf(math.log(1e-20) / 100))


def test_bernoulli_is_exact_at_the_ends(new):
    assert not rk.bernoulli_(new(torch.bool), 0).any()
    assert rk.bernoulli_(new(torch.bool), 1).all()
    for dtype in *FLOATS, torch.bool:
        p = rk.bernoulli_(new(dtype))
        assert torch.equal(rk.bernoulli(p), p)
    assert not rk.bernoulli(new(n=2**25).fill_(1e-10)).any()


def test_a_tensor_p_agrees_with_a_scalar(new):
    assert torch.equal(
        rk.bernoulli(new().fill_(0.375), seed=1), rk.bernoulli_(new(), 0.375, seed=1)
    )


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_integers_have_no_modulo_bias(new, dtype):
    assert_share(rk.random_(new(dtype, 2**21), 0, 200_000_000) < 94_967_296, 0.47483648)


def test_integers_over_huge_ranges(new):
    x = rk.random_(new(torch.int64), -(2**63), 2**62)
    assert_share(x < 0, 2 / 3)
    assert_share(x % 3 == 0, 1 / 3)
    assert_share(rk.random_(x, -(2**63), None) < 0, 0.5)
    assert_share(rk.random_(new(torch.uint64)).view(torch.int64) < 0, 0.5)
    assert_share(rk.random_(new(torch.int32), -(2**31), 2**31 - 1) < 0, 0.5)
    assert_share(rk.random_(x, 2**40, 2**40 + 3) == 2**40 + 2, 1 / 3)


def test_the_spellings_of_a_range(new):
    def ends(dtype, *bounds, **named):
        x = rk.random_(new(dtype), *bounds, **named)
        return x.min().item(), x.max().item()

    assert ends(torch.int8) == (0, 127)
    assert ends(torch.bool) == (False, True)
    assert ends(torch.bfloat16) == (0, 256)
    assert ends(torch.int8, 5) == ends(torch.int8, high=5) == (0, 4)
    assert ends(torch.int8, -5, 5) == ends(torch.int8, -5, high=5) == (-5, 4)
    assert ends(torch.int8, 5, None) == ends(torch.int8, low=5) == (5, 127)
    assert ends(torch.int8, 7, 8) == (7, 7)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int32, torch.int64, torch.float16])
def test_geometric_saturates(new, dtype):
    most = (torch.finfo if dtype.is_floating_point else torch.iinfo)(dtype).max
    x = rk.geometric_(new(dtype), 1e-20)
    assert x.min() >= 1
    assert_share(x == most, math.exp(-most * 1e-20), 1e-9)
    assert (rk.geometric_(x, 5e-324) == most).all()
    assert (rk.geometric_(x, 1) == 1).all()


def test_geometric_with_a_small_p_has_live_low_bits(new):
    assert_share(rk.geometric_(new(torch.int32), 1e-8) % 4 == 1, 0.25)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize("dtype", [torch.complex32, torch.complex64, torch.complex128])
def test_complex(new, dtype):
    parts = torch.view_as_real(rk.normal_(new(dtype), std=2)).double()
    torch.testing.assert_close(parts.T.cov().cpu(), 2 * torch.eye(2).double(), atol=0.04, rtol=0)
    parts = torch.view_as_real(rk.uniform_(new(dtype), -1, 3))
    assert_share((parts < 0).all(1), 1 / 16)


def test_normal_with_tensors(device):
    mean, std = (
        torch.tensor([-5.0, 0, 100], device=device),
        torch.tensor([[0.0], [2]], device=device),
    )
    x = rk.normal(mean.expand(N, 2, 3), std)
    torch.testing.assert_close(x.mean(0), mean.expand(2, 3), atol=0.03, rtol=0)
    torch.testing.assert_close(x.std(0), std.expand(2, 3), atol=0.03, rtol=0)
    assert rk.normal(1.0, std).shape == (2, 1)
    assert rk.normal(mean, std.double()).dtype == torch.float64
    assert rk.normal(mean, std, out=mean.new_empty(0)).shape == (2, 3)
    assert rk.normal(0, 1, (4, 5)).shape == (4, 5)
    z = rk.normal(torch.full((N,), 1 + 2j, device=device), std[1])
    assert abs(z.mean() - (1 + 2j)) < 0.03
    assert abs(z.std() - 2) < 0.03


def test_out_may_alias_an_input(new):
    x = new().fill_(100)
    assert abs(rk.normal(x, 1.0, out=x).mean() - 100) < 0.02
    assert abs(rk.normal(0.0, x.fill_(3), out=x).std() - 3) < 0.03
    assert_share(rk.bernoulli(x.fill_(0.25), out=x), 0.25)
    x = torch.arange(N, device=x.device).float()
    expected = x[:-1].clone()
    assert torch.equal(rk.normal(x[:-1], 0.0, out=x[1:]), expected)
    assert (rk.normal(x[5], 0.0, out=x) == 4).all()


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", FLOATS)
def test_the_devices_agree(dtype):
    def both(name, **params):
        return (
            getattr(rk, name)(torch.empty(N, dtype=dtype, device=d), **params, seed=2**63 + 9).cpu()
            for d in ("cpu", "cuda")
        )

    for name, params in (
        ("uniform_", {}),
        ("uniform_", {"low": -1, "high": 3}),
        ("bernoulli_", {"p": 0.3}),
        ("random_", {"high": 100}),
    ):
        assert torch.equal(*both(name, **params))
    info = torch.finfo(dtype)
    for name, ulps in ("normal_", 12), ("exponential_", 12), ("cauchy_", 4), ("log_normal_", 64):
        rtol = info.eps * (1 if dtype.itemsize == 2 else ulps)
        torch.testing.assert_close(*both(name), rtol=rtol, atol=info.tiny * info.eps)
    x = torch.randn(N, dtype=dtype)
    for call in partial(rk.dropout, p=0.3), partial(rk.stochastic_round, dtype=torch.float8_e5m2):
        assert torch.equal(call(x, seed=1).double(), call(x.cuda(), seed=1).cpu().double())
