"""The `law` oracle with each library's distributions, and with a law for each element."""

import re

import numpy as np
import pytest
import torch
from scipy import stats
from torch import distributions

import randviz
from randviz import InputError, Operation
from randviz.correctness.distributions.reading import one_law, read_distribution
from randviz.correctness.distributions.torch_laws import _TWINS
from randviz.operations.dtypes import DTYPES
from tests.profiler.correctness.examples import GAMMA, concentrations, draw_gamma, normal_inputs


def check(function, law, device="cpu", samples=2**18, **options):
    sizes = options.pop("sizes", 2**15 if getattr(law, "inputs", None) else None)
    return randviz.check(function, law, device=device, samples=samples, sizes=sizes, **options)


ARGUMENTS = {"Binomial": (20, 0.3), "NegativeBinomial": (5, 0.3), "FisherSnedecor": (5.0, 9.0)}
ARGUMENTS |= dict.fromkeys(("Bernoulli", "Geometric"), (0.3,))
ARGUMENTS |= dict.fromkeys(("Chi2", "Exponential", "HalfCauchy", "HalfNormal", "Poisson"), (3.0,))


@pytest.mark.parametrize("name", [*_TWINS, "Kumaraswamy"])
def test_each_torch_distribution_agrees_with_its_own_sampler(name):
    def law(factor):
        *others, last = (torch.tensor(x).double() for x in ARGUMENTS.get(name, (1.5, 2.5)))
        return getattr(distributions, name)(*others, last * factor)

    def verdict(factor):
        return check(
            lambda out: law(factor).sample(out.shape).float(), law(1), samples=2**16
        ).verdict

    assert (verdict(1), verdict(1.3)) == ("pass", "fail")


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="SciPy 1.15 brought these")
def test_scipys_newer_classes():
    law = stats.Normal(mu=1, sigma=2)
    assert check(lambda out: out.normal_(1, 2), law)
    assert not check(lambda out: out.normal_(1, 2.1), law)
    shifted = Operation("shifted", inputs=normal_inputs, law=lambda x: stats.Normal(mu=x, sigma=1))
    assert check(lambda x: x + torch.randn_like(x), shifted)
    assert not check(lambda x: x.flip(0) + torch.randn_like(x), shifted)
    truncated = stats.truncate(stats.Normal(), -1, 2)
    assert check(lambda out: torch.nn.init.trunc_normal_(out, a=-1, b=2), truncated)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
@pytest.mark.parametrize(
    "law", [stats.gamma, lambda a: distributions.Gamma(a, 1)], ids=["scipy", "torch"]
)
def test_a_sound_sampler_passes_with_a_law_for_each_element(law, dtype, device):
    operation = Operation("gamma", inputs=concentrations, law=lambda a: law(a))
    fit = check(draw_gamma, operation, device, dtype=dtype)
    assert fit.verdict == "pass", fit


def spoiled(value):
    def sampler(a):
        result = draw_gamma(a)
        result[12345] = value
        return result

    return sampler


@pytest.mark.parametrize(
    ("sampler", "finding"),
    [
        (lambda a: draw_gamma(a.clamp(min=0.5)), r"Where a is at most 0\.[78]"),
        (lambda a: draw_gamma(a.roll(1)), "of their own law"),
        (lambda a: draw_gamma(a) * 1.03, "of their own law"),
        (spoiled(-1), r"At index \[12345\], where a=.*the value is -1, which its law never"),
        (spoiled(200), "the value is 200"),
        (spoiled(torch.nan), "is NaN"),
        (lambda a: draw_gamma(a).double(), "is torch.float64; expected torch.float32"),
        (lambda a: draw_gamma(a)[:-1], "does not broadcast"),
        (lambda a: a.copy_(draw_gamma(a)), "changes its input"),
        (lambda a: (torch.manual_seed(1), draw_gamma(a))[1], "repeat|dependent"),
    ],
)
def test_wrong_samplers_fail(sampler, finding, device):
    fit = check(sampler, GAMMA, device)
    assert fit.verdict == "fail"
    assert re.search(finding, fit.summary), fit


def test_truncation_is_no_failure():
    def truncated(a):
        return (draw_gamma(a.float()).view(torch.int32) >> 16).short().view(torch.bfloat16)

    assert check(truncated, GAMMA, dtype="bf16", samples=2**21)


def test_arrays_in_a_bare_law(device):
    law, means = stats.norm(np.arange(5.0)), torch.arange(5.0, device=device)
    assert check(lambda out: out.normal_().add_(means), law, device)
    assert not check(lambda out: out.normal_().add_(means.flip(0)), law, device)
    assert randviz.check(torch.randn(20_000, 5) + means.cpu(), law)


def weights(shape, dtype, device):
    made = torch.rand(shape, device=device).pow(4).to(dtype)
    return made.index_fill(-1, torch.tensor([0, 7], device=device), 0)


