"""trunc_normal, gamma, beta, Dirichlet, Poisson and binomial, at their edges."""

import math

import numpy as np
import pytest
import torch
from scipy import special, stats

import randviz
import randviz_kernels as rk
from randviz_kernels.dtypes import FLOATS
from randviz_kernels.samplers import counting
from tests.kernels.laws import INF, LAWS, PARAMETERS

N = 2**18 + 3


def label(value):
    return getattr(value, "__name__", str(value))


def assert_share(hits, p):
    assert stats.binomtest(hits.sum().item(), hits.numel(), p).pvalue > 1e-6


@pytest.fixture
def new(device):
    return lambda dtype=torch.float32, n=N: torch.empty(n, dtype=dtype, device=device)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("sampler", "params"), [(s, params) for s in PARAMETERS for params in PARAMETERS[s]], ids=label
)
def test_fit_with_each_parameter_as_a_tensor(sampler, params):
    def fill(x):
        return sampler(x, *(x.new_tensor(p, dtype=torch.float64) for p in params))

    fit = randviz.check(fill, LAWS[sampler](*params), None, "float32", "cuda", 2**32)
    assert fit.verdict == "pass", str(fit)


@pytest.mark.parametrize("sampler", LAWS, ids=label)
def test_tensors_that_mix_every_method_give_each_element_its_own_law(new, sampler):
    cases = PARAMETERS[sampler]
    x = new(n=len(cases) * 2**15).view(-1, len(cases))
    sampler(x, *torch.tensor(cases, dtype=torch.float64, device=x.device).T)
    for column, params in zip(x.T, cases, strict=True):
        law = LAWS[sampler](*params)
        for edge in law.ppf([0.03, 0.3, 0.8, 0.995]).astype(np.float32).tolist():
            if 1e-30 < abs(edge) < 2**24 and edge != 1:
                assert_share(column <= edge, law.cdf(edge))


@pytest.mark.parametrize("sampler", LAWS, ids=label)
def test_the_output_may_be_a_parameter(new, sampler):
    *others, last = PARAMETERS[sampler][0]
    x = new().fill_(last)
    expected = sampler(new(), *others, x, seed=1)
    assert torch.equal(sampler(x, *others, x, seed=1), expected)


@pytest.mark.parametrize("bad", [-1, math.nan, INF])
@pytest.mark.parametrize("sampler", LAWS, ids=label)
def test_each_bad_parameter_raises_or_is_marked(new, sampler, bad):
    good, x = PARAMETERS[sampler][0], new(n=1003)
    for place, name in enumerate(sampler.__code__.co_varnames[1 : 1 + len(good)]):
        if (name, bad) in (("mean", -1), ("a", -1), ("b", -1), ("b", INF)):
            continue
        params = [torch.full_like(x, value) for value in good]
        params[place][-2] = bad
        for given in params, [*good[:place], bad, *good[place + 1 :]]:
            with pytest.raises(ValueError, match=f"^{name} must be .*, not {bad}"):
                sampler(x, *given)
        assert sampler(x, *params, validate=False).isnan().nonzero().tolist() == [[1001]]


def test_other_bad_input(new):
    x = new(n=3)
    with pytest.raises(ValueError, match=r"b must be at least a.*, not 1 where a is 2"):
        rk.trunc_normal_(x, a=2, b=1)
    with pytest.raises(ValueError, match=r"throughout, not 1 where a is 2\.0"):
        rk.trunc_normal_(x, a=torch.full_like(x, 2), b=1)
    with pytest.raises(ValueError, match=r"count must be a whole number.*not 2\.5"):
        rk.binomial_(x, 2.5, 0.5)
    with pytest.raises(ValueError, match=r"concentration must be from 1\.175e-38"):
        rk.gamma_(x, 1e-50)
    with pytest.raises(ValueError, match="concentration must be positive and finite, not inf"):
        rk.gamma_(x, 10**400)
    with pytest.raises(ValueError, match="uint8 has none"):
        rk.poisson_(x.byte(), x, validate=False)
    assert (rk.poisson_(x.int(), x.fill_(-1), validate=False) == -(2**31)).all()
    assert rk.bernoulli(x, validate=False).isnan().all()
    assert rk.normal(0, x, validate=False).isnan().all()


