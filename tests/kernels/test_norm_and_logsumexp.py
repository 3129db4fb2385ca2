import math
from functools import partial

import pytest
import torch

import randviz
import randviz_kernels as rk
from randviz_kernels.dtypes import FLOATS

INF, NAN = math.inf, math.nan
# Ours and torch's, each as f(x, dim).
PAIRS = {
    f"norm {ord}": (
        lambda x, dim, ord=ord: rk.norm(x, ord, dim),
        lambda x, dim, ord=ord: torch.linalg.vector_norm(x, ord, dim),
    )
    for ord in (1, 2, INF)
} | {"logsumexp": (rk.logsumexp, torch.logsumexp)}
each = pytest.mark.parametrize("name", PAIRS)


def assert_matches(name, x, dim):
    ours, torchs = PAIRS[name]
    got, eps = ours(x, dim), torch.finfo(x.dtype).eps
    assert got.dtype == x.dtype
    want = torchs(x.double(), dim).to(x.dtype)
    slack = 2 * eps * (name == "logsumexp")  # its result may be near 0 by cancellation
    torch.testing.assert_close(got, want, rtol=max(eps, 1e-13), atol=slack, equal_nan=True)


@each
@pytest.mark.parametrize(
    "dtype", [pytest.param(d, marks=[] if d == torch.float32 else pytest.mark.slow) for d in FLOATS]
)
def test_rows_columns_and_views(device, name, dtype):
    x = torch.randn(3 * 70_001 + 1, dtype=dtype, device=device)
    assert_matches(name, x[1:].view(3, -1), 1)
    assert_matches(name, x[1:].view(-1, 3), 0)
    assert_matches(name, x[:-4].view(700, 300), 0)
    assert_matches(name, x[:-4].view(-1, 7), 1)
    assert_matches(name, x[:-4].view(70, 30, 100)[..., ::2], (0, 2))


@each
@pytest.mark.parametrize(
    "dtype", [torch.float32, pytest.param(torch.float64, marks=pytest.mark.slow)]
)
def test_infinities_and_nan_anywhere(device, name, dtype):
    x = torch.randn(9, 70_001, dtype=dtype, device=device)
    x[0, 0], x[1, -1], x[2, 40_000] = INF, NAN, -INF
    x[3], x[4], x[5, :-1] = -INF, INF, -INF
    x[6, 17], x[6, 60_000] = INF, NAN
    x[7] = torch.finfo(dtype).min / 2**20
    x[8] = 0
    x[7] = x[7] if name == "logsumexp" else 1  # torch's own norm would overflow
    assert_matches(name, x, 1)
    assert_matches(name, x[:, 39_990:40_003].contiguous(), 1)


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(torch.float32, 2.0**68), (torch.float32, 2.0**-140), (torch.float64, 2.0**1000),
     (torch.float64, 2.0**-1070)],
)  # fmt: skip
def test_a_norm_is_right_at_extreme_scales(device, dtype, scale):
    x = torch.zeros(200_003, dtype=dtype, device=device)
    x[5], x[-1] = 3 * scale, -4 * scale
    assert [rk.norm(x, ord).item() / scale for ord in (1, 2, INF)] == [7, 5, 4]


def test_long_inputs_keep_their_accuracy(device):
    x = torch.full((2**24,), 0.1, device=device)
    assert rk.norm(x).item() == pytest.approx(409.6, rel=2e-7)
    assert rk.logsumexp(x, 0).item() == pytest.approx(0.1 + 24 * math.log(2), rel=2e-7)
    assert_matches("logsumexp", torch.linspace(-60, 1, 2**22, device=device), 0)
    assert rk.logsumexp(torch.tensor([3e38, 3e38, -3e38], device=device), 0) == 3e38


def test_empty_input_and_keepdim(device):
    x = torch.empty(2, 0, device=device, requires_grad=True)
    assert rk.norm(x, INF, 1).tolist() == [0, 0]
    result = rk.logsumexp(x, 1, keepdim=True)
    assert result.tolist() == [[-INF], [-INF]]
    assert torch.autograd.grad(result.sum(), x)[0].shape == (2, 0)


@each
def test_gradients(device, name):
    ours, torchs = PAIRS[name]
    x = torch.randn(3, 5, dtype=torch.float64, device=device, requires_grad=True)
    assert torch.autograd.gradcheck(partial(ours, dim=1), x)
    assert torch.autograd.gradgradcheck(partial(ours, dim=1), x)
    ties = torch.tensor([[0.0, 0, 0], [2, -2, 1]], device=device, requires_grad=True)
    got, want = (torch.autograd.grad(f(ties, 1).sum(), ties)[0] for f in (ours, torchs))
    torch.testing.assert_close(got, want)
    scalar = torch.tensor(-2.0, device=device, requires_grad=True)
    got, want = (torch.autograd.grad(f(scalar, 0), scalar)[0] for f in (ours, torchs))
    torch.testing.assert_close(got, want)


def test_gradients_where_the_result_overflows_or_is_rounded(device):
    x = torch.tensor([2.4e38, 3.2e38], device=device, requires_grad=True)
    assert torch.autograd.grad(rk.norm(x), x)[0].tolist() == pytest.approx([0.6, 0.8])
    x = torch.full((4,), 1e9, device=device, requires_grad=True)
    assert torch.autograd.grad(rk.logsumexp(x, 0), x)[0].tolist() == pytest.approx([0.25] * 4)


def test_they_compile(device):
    def both(x):
        return rk.norm(x, 2, 1) + rk.logsumexp(x, 1)

    x = torch.randn(3, 50, device=device)
    assert torch.equal(torch.compile(both, backend="aot_eager", fullgraph=True)(x), both(x))


def test_bad_input():
    for ord in 3, "fro", True, None:
        with pytest.raises(ValueError, match=r"ord must be 1, 2 or math\.inf"):
            rk.norm(torch.ones(3), ord)
    with pytest.raises(TypeError, match="norm has no kernel for dtype int64"):
        rk.norm(torch.arange(3))
    with pytest.raises(TypeError, match="logsumexp has no kernel for dtype complex64"):
        rk.logsumexp(torch.ones(3, dtype=torch.complex64), 0)


@pytest.mark.parametrize(
    ("op", "params", "wrong"),
    [
        ("norm", {"ord": 1}, lambda x, **_: x.sum().abs()),
        ("norm", {"ord": 2}, lambda x, **_: x[1:].double().norm().float()),
        ("norm", {"ord": INF}, lambda x, **_: x.max()),
        ("logsumexp", {}, lambda x, **_: x.exp().sum().log()),
    ],
)
@pytest.mark.slow
def test_the_profilers_check_passes_ours_and_fails_a_wrong_one(device, op, params, wrong):
    fit = randviz.check("randviz", op, params, device=device, samples=2**16)
    assert (fit.verdict, fit.findings) == ("pass", ()), str(fit)
    assert randviz.check(wrong, op, params, device=device, samples=2**16).verdict == "fail"
