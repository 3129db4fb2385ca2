"""A finding leads with the plain cause, in the samples' own figures."""

import re

import numpy as np
import pytest
import torch
from scipy import stats

import randviz

NOISE = np.random.default_rng(0).standard_normal(2**18)
WAITS = np.random.default_rng(0).standard_exponential(2**18)


@pytest.mark.parametrize(
    ("values", "law", "cause"),
    [
        (NOISE + 3, stats.norm(), r"shifted by 3.*mean is 3(\.0\d*)?, and should be 0\b"),
        (NOISE + 5, stats.norm(), r"shifted by 5.*mean is 5"),
        (NOISE + 1e6, stats.norm(), r"shifted by 1e\+06"),
        (NOISE * 2, stats.norm(), r"scaled by 2.*standard deviation is (2|1.99).*should be 1\b"),
        (NOISE * 3 + 10, stats.norm(10), "spread (3|2.99).* times as widely"),
        (NOISE * 3 + 5, stats.norm(1), "shifted and scaled"),
        (NOISE * 9, stats.norm(0, 3), "a variance and a standard deviation are swapped"),
        (WAITS * 4, stats.expon(scale=0.25), "scale=4 in place of 0.25.*a rate and a scale"),
        (np.tan(np.pi * stats.norm.cdf(NOISE)) + 2, stats.cauchy(), "shifted by 2.*median"),
        (np.floor(WAITS / -np.log(0.7)), stats.geom(0.3), "shifted by -1"),
        (np.sort(NOISE), stats.norm(), "sorted, in rising order"),
        (NOISE.round(3), stats.norm(), "rounded to 3 decimal places"),
        (
            torch.tensor(NOISE).bfloat16().float(),
            stats.norm(),
            "all bfloat16 numbers, held in float32",
        ),
        (torch.tensor(NOISE).bfloat16() * 3 + 1, stats.norm(1, 3), "double rounding"),
    ],
)
def test_the_plain_cause_comes_first(values, law, cause):
    fit = randviz.check(values, law)
    assert fit.verdict == "fail"
    assert re.search(cause, fit.summary), fit


@pytest.mark.parametrize(
    "values", [NOISE + 3, NOISE + 5, NOISE * 1e-3, NOISE**3, np.abs(NOISE), NOISE * 1.02]
)
def test_every_moment_in_a_finding_is_the_samples_own(values):
    own = {
        "mean": values.mean(),
        "standard deviation": values.std(),
        "skewness": stats.skew(values),
        "kurtosis": stats.kurtosis(values, fisher=False),
    }
    fit = randviz.check(values, stats.norm())
    quoted = re.findall(rf"({'|'.join(own)}) is ([-\d.e]+\d|\d)", " ".join(fit.findings))
    assert quoted
    for name, figure in quoted:
        assert float(figure) == pytest.approx(own[name], rel=0.05)
    drawn = np.array(fit.picture.sample_quantiles)
    assert np.abs(values[:, None] - drawn[::8]).min(0) == pytest.approx(0, abs=1e-3 * values.std())


def test_a_clipped_tail_in_a_narrow_type_is_not_called_double_rounding():
    fit = randviz.check(torch.tensor(NOISE).clamp(-3, 3).bfloat16(), "normal")
    assert fit.verdict == "fail"
    assert "double rounding" not in str(fit)


def test_a_law_with_no_quantile_formula_is_quoted_with_both_its_halves():
    class Normal(type(stats.norm)):
        _ppf = stats.rv_continuous._ppf

    fit = randviz.check(NOISE * 1.2, Normal(name="normal")())
    due = re.search(r"standard deviation is 1\.2\d*, and should be ([\d.]*\d)", fit.summary)
    assert float(due[1]) == pytest.approx(1, rel=0.03)