def test_a_row_of_weights_for_each_draw(device):
    choice = Operation("choice", inputs=weights, law=lambda w: distributions.Categorical(w))

    def verdict(transform):
        def draw(w):
            return torch.multinomial(transform(w), 1)[:, 0]

        return check(draw, choice, device, sizes="8192x50", samples=2**20)

    assert verdict(lambda w: w).verdict == "pass"
    assert not verdict(lambda w: w.pow(0.9))
    assert "a probability of 0" in verdict(lambda w: w + 1e-3).summary


def test_observe_chooses_what_is_judged(device):
    mask = Operation(
        "dropout",
        params={"p": 0.25},
        inputs=concentrations,
        law=lambda x, p: stats.bernoulli(1 - p),
        observe=lambda result, x: result != 0,
    )
    dropout = torch.nn.functional.dropout
    assert check(lambda x, p: dropout(x, p), mask, device).verdict == "pass"
    assert not check(lambda x, p: dropout(x, 1 - p), mask, device)
    assert (
        "NaN" in check(lambda x, p: dropout(x, p) / (x > 0.21) * (x > 0.21), mask, device).summary
    )


def one_stray(values, stray):
    values[1000] = stray
    return values


@pytest.mark.parametrize(
    ("law", "stray"),
    [
        (stats.truncnorm(-100, 100, scale=0.02), -2),
        (stats.truncnorm(-100, 100, scale=0.02), 0.5),
        (stats.beta(200, 200), 1),
        (stats.gamma(100), 0),
        (stats.binom(1000, 0.5), 0),
        (stats.binom(10, 0), 1),
        (stats.rv_discrete(values=([0, 1, 2], [0.5, 0, 0.5]))(), 1),
        (stats.rv_discrete(values=([0, 1, 2], [0, 0.5, 0.5]))(), 0),
        (stats.rv_discrete(values=([0, 10**6], [0.5, 0.5]))(), 5),
        (stats.rv_discrete(values=([-1.5, 0.1, 7], [0.2, 0.3, 0.5]))(), 3),
        (stats.rv_histogram(([1, 0, 1], [0, 1, 2, 3]), density=False)(), 1.5),
    ],
)
def test_one_value_that_the_law_cannot_give_is_enough(law, stray):
    values = law.rvs(2**20, random_state=0).astype("float32")
    assert randviz.check(values, law).verdict == "pass"
    assert randviz.check(one_stray(values, stray), law).verdict == "fail"


@pytest.mark.parametrize("law", [stats.uniform(), stats.expon(), stats.beta(1, 3), stats.gamma(2)])
def test_an_end_that_a_uniform_can_reach_is_no_fault(law):
    assert randviz.check(one_stray(law.rvs(2**20, random_state=0).astype("float32"), 0), law)


@pytest.mark.parametrize(
    ("law", "message"),
    [
        (lambda a: distributions.Dirichlet(a), "law of vectors"),
        (lambda a: distributions.VonMises(0, a), "no cdf"),
        (lambda a: stats.gamma(-a), "not a valid law"),
        (lambda a: a, "cannot be a Tensor"),
        (lambda a: 1 / 0, r"law raised ZeroDivisionError.*test_laws.py:\d+"),
    ],
)
def test_a_law_that_will_not_do_is_explained(law, message):
    with pytest.raises(InputError, match=message):
        check(draw_gamma, Operation("mine", inputs=concentrations, law=law))


@pytest.mark.slow
def test_a_token_sampler_gets_a_verdict_with_the_defaults(device):
    tokens = Operation(
        "tokens", inputs=normal_inputs, law=lambda x: distributions.Categorical(logits=x)
    )
    fit = check(lambda x: torch.multinomial(x.softmax(-1), 1), tokens, device, None, sizes="64x512")
    assert fit.verdict == "pass"
    assert check(lambda x: x.argmax(-1), tokens, device, 2**16, sizes=None).verdict == "fail"
    few = check(lambda x: torch.multinomial(x.softmax(-1), 1), tokens, device, 999, sizes="9x99")
    assert "999 samples are too few to tell; ask for 2**16 or more" in few.summary


def test_a_scipy_family_takes_the_inputs_as_its_arguments():
    assert check(draw_gamma, Operation("gamma", inputs=concentrations, law=stats.gamma))


@pytest.mark.parametrize(
    "law", [stats.poisson(3e7), stats.gamma(1e8, scale=2)], ids=["poisson", "gamma"]
)
def test_the_far_tail_is_right_for_huge_arguments(law):
    frozen = one_law(read_distribution(law), DTYPES["float64"]).frozen
    x = law.mean() + 5 * law.std()
    assert frozen.sf(x) == pytest.approx(stats.norm.sf(5), rel=0.02)
