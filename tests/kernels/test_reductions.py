import math
import statistics

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import randviz_kernels as rk
from randviz_kernels.dtypes import FLOATS


def assert_matches(name, x, dim=None, **options):
    """The float64 result, to the dtype's rounding or (for float64) the reference's own."""
    wide = x.to(torch.complex128 if x.is_complex() else torch.float64)
    results = getattr(rk, name)(x, dim, **options), getattr(torch, name)(wide, dim, **options)
    for got, want in zip(*(r if isinstance(r, tuple) else (r,) for r in results), strict=True):
        assert got.dtype == (x.dtype if want.is_complex() else x.dtype.to_real())
        info = torch.finfo(x.dtype)
        slack = max(1e-14 * x.numel() / want.numel(), info.tiny * info.eps)
        torch.testing.assert_close(
            got.to(want.dtype), want, rtol=max(info.eps, 1e-13), atol=slack, equal_nan=True
        )


@pytest.mark.parametrize("dtype", [*FLOATS, torch.complex64])
@pytest.mark.parametrize("name", ["var_mean", "sum"])
def test_each_dtype(device, name, dtype):
    x = torch.randn(300, 40, 9, dtype=dtype, device=device)
    for dim in None, 0:
        assert_matches(name, x, dim)


@pytest.mark.parametrize("name", ["var", "std", "std_mean", "mean"])
def test_each_reduction(device, name):
    assert_matches(name, torch.randn(7, 100, device=device), -1, keepdim=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("shape", "dim"),
    [
        ((200_003,), 0), ((70_001, 3), 0), ((70_001, 3), 1), ((3, 70_001), 0), ((3, 70_001), 1),
        ((700, 1100), 0), ((700, 1001), 1), ((600, 5, 49), (0, 2)), ((20, 300, 48), 1),
        ((500, 7, 7), 1), ((300, 67, 3), 1), ((37, 67, 9), (0, 2)), ((1100, 5003), 1),
        ((2, 3) * 4, (0, 2, 4, 6)), ((2, 3, 4) * 2, (1, 3, 5)),
    ],
)  # fmt: skip
def test_shapes(device, dtype, shape, dim):
    x = torch.randn(math.prod(shape) + 1, dtype=dtype, device=device) + 3
    assert_matches("var_mean", x[:-1].view(shape), dim)
    assert_matches("var_mean", x[1:].view(shape), dim)


@given(st.lists(st.sampled_from([1, 2, 5, 33, 70]), min_size=1, max_size=3), st.randoms())
@settings(max_examples=60)
def test_any_view(shape, random):
    x = torch.randn(shape).permute(random.sample(range(len(shape)), len(shape)))
    x = x[..., :: random.choice([1, 2])].expand(random.choice([1, 40]), *[-1] * len(shape))
    assert_matches(
        "var_mean", x, random.sample(range(x.dim()), random.randint(1, x.dim())), correction=0
    )


