import sys

import numpy as np
import pytest
import torch
from scipy import stats

import randviz
from randviz import InputError


def check(source, law="normal", params=None, dtype=None, device="cpu", samples=2**16, **options):
    return randviz.check(source, law, params, dtype, device, samples, **options)


def test_the_result_says_what_was_checked():
    fit = check("pytorch", "randn", {"std": "2"}, torch.bfloat16, samples="2**16")
    assert (fit.op, fit.impl, fit.dtype, fit.samples) == ("normal", "torch", "bfloat16", 2**16)
    assert fit.params == {"mean": 0, "std": 2}
    assert check(torch.Tensor.normal_, label="mine").impl == "mine"


@pytest.mark.parametrize("samples", [1, 2, 5, 1000, 100_003, 2**23 + 1])
def test_exactly_that_many_are_drawn_in_several_sizes(samples):
    sizes = []
    fit = check(lambda out: sizes.append(len(out.normal_())), samples=samples)
    assert fit.samples == fit.picture.samples == samples < sum(sizes)
    assert (fit.verdict == "inconclusive") == fit.too_few != bool(fit)
    assert fit.too_few == (samples <= 1000) == ("too few" in fit.summary)
    assert samples < 1000 or {size % 2 for size in sizes} == {0, 1}


def test_a_rare_outcome_that_was_never_due_is_too_few():
    assert check("torch", "bernoulli", {"p": 1e-10}).too_few
    assert not check("torch", "bernoulli", {"p": 0}).too_few


def test_the_stated_sensitivity_is_found():
    error = check("torch", "bernoulli", samples=2**20).detectable_error
    off = check(lambda out: out.bernoulli_(0.5 + error), "bernoulli", samples=2**20)
    assert off.verdict == "fail"


def test_seeds_and_threads_are_left_alone(device):
    def meddler(out):
        torch.set_num_threads(threads + 1)
        return out.normal_()

    threads = torch.get_num_threads()
    torch.manual_seed(5)
    expected = torch.rand(3, device=device)
    torch.manual_seed(5)
    first, again, other = (check(meddler, device=device, seed=seed) for seed in (1, 1, 2))
    assert torch.equal(torch.rand(3, device=device), expected)
    assert torch.get_num_threads() == threads
    assert first == again != other


@pytest.mark.parametrize(
    "sampler",
    [
        torch.randn_like,
        lambda out: torch.randn(len(out), 1, requires_grad=True),
        lambda out: torch.randn(len(out), 2)[:, 0],
        lambda out: torch.randn_like(out).numpy(),
        lambda out: out.normal_()[:1],
        lambda out: out.normal_().numpy()[::-1],
        lambda out: torch.randn_like(out).numpy()[::-1],
    ],
)
def test_a_sampler_fills_or_returns(sampler):
    assert check(sampler).verdict == "pass"


def test_a_function_in_a_file(tmp_path):
    (tmp_path / "mine.py").write_text("def wide(out, std):\n    out.normal_(0, std)\n")
    fit = check(f"{tmp_path}/mine.py:wide", params={"std": 3})
    assert (fit.impl, fit.verdict) == ("wide", "pass")


@pytest.mark.parametrize(
    ("law", "near_miss", "dtype"),
    [
        (stats.gamma(0.3, scale=2), stats.gamma(0.31, scale=2), "float32"),
        (stats.t(3), stats.t(4), "float16"),
        (stats.vonmises_line(2), stats.vonmises_line(2.2), "float32"),
        (stats.poisson(4), stats.poisson(4.1), "int32"),
        (stats.binom(1000, 0.5), stats.binom(1001, 0.5), "float32"),
        (stats.zipf(1.5), stats.zipf(1.52), "int64"),
        (stats.foldcauchy(4), stats.foldcauchy(4.1), "float64"),  # has no quantile formula
        (
            stats.rv_discrete(values=([-1.5, 0.1, 7], [0.2, 0.3, 0.5])),
            stats.rv_discrete(values=([-1.5, 0.1, 7], [0.2, 0.32, 0.48])),
            "float32",
        ),
    ],
)
def test_any_scipy_law(law, near_miss, dtype):
    rng = np.random.default_rng(0)

    def verdict(drawn):
        def sampler(out):
            out.copy_(torch.from_numpy(drawn.rvs(size=len(out), random_state=rng)))

        return check(sampler, law, dtype=dtype, samples=2**18).verdict

    assert (verdict(law), verdict(near_miss)) == ("pass", "fail")


