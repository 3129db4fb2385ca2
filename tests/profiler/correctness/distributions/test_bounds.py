"""No simulation reaches one in a million, so the bounds are checked against exact sums."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from randviz.correctness.distributions.bounds import bernstein, chi_square, sigmas, worst_binomial

binomials = given(st.integers(1, 3000), st.floats(1e-6, 1 - 1e-6))


@binomials
def test_a_binomials_score_is_no_wider_than_a_normal(trials, p):
    hits = np.arange(trials + 1)
    scores = np.abs(sigmas(hits, trials, np.array(p), np.array(p)))
    order = np.argsort(-scores)
    at_least = np.cumsum(stats.binom.pmf(hits, trials, p)[order])
    assert np.all(at_least <= 2 * stats.norm.sf(scores[order]) * (1 + 1e-9) + 1e-290)


@binomials
def test_bernstein_bounds_a_binomials_tail(trials, p):
    for hits in range(math.ceil(trials * p), trials + 1, 97):
        bound = bernstein(hits - trials * p, trials * p * (1 - p), max(p, 1 - p))
        assert stats.binom.logsf(hits - 1, trials, p) <= bound + 1e-9


def test_the_worst_count_gets_its_exact_tail_times_the_number_of_tests():
    low, high = np.full(3, 0.099), np.full(3, 0.101)
    index, log_p = worst_binomial(np.array([10_000, 10_800, 9_800]), 100_000, low, high)
    assert index == 1
    assert log_p == pytest.approx(math.log(6 * stats.binom.sf(10_799, 100_000, 0.101)))
    assert worst_binomial(np.array([0, 10**11]), 10**12, low[:2], high[:2])[1] < -1e10


def test_chi_square_goes_on_past_underflow():
    assert chi_square(150, 100) == pytest.approx(stats.chi2.logsf(150, 100))
    assert -math.inf < chi_square(2e6, 100) < chi_square(1e6, 100) < -1e5