def test_exact_cases(device):
    assert rk.var(torch.tensor([2.0**24, 2**24 + 2], device=device)) == 2
    assert rk.var(torch.full((3,), 3e38, device=device)) == 0
    huge = torch.full((100_001,), 1.7e308, dtype=torch.float64, device=device)
    assert [r.item() for r in rk.var_mean(huge)] == [0, 1.7e308]
    assert rk.var(torch.tensor([1.0, 3], device=device), correction=0.5).item() == pytest.approx(
        2 / 1.5
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("n", [4, 5, 70_001])
@pytest.mark.parametrize(
    "case", ["huge mean", "first", "last", "tiny", "huge", "zeros then tiny", "step"]
)
def test_hard_inputs(device, dtype, n, case):
    x, info = torch.randn(n, dtype=dtype), torch.finfo(dtype)
    match case:
        case "huge mean":
            x += 0.1 / info.eps
        case "first" | "last":
            x[0 if case == "first" else -1] = 1e12
        case "tiny" | "huge":
            x *= info.tiny * 100 if case == "tiny" else info.max / 8
        case "zeros then tiny":
            x *= info.tiny * 1000 * (torch.arange(n) >= n - 3).to(dtype) * 1000
        case "step":
            x[: n // 100] += 1e6
    exact = statistics.stdev(x.tolist())
    tolerance = info.eps * (16 if dtype == torch.float64 else 0.51)
    assert rk.std_mean(x.to(device))[0].item() == pytest.approx(exact, rel=tolerance, abs=0)


def test_nist_sets(device, nist_sets):
    for name, data in nist_sets.items():
        values = [float(value) for value in data["values"]]
        std, mean = (
            r.item() for r in rk.std_mean(torch.tensor(values, dtype=torch.float64, device=device))
        )
        assert std == pytest.approx(statistics.stdev(values), rel=1e-15), name
        assert std == pytest.approx(float(data["std"]), rel=1e-8), name  # decimals round on input
        assert mean == pytest.approx(float(data["mean"]), rel=1e-14), name


def test_empty_single_and_non_finite(device):
    empty = torch.empty(0, 3, device=device)
    assert rk.sum(empty, 0).tolist() == [0, 0, 0]
    assert rk.var(empty, 1).shape == (0,)
    assert rk.mean(empty).isnan()
    one = torch.tensor(2.0, device=device)
    assert rk.var(one).isnan()
    assert (rk.var(one, 0, correction=0), rk.sum(one)) == (0, 2)
    for n in 3, 100_000:
        for bad in math.inf, math.nan:
            x = torch.ones(n, device=device)
            x[0] = bad
            variance, mean = rk.var_mean(x)
            assert variance.isnan()
            assert str(mean.item()) == str(rk.sum(x).item()) == str(bad)


@pytest.mark.parametrize("name", ["var", "std_mean", "sum", "mean"])
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_gradients(device, name, dtype):
    x = torch.randn(3, 4, dtype=dtype, device=device, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: getattr(rk, name)(x, 1), x)
    assert torch.autograd.gradgradcheck(lambda x: getattr(rk, name)(x, 1), x)


def test_bad_input():
    x = torch.ones(2, 3)
    with pytest.raises(IndexError, match="dim must be from -2 to 1, not 2"):
        rk.var(x, 2)
    with pytest.raises(ValueError, match="each dimension once"):
        rk.sum(x, (1, -1))
    with pytest.raises(TypeError, match="dim must be an integer"):
        rk.sum(x, True)
    with pytest.raises(ValueError, match="correction"):
        rk.var(x, correction=math.nan)
    with pytest.raises(TypeError, match="int64; use one of"):
        rk.mean(x.long())


@pytest.mark.parametrize(
    ("good", "bad"), [(0, False), (1, True), (0, 0.0), ((0, 1), (0, True)), ((0,), (0.0,))]
)
def test_a_dim_that_only_equals_an_earlier_one_is_refused(device, good, bad):
    x = torch.ones(2, 3, device=device)
    rk.mean(x, good)
    with pytest.raises(TypeError, match="dim must be an integer"):
        rk.mean(x, bad)


def test_other_arguments_are_not_mistaken_for_earlier_ones(device):
    x, dim = torch.ones(2, 3, device=device), torch.tensor(0)
    rk.var(x, correction=1)
    with pytest.raises(ValueError, match="correction"):
        rk.var(x, correction=1 + 0j)
    assert rk.sum(x, (dim,)).shape == (3,)
    assert rk.sum(x, (dim.fill_(1),)).shape == (2,)


@pytest.mark.parametrize("name", ["var", "std", "var_mean", "std_mean"])
def test_torchs_spellings_of_the_correction(device, name):
    x = torch.randn(7, 100, device=device)
    for options in [{"unbiased": False}, {"unbiased": True}, {"correction": None}] * 2:
        assert_matches(name, x, -1, **options)
    with pytest.raises(TypeError, match="both given"):
        getattr(rk, name)(x, correction=1, unbiased=False)
    with pytest.raises(TypeError, match="unbiased must be True or False"):
        getattr(rk, name)(x, unbiased="no")


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "shares",
    [[0.7, -0.7, 0], [0.9, -0.9], [0.9] * 9 + [-0.9]],
    ids=["twice the std", "the std", "a deviation and the sum"],
)
def test_the_gradient_of_std_survives_overflow_of(device, dtype, shares):
    small = torch.tensor(shares, dtype=torch.float64, requires_grad=True)
    x = (small.detach() * torch.finfo(dtype).max).to(device, dtype).requires_grad_()
    rk.std(x).backward()
    small.std().backward()
    torch.testing.assert_close(x.grad.cpu(), small.grad.to(dtype))


@pytest.mark.parametrize("name", ["var", "std"])
def test_gradients_of_constant_narrow_and_wide_rows(device, name):
    x = torch.randn(3, 4, device=device) * torch.tensor([[0], [1e-3], [1e3]], device=device)
    x.requires_grad_()
    got, want = (torch.autograd.grad(getattr(m, name)(x, 1).sum(), x) for m in (rk, torch))
    torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-9)


def test_the_gradient_of_a_scalar(device):
    x = torch.tensor(2.0, device=device, requires_grad=True)
    (rk.sum(x) + rk.var(x, correction=0)).backward()
    assert x.grad == 1


@pytest.mark.parametrize("count", [3, 100_001])
def test_a_float64_sum_overflows_only_where_its_result_does(device, count):
    x = torch.full((count,), 2.0**1023, dtype=torch.float64, device=device)
    assert (rk.mean(x).item(), rk.sum(x).item()) == (2.0**1023, float("inf"))
    x[count // 2 + 1 :] *= -1
    assert rk.sum(x).item() == 2.0**1023
    assert rk.sum(torch.full_like(x, 5e-324)).item() == count * 5e-324


@pytest.mark.parametrize("count", [7, 15])
def test_short_float64_columns_keep_their_accuracy_when_the_first_is_an_outlier(device, count):
    x = torch.randn(count, 4099, dtype=torch.float64)
    x[0] += 50
    exact = torch.tensor([statistics.variance(column) for column in x.T.tolist()], dtype=x.dtype)
    found = rk.var(x.to(device), 0).cpu()
    torch.testing.assert_close(found, exact, rtol=6 * torch.finfo(x.dtype).eps, atol=0)
