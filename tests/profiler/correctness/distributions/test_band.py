"""An allowance may not swallow a law that the dtype resolves, nor swallow any law in silence."""

import numpy as np
import pytest
from scipy import stats

from randviz import check

COUNT = 200_000


@pytest.mark.parametrize("params", [{"mean": 1e8, "std": 1}, {"mean": 0, "std": 1e-40}], ids=str)
def test_float32_arithmetic_excuses_no_gross_error_in_float64(params):
    def verdict(z):
        return check(params["mean"] + params["std"] * z, "normal", params).verdict

    z = np.random.default_rng(0).standard_normal(COUNT)
    assert [verdict(z), verdict(0 * z), verdict(z + 0.1)] == ["pass", "fail", "fail"]
    assert verdict(z.astype("float32").astype("float64")) != "fail"


def test_a_slight_loss_to_float32_is_still_coarse():
    values = np.random.default_rng(0).normal(1000, 0.01, COUNT).astype("float32")
    assert (
        check(values.astype("float64"), "normal", {"mean": 1000, "std": 0.01}).verdict == "coarse"
    )


@pytest.mark.parametrize("dtype", ["int32", "int64", "float64"])
def test_large_integers_are_held_to_their_law(dtype):
    rng = np.random.default_rng(0)
    right, shifted = (
        check(rng.poisson(mean, COUNT).astype(dtype), stats.poisson(1e9))
        for mean in (1e9, 1e9 + 3000)
    )
    assert (right.verdict, right.too_few, shifted.verdict) == ("pass", False, "fail")


def test_a_check_that_could_tell_nothing_says_so():
    fit = check(np.zeros(COUNT, "float32"), "normal", {"std": 1e-40})
    assert (fit.verdict, fit.too_few, fit.too_narrow) == ("inconclusive", True, True)
    assert "too narrow in float32" in fit.summary


def test_rounded_atoms_are_no_weakness():
    law = stats.rv_discrete(values=([-1.5, 0.1, 7], [0.2, 0.3, 0.5]))
    values = np.random.default_rng(0).choice(law.xk, COUNT, p=law.pk).astype("float32")
    fit = check(values, law)
    assert (fit.verdict, fit.too_few) == ("pass", False)
    assert check(values.astype("float64"), law).verdict == "coarse"
    assert check(np.where(values == np.float32(0.1), 3, values), law).verdict == "fail"