@pytest.mark.parametrize(
    ("spoil", "law", "dtype", "finding"),
    [
        (lambda out: out.normal_()[5000:5001].fill_(torch.nan), "normal", "float32", "are NaN"),
        (lambda out: out.normal_()[5000:5001].fill_(30), "normal", "float32", "or more"),
        (lambda out: out.normal_()[5000:5001].fill_(-torch.inf), "normal", "bfloat16", "-inf"),
        (lambda out: out.random_(99)[5000:5001].add_(0.5), "randint", "float32", "not integers"),
        (lambda out: out.view(torch.uint8).random_(3), "bernoulli", "bool", "other than 0 and 1"),
        (lambda out: out.real.normal_(0, 0.5**0.5), "normal", "complex64", "never written"),
        (lambda out: None, "normal", "float16", "100% of values were never written"),
        (torch.Tensor.zero_, "normal", "float64", "100% of values are exactly 0"),
    ],
)
def test_forbidden_values_are_named(spoil, law, dtype, finding, device):
    fit = check(spoil, law, dtype=dtype, device=device)
    assert fit.verdict == "fail"
    assert finding in fit.summary


def test_a_users_tensors_are_followed_element_by_element(device):
    params = {"mean": torch.linspace(-50, 50, 300)[:, None], "std": torch.tensor([0.1, 1, 7])}
    fit = check("torch", params=params, device=device, samples=2**20)
    assert (fit.verdict, fit.params) == ("pass", {"mean": "tensor", "std": "tensor"})

    def first_std(out, mean, std):
        return out.normal_() * std[0] + mean

    assert check(first_std, params=params, device=device, samples=2**20).verdict == "fail"


def test_an_expanded_parameter_has_no_stride():
    strides = set()

    def sampler(out, p):
        strides.update(p.stride() * (len(p) > 1))
        return out.bernoulli_(p)

    assert check(sampler, "bernoulli", {"p": "expanded"}).verdict == "pass"
    assert strides == {0}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": "tourch"}, "unknown implementation"),
        ({"source": 3}, "cannot check a int"),
        ({"source": "numpy", "dtype": "bf16"}, "numpy has normal only in"),
        ({"source": lambda out: 1 / 0}, "raised ZeroDivisionError"),
        ({"source": lambda out: sys.exit(0)}, "raised SystemExit"),
        ({"source": lambda x: sys.exit(0), "law": "sum"}, "raised SystemExit"),
        ({"source": print, "law": stats.vonmises(2)}, "cdf is .* vonmises_line"),
        ({"source": print, "law": stats.vonmises(500), "dtype": "f64"}, "cdf is .* vonmises_line"),
        ({"source": lambda out: torch.randn(2)}, "returned 2 elements"),
        ({"source": lambda out: out.double()}, "of torch.float64"),
        ({"source": lambda out: out, "params": {"std": 2}}, "takes no std"),
        ({"law": "norml"}, "unknown operation"),
        ({"law": 5}, "frozen scipy.stats"),
        ({"law": stats.gamma}, "needs its arguments"),
        ({"law": stats.gamma(2)}, "torch has no gamma"),
        ({"source": print, "law": stats.gamma(-1)}, "not one valid law"),
        ({"source": lambda out: (out.normal_(), "handle")}, "returned a tuple"),
        ({"source": lambda out: {"out": out}}, "returned a dict"),
        ({"source": lambda x: "1.0", "law": "sum"}, "returned a str"),
        ({"source": print, "law": stats.norm(), "dtype": "int32"}, "not of integers"),
        ({"params": {"std": -1}}, "std >= 0"),
        ({"params": [2]}, "give a dict"),
        ({"params": {"std": torch.tensor([1, -1.0])}}, "std >= 0"),
        ({"params": {"mean": torch.tensor([1, torch.nan])}}, "finite number"),
        ({"params": {"mean": torch.ones(2), "std": torch.ones(3)}}, "do not broadcast"),
        ({"dtype": "int32"}, "normal has no dtype int32"),
        ({"device": "tpu"}, "unknown device"),
        ({"samples": 0}, "bad sample count"),
        ({"samples": 2**50}, "past the limit"),
        ({"seed": -1}, "bad seed"),
        ({"false_alarm_rate": 0}, "bad false_alarm_rate"),
    ],
)
def test_bad_input_gets_one_line(arguments, message):
    with pytest.raises(InputError, match=message) as caught:
        check(**{"source": "torch"} | arguments)
    assert "\n" not in str(caught.value)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("op", "params", "dtype"),
    [
        ("normal", {}, "complex128"),
        ("bernoulli", {}, "bool"),
        ("bernoulli", {"p": "tensor"}, "f64"),
    ],
)
def test_gpu_memory_is_bounded(op, params, dtype):
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    randviz.check("torch", op, params, dtype, "cuda")
    assert torch.cuda.max_memory_allocated() - held < 2e9