@pytest.mark.parametrize("dtype", FLOATS)
def test_trunc_normal_at_extreme_bounds(new, dtype):
    x = new(dtype, 2**16)
    for mean, std, a, b in (
        (0, 1, 1, 1), (0, 1e-30, 1, 2), (0, 1e-30, -2, -1), (0, 1e30, -1, 1), (1e30, 1, -1, 1),
        (0, 1, -INF, INF), (0, 1, -1e300, 1e300), (0, 1, 1000, INF),
    ):  # fmt: skip
        rk.trunc_normal_(x, mean, std, a, b)
        assert x.isfinite().all()
        assert a <= x.min().item() <= x.max().item() <= b
    assert_share(
        rk.trunc_normal_(x, -1e3, 1, 0, INF) > 2**-10, math.exp(-1e3 / 2**10) * (1 - 2**-12)
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_parameters_of_any_size_give_values_near_the_mean(new, dtype):
    x, info = new(dtype), torch.finfo(dtype)

    def sizes():
        return (info.max / 16) ** x.new_empty(N).uniform_(-1, 1) ** 3

    def assert_near(mean, std):
        assert ((x - mean).abs() <= 7 * std + 8 * info.eps * mean.abs()).all()

    mean, a = (sizes() * torch.randint_like(x, -1, 2) for _ in range(2))
    std, b = sizes(), a + sizes()
    assert ((rk.trunc_normal_(x, mean, std, a, b) >= a) & (x <= b)).all()
    assert_near(mean.clamp(a, b), std)
    count, p = sizes().clamp(max=1e37).floor(), sizes().clamp(max=1)
    for sampler, params, mean in (
        (rk.gamma_, [std], std),
        (rk.poisson_, [count * p], count * p),
        (rk.binomial_, [count, p], count * p),
        (rk.binomial_, [count, 1 - p], count * (1 - p)),
    ):
        sampler(x, *params)
        assert_near(mean, mean.sqrt() + 2)


def test_trunc_normal_puts_no_extra_mass_on_a_bound(new):
    x = rk.trunc_normal_(new(torch.bfloat16, 2**22))
    assert_share(x == -2, stats.truncnorm(-2, 2).cdf(-2 + 2**-8))
    x = rk.trunc_normal_(new(), 2**20, 1, 2**20, INF)  # floats are 1/8 apart there
    assert_share(x == 2**20, stats.halfnorm.cdf(1 / 16))


def test_tiny_and_huge_concentrations(new):
    x = rk.beta_(new(n=2**22), 1e-3, 1e-3)
    assert_share((x > 0.4) & (x < 0.6), np.diff(stats.beta(1e-3, 1e-3).cdf([0.4, 0.6])).item())
    assert 0 < x.min() < x.max() < 1
    assert_share(rk.beta_(x, 3e-38, 9e-38) > 0.5, 0.25)
    assert (rk.beta_(x, 3e38, 3e38) == 0.5).all()
    assert rk.gamma_(x, 1e-30).min() > 0
    assert (rk.gamma_(x, 2.0**120, 2.0**119) == 2).all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    "row", [(0.5, 2, 7), (1e-4, 2e-4, 3e-4), (1e-3, 30, 0.2), (1e6, 2e6, 1e6)], ids=str
)
def test_dirichlet_breaks_into_independent_betas(device, dtype, row):
    x = rk.dirichlet(torch.tensor(row, dtype=dtype, device=device).expand(2**20, 3), seed=1)
    assert (x.dtype, x.min().item() > 0) == (dtype, True)
    assert (x.sum(1) - 1).abs().max() <= 4 * torch.finfo(dtype).eps
    x = x.double()
    first, second = stats.beta(row[0], row[1] + row[2]), stats.beta(row[1], row[2])
    for q in 0.1, 0.5, 0.9:
        a, b = (min(max(law.ppf(q), 1e-20), 0.999) for law in (first, second))
        low, ratio = x[:, 0] <= a, x[:, 1] / (x[:, 1] + x[:, 2])
        assert_share(low, first.cdf(a))
        assert_share(low & (ratio <= b), first.cdf(a) * second.cdf(b))


