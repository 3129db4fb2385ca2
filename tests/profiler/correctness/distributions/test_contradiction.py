"""A law whose CDF contradicts its density is refused. Against a sound law, a failure stands."""

import numpy as np
import pytest
import torch
from scipy import special, stats

import randviz
from randviz import InputError

SAMPLES = 2**17
REFUSAL = r"cdf is too inaccurate to judge by: .* its own p[dm]f says .* like="


def normal_with(cdf):
    class Inaccurate(type(stats.norm)):
        def _cdf(self, x):
            return cdf(x)

        def _sf(self, x):
            return cdf(-x)

    return Inaccurate(name="inaccurate")


FLAT = normal_with(lambda x: special.ndtr(np.where(np.abs(x) < 0.005, 0, x)))
TAILLESS = normal_with(lambda x: np.where(np.abs(x) > 3.5, x > 0, special.ndtr(x)))
APPROXIMATE = normal_with(lambda x: special.expit(1.702 * x))


def drawn(law):
    return law.rvs(SAMPLES, random_state=0)


@pytest.mark.parametrize(
    "law",
    [FLAT(), FLAT(scale=1e-30), TAILLESS(), TAILLESS(1e30, 1e29), APPROXIMATE()],
    ids=["flat", "tiny", "tailless", "huge", "approximate"],
)
def test_a_right_sampler_is_not_blamed_for_the_cdf(law):
    with pytest.raises(InputError, match=REFUSAL):
        randviz.check(drawn(law), law)


@pytest.mark.parametrize("family", [APPROXIMATE, TAILLESS], ids=["approximate", "tailless"])
def test_nor_with_a_law_for_each_element(family):
    law = family(scale=np.linspace(1, 2, SAMPLES))
    values = law.rvs(random_state=0)
    values[0] = 4.5  # far past the end of the tailless CDF
    with pytest.raises(InputError, match=REFUSAL):
        randviz.check(values, law)


def test_nor_when_it_is_a_function():
    with pytest.raises(InputError, match=REFUSAL):
        randviz.check(torch.Tensor.normal_, FLAT(), device="cpu", samples=SAMPLES, seed=0)


def test_a_discrete_cdf_is_compared_with_the_pmf():
    class Approximate(type(stats.poisson)):
        def _cdf(self, k, mu):
            return special.ndtr((k + 0.5 - mu) / np.sqrt(mu))

        def _sf(self, k, mu):
            return 1 - self._cdf(k, mu)

    law = Approximate(name="approximate")(20)
    with pytest.raises(InputError, match=REFUSAL):
        randviz.check(drawn(law), law)


def test_a_fault_that_the_cdf_does_not_explain_still_fails():
    values = drawn(TAILLESS())
    assert randviz.check(values + 0.5, TAILLESS()).verdict == "fail"
    assert randviz.check(np.append(values, np.nan), TAILLESS()).verdict == "fail"
    assert randviz.check(np.tile(values, 2), TAILLESS()).verdict == "fail"


@pytest.mark.parametrize(("height", "width"), [(0, 2e-4), (1e4, 5e-8)], ids=["gap", "peak"])
def test_a_feature_narrower_than_a_bin_is_no_contradiction(height, width):
    edges = [0, 0.3001, 0.3001 + width, 1]
    law = stats.rv_histogram(([1, height, 1], edges), density=True)()
    values = np.random.default_rng(0).random(2**22)
    assert randviz.check(values, law).verdict == "fail"


@pytest.mark.parametrize(
    ("law", "sampled"),
    [
        (stats.beta(0.05, 0.05), stats.beta(0.06, 0.05)),
        (stats.dgamma(0.1), stats.dgamma(0.11)),
        (stats.norm(scale=1e-30), stats.t(30, scale=1e-30)),
        (stats.cauchy(scale=1e200), stats.t(1.1, scale=1e200)),
        (stats.poisson(20), stats.binom(100, 0.2)),
    ],
    ids=["poles", "inner pole", "tiny", "huge", "discrete"],
)
def test_a_wrong_sampler_of_a_sound_law_fails(law, sampled):
    assert randviz.check(drawn(sampled), law).verdict == "fail"


def test_a_density_that_raises_leaves_the_failure_standing():
    class Overflowing(type(stats.norm)):
        def _pdf(self, x):
            raise OverflowError

    assert randviz.check(drawn(stats.t(10)), Overflowing(name="overflowing")()).verdict == "fail"


def test_a_cdf_that_raises_is_refused():
    def recursive(x):
        raise RecursionError("too deep")

    with pytest.raises(InputError, match=r"cdf raised RecursionError: too deep.* like="):
        randviz.check(drawn(stats.norm()), normal_with(recursive)())


@pytest.mark.slow
@pytest.mark.parametrize("shapes", [(1.5, 0), (1.5, 0.5), (0.5, 0)])
def test_scipys_stable_law_is_refused(shapes):
    law = stats.levy_stable(*shapes)
    with pytest.raises(InputError, match=REFUSAL):
        randviz.check(law.rvs(10**6, random_state=0), law)
