"""Layouts, bad input, autograd and torch.compile."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.autograd import forward_ad

import randviz_kernels as rk

VIEWS = {
    "offset": lambda x: x.flatten()[1:],
    "transposed": lambda x: x.permute(2, 0, 1),
    "every other": lambda x: x[:, :, ::2],
    "inner": lambda x: x[1:, 2:-1, :32],
    "odd": lambda x: x[:, :, 3:44],
    "one": lambda x: x[3, 4, 5],
    "woven": lambda x: x.as_strided((3, 2), (2, 3)),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.float32, torch.complex128])
def test_a_seed_gives_the_same_values_at_any_strides_and_writes_nothing_else(device, dtype, view):
    sampler = rk.random_ if dtype == torch.uint8 else rk.normal_
    whole, expected = torch.ones(2, 9, 50, 48, dtype=dtype, device=device)
    view(expected).copy_(sampler(whole.new_empty(view(whole).shape), seed=3))
    sampler(view(whole), seed=3)
    assert torch.equal(whole, expected)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.randoms())
@settings(max_examples=40)
def test_parameters_broadcast(shape, random):
    order = random.sample(range(len(shape)), len(shape))
    x = torch.empty(shape).permute(order)
    mean = torch.randn([random.choice([1, n]) for n in x.shape])
    assert torch.equal(rk.normal_(x, mean, 0), mean.expand_as(x))


@pytest.mark.parametrize("n", [0, 1, 2, 63, 65, 2047, 8193])
def test_a_short_tensor_is_the_start_of_a_long_one(device, n):
    long, x = rk.normal_(torch.empty(9000, device=device), seed=1), torch.zeros(9000, device=device)
    rk.normal_(x[:n], seed=1)
    assert torch.equal(x[:n], long[:n])
    assert not x[n:].any()


def test_a_call_like_an_earlier_one_is_still_checked(device):
    memory = torch.full((201,), 0.5, device=device)
    x, p = torch.empty(100, device=device), memory[:100]
    rk.bernoulli_(x, p)
    version = x._version
    assert rk.bernoulli_(x, memory[101:].fill_(1)).all()  # another alignment
    assert x._version > version
    with pytest.raises(ValueError, match="p must be from 0 to 1 throughout, not 2"):
        rk.bernoulli_(x, p.fill_(2))
    rk.normal_(x, p)
    with pytest.raises(RuntimeError, match="mean requires grad"):
        rk.normal_(x, torch.ones_like(p, requires_grad=True))

    memory = torch.arange(50_001.0, device=device)
    rk.normal_(torch.empty_like(memory[1:]), memory[:-1], 0)
    assert torch.equal(rk.normal_(memory[1:], memory[:-1], 0).cpu(), torch.arange(50_000.0))


def test_a_number_in_a_tensor_is_read_at_each_call(device):
    x, value = torch.empty(10, device=device)[::2], torch.zeros(())
    for n in 1, 2:
        assert (rk.uniform_(x, value.fill_(n), n) == n).all()
        assert (rk.normal_(x, value, 0) == n).all()


@pytest.mark.parametrize("kind", [torch.float32, torch.int64, torch.complex128])
def test_a_complex_output_takes_a_mean_of_any_kind(device, kind):
    mean = torch.arange(5001, device=device).to(kind) * (1 + 2j if kind.is_complex else 1)
    x = torch.empty(3, 5001, dtype=torch.complex64, device=device)
    for _ in range(2):
        assert torch.equal(rk.normal_(x, mean, 0), mean.to(x.dtype).expand_as(x))


def test_lazy_views_and_meta_tensors(device):
    z = torch.empty(100, dtype=torch.complex64, device=device).conj()
    assert (rk.uniform_(z, 1, 2).imag >= 1).all()
    assert (rk.uniform_(z.imag, 5, 6) >= 5).all()
    assert rk.normal_(torch.empty(3, device="meta")).is_meta


def test_numbers_of_any_kind(device):
    x = torch.empty(10, device=device)
    expected = rk.uniform_(x, 2.0, 3.0, seed=1).clone()
    for two in np.float32(2), np.int64(2), torch.tensor(2.0), torch.tensor(2, device=device):
        assert torch.equal(rk.uniform_(x, two, 3, seed=np.int32(1)), expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: rk.normal_(x, std=-1), ValueError, "std must be at least 0, not -1"),
        (lambda x: rk.normal_(x, math.nan), ValueError, "mean .* not nan"),
        (lambda x: rk.normal_(x, "1"), TypeError, "mean must be a real number"),
        (lambda x: rk.normal_(x, x[:3]), ValueError, r"mean has shape \(3,\)"),
        (lambda x: rk.uniform_(x, 2, 1), ValueError, r"high must be at least low \(2\)"),
        (lambda x: rk.uniform_(x, 0, 1e39), ValueError, "high must be within"),
        (lambda x: rk.uniform_(x, x, 3), TypeError, "low must be a number, not a tensor"),
        (lambda x: rk.uniform_(x, None), TypeError, "low must be a real number"),
        (lambda x: rk.uniform_(x.bfloat16(), 100.1, 100.2), ValueError, "first bfloat16"),
        (lambda x: rk.uniform_(x.int()), TypeError, "int32; use one of float16"),
        (lambda x: rk.uniform_(x[:1].expand(4)), ValueError, "overlaps itself"),
        (lambda x: rk.uniform_(x.unfold(0, 3, 2)), ValueError, "overlaps itself"),
        (lambda x: rk.uniform_(x.as_strided((2, 3), (4, 2))), ValueError, "overlaps itself"),
        (lambda x: rk.uniform_(x.to_sparse()), TypeError, "dense tensor"),
        (lambda x: rk.uniform_([1.0]), TypeError, "x must be a tensor"),
        (lambda x: rk.uniform_(x, seed=2**64), ValueError, "64 bits"),
        (lambda x: rk.uniform_(x, seed=1.5), TypeError, "seed must be an integer"),
        (lambda x: rk.uniform_(x, seed=1, generator=torch.Generator()), ValueError, "one of"),
        (lambda x: torch.vmap(rk.uniform_)(x), TypeError, "torch.func"),
        (lambda x: rk.bernoulli_(x, 1.5), ValueError, "p must be from 0 to 1"),
        (lambda x: rk.bernoulli_(x, math.nan), ValueError, "not nan"),
        (lambda x: rk.geometric_(x, 0), ValueError, "p must be above 0"),
        (lambda x: rk.exponential_(x, 0), ValueError, "lambd must be positive"),
        (lambda x: rk.cauchy_(x, sigma=-1), ValueError, "sigma must be positive"),
        (lambda x: rk.log_normal_(x, std=0), ValueError, "std must be positive"),
        (lambda x: rk.random_(x, 5, 5), ValueError, "high must be an integer above low"),
        (lambda x: rk.random_(x, 2**25), ValueError, "float32 holds every one"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(device, call, error, message):
    x = torch.ones(9, device=device)
    with pytest.raises(error, match=message):
        call(x)
    assert (x == 1).all()


@pytest.mark.parametrize("bad", [-0.5, math.nan])
@pytest.mark.parametrize("where", [0, 50_000, -1])
def test_a_bad_element_is_refused_and_the_input_survives(device, bad, where):
    p = torch.rand(100_003, device=device)
    p[where] = bad
    before = p.clone()
    for out in None, p:
        with pytest.raises(ValueError, match=f"p must be from 0 to 1 throughout, not {bad}"):
            rk.bernoulli(p, out=out)
        with pytest.raises(ValueError, match="std must be"):
            rk.normal(0.0, p, out=out)
    torch.testing.assert_close(p, before, rtol=0, atol=0, equal_nan=True)


def test_autograd_is_never_silently_wrong(device):
    weight = torch.nn.Parameter(torch.ones(4, device=device))
    with pytest.raises(RuntimeError, match="x requires grad"):
        rk.normal_(weight)
    with pytest.raises(RuntimeError, match="mean requires grad"):
        rk.normal(weight, 1.0)
    with torch.no_grad():
        assert rk.normal_(weight) is weight
    for saved in torch.ones(4, device=device), torch.ones(8, device=device)[::2]:
        loss = (weight * saved).sum()
        rk.uniform_(saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="tangent"):
        rk.uniform_(forward_ad.make_dual(saved, saved.clone()))


def test_inside_torch_compile(device):
    def draw(x):
        first, second = rk.normal(x, 2.0), rk.normal(x, 2.0)
        seeded = rk.random_(torch.empty_like(x), seed=2**63 + 1)
        return first, second, seeded, rk.var(rk.uniform_(x))

    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled, x = (
        torch.compile(draw, fullgraph=True, backend=backend),
        torch.zeros(10_000, device=device),
    )
    torch.manual_seed(1)
    first, second, seeded, variance = compiled(x)
    assert abs(first.std() - 2) < 0.1
    assert not torch.equal(first, second)
    assert torch.equal(seeded, rk.random_(torch.empty_like(x), seed=2**63 + 1))
    assert variance == rk.var(x) > 0.08
    assert not torch.equal(compiled(x.zero_())[0], first)
    torch.manual_seed(1)
    assert torch.equal(compiled(x.zero_())[0], first)


def test_a_parameter_that_only_equals_an_earlier_one_is_not_taken_for_it(device):
    x = torch.empty(64, device=device)
    rk.normal_(x, 1)
    with pytest.raises(TypeError, match="mean must be a real number"):
        rk.normal_(x, 1 + 0j)
    # Whichever zero comes first, both give the same bits. No other test has this std.
    for zero in -0.0, 0.0:
        assert not rk.normal_(x, zero, 1e-60, seed=1).signbit().any()


def test_a_compiled_function_takes_any_number_of_seeds(device):
    compiled = torch.compile(
        lambda x, s: rk.normal_(x, seed=s), fullgraph=True, backend="aot_eager"
    )
    x = torch.empty(100, device=device)
    for seed in *range(12), -1, -(2**63), 2**63 - 1, 2**63, 2**64 - 1:
        assert torch.equal(compiled(x, seed), rk.normal_(torch.empty_like(x), seed=seed))


def test_samplers_that_make_their_result_compile_without_a_break(device):
    def draw(x, seed):
        return (
            rk.dirichlet(x, seed=seed),
            rk.randperm(len(x), device=device, seed=seed),
            rk.stochastic_round(x, torch.bfloat16, seed=seed),
            rk.binomial_(torch.empty_like(x), len(x), x, seed=seed, validate=False),
        )

    compiled = torch.compile(draw, fullgraph=True, backend="aot_eager")
    for rows in 70, 80, 90:
        x = torch.rand(rows, 3, device=device) / 2 + 0.1
        assert all(map(torch.equal, compiled(x, rows), draw(x, rows)))