def test_dirichlet_shapes_and_bad_rows(device):
    ones = torch.ones(2, 5, 3, device=device)
    assert rk.dirichlet(ones.bfloat16().transpose(0, 2)).shape == (3, 5, 2)
    assert rk.dirichlet(ones[..., :0]).shape == (2, 5, 0)
    torch.testing.assert_close(rk.dirichlet(ones * 3e38), ones / 3)
    ones[1, 2, 0] = 0
    with pytest.raises(ValueError, match="concentration must be positive and finite throughout"):
        rk.dirichlet(ones)
    assert rk.dirichlet(ones, validate=False).isnan().nonzero()[:, :2].tolist() == [[1, 2]] * 3
    with pytest.raises(ValueError, match="last dimension"):
        rk.dirichlet(ones[0, 0, 0])


def test_counts_at_their_ends(new):
    x = new(torch.int32)
    assert not rk.poisson_(x, 0).any()
    assert not rk.binomial_(x, 0, 0.5).any()
    assert not rk.binomial_(x, 10**9, 0).any()
    assert (rk.binomial_(x, 10**9 + 1, 1) == 10**9 + 1).all()


def test_huge_counts_keep_their_last_digit_and_saturate(new):
    x = rk.poisson_(new(torch.int64), 1e18) - 10**18
    assert_share(x % 2 == 0, 0.5)
    assert_share(x < 10**9, stats.norm.cdf(1))
    assert_share(rk.binomial_(x, 2**62, 0.75) - 3 * 2**60 < 2**29, stats.norm.cdf(3**-0.5))
    assert (rk.poisson_(x, 1e19) == 2**63 - 1).all()
    assert (rk.poisson_(x, 1e300) == 2**63 - 1).all()
    assert_share(rk.poisson_(new(torch.uint8), 250) == 255, stats.poisson.sf(254, 250))
    assert (rk.poisson_(new(), 1e19) == 1e19).all()
    assert (rk.poisson_(new(torch.float64), 1e300) == 1e300).all()


@pytest.mark.parametrize("p", [0, 0.01, 0.1, 0.3, 0.45, 0.5])
def test_the_proposal_for_counts_covers_the_law(p):
    """Rejection is exact only if no chance of acceptance exceeds 1."""
    large = np.geomspace(40, 1e7, 60)
    for mean in np.concatenate([np.arange(counting.SMALL_MEAN, 40, 1 / 16), large, large // 1]):
        trials = math.ceil(mean / p) if p else INF
        share = mean / trials
        std = math.sqrt(mean * (1 - share))
        a, b, height = counting.proposal(std, share)
        k = np.arange(max(0, int(mean - 12 * std)), min(trials, mean + 12 * std) + 1)
        sides = [(k + 1, mean + 2 * share)] + [(trials - k + 1, (trials + 2) * (1 - share))] * bool(
            p
        )
        shape = sum((n - 0.5) * np.log(m) - m - special.gammaln(n) for n, m in sides)
        shape += len(sides) * math.log(2 * math.pi) / 2
        # The proposal is lowest at the outer end of each count's interval.
        far = np.abs(k - mean) + 0.5 + 2 * a - b / 2
        room = (np.sqrt(far**2 + 4 * a * b) - far) / (2 * b)
        assert 0.95 < (np.exp(shape) * (a / room**2 + b)).max() / height < 1


@pytest.mark.gpu
@pytest.mark.parametrize("sampler", LAWS, ids=label)
def test_the_devices_agree_but_for_close_decisions(sampler):
    for params in PARAMETERS[sampler]:
        cpu, cuda = (
            sampler(torch.empty(N, device=d), *params, seed=9).cpu() for d in ("cpu", "cuda")
        )
        assert torch.isclose(cpu, cuda, rtol=1e-4, atol=1e-6).float().mean() > 0.999