def test_torchs_default_device_is_not_consulted():
    p = torch.rand(2**16)
    coins = torch.bernoulli(p)
    with torch.device("meta"):
        assert check("torch", params={"mean": "tensor"}, samples=2**19).verdict == "pass"
        assert check(coins, "bernoulli", {"p": p}).verdict == "pass"
        assert check("torch", "sum").verdict == "pass"


def test_a_compiled_function_stays_compiled_at_every_size():
    @torch.compile(backend="eager", dynamic=False)
    def mine(out):
        assert torch.compiler.is_compiling()
        return out.normal_()

    limit = torch._dynamo.config.cache_size_limit
    assert randviz.check(mine, "normal", samples=2**18, device="cpu").verdict == "pass"
    assert torch._dynamo.config.cache_size_limit == limit


def test_a_fit_is_true_only_when_it_is_earned():
    assert check("torch")
    assert not check(torch.Tensor.zero_)
    assert not check("torch", samples=100)


def test_lists_give_a_fit_for_each_combination():
    fits = check(lambda out, std: out.normal_(0, 1), params={"std": [1, 2]}, dtype=["f32", "f16"])
    found = [(fit.dtype, fit.params["std"], bool(fit)) for fit in fits]
    assert found == [
        ("float32", 1, True),
        ("float32", 2, False),
        ("float16", 1, True),
        ("float16", 2, False),
    ]
    assert not fits
    assert fits.to_markdown().count("**fail**") == 2


def test_an_error_keeps_its_place_and_its_whole_message():
    def helper():
        raise ValueError("first line\n" + "long " * 300 + "\nlast line")

    line = helper.__code__.co_firstlineno + 1
    with pytest.raises(InputError, match=rf"(?s)first line.*last line \(test_api.py:{line}\)"):
        check(lambda out: helper())


def test_a_parameter_that_is_ignored_is_noted(device):
    fit = check(lambda out, mean, std: out.normal_(mean), device=device)
    assert fit.verdict == "pass"
    assert fit.notes == ("It takes std and ignores it: with std=3 it would fail.",)
    assert check(lambda out, mean, std: out.normal_(mean, std), device=device).notes == ()
    (note,) = check(lambda x, correction: x.double().var().float(), "var", device=device).notes
    assert "takes correction and ignores it" in note


def test_a_function_with_a_generator_of_its_own_is_noted():
    rng = np.random.default_rng(0)
    fit = check(lambda out, mean, std: rng.normal(mean, 1, len(out)).astype("float32"))
    assert fit.verdict == "pass"
    assert [note.split()[:3] for note in fit.notes] == [
        ["torch.manual_seed", "does", "not"],
        ["It", "takes", "std"],
    ]


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2"])
def test_a_float8_sampler(dtype, device):
    def verdict(std):
        def sampler(out):
            out.copy_(torch.randn(out.shape, device=device) * std)

        return check(sampler, stats.norm(), dtype=dtype, device=device, samples=2**18).verdict

    assert (verdict(1), verdict(1.3)) == ("pass", "fail")
