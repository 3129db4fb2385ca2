"""Histograms drawn straight from a multinomial reach counts that no test could sample."""

import math

import numpy as np
import pytest
from scipy import stats

from randviz.correctness.distributions import shape
from randviz.correctness.distributions.band import build_band
from randviz.correctness.distributions.levels import COARSE
from randviz.correctness.distributions.model import build_model
from randviz.correctness.distributions.moments import moments
from randviz.correctness.distributions.reading import one_law, read_distribution
from randviz.operations.dtypes import DTYPES


def rejected_moments(band, counts):
    return moments(band, counts, np.zeros(0), threshold=0)


TESTS = (shape.single_values, *shape.PLACES, shape.goodness_of_fit, rejected_moments)


def band_of(law, dtype):
    return (
        build_model({"": one_law(read_distribution(law), DTYPES[dtype])}, DTYPES[dtype])
        .groups[0]
        .band
    )


def log_p(test, band, counts):
    return min((evidence.log_p for evidence in test(band, counts)), default=0)


@pytest.mark.parametrize("samples", [2**8, 2**40])
@pytest.mark.parametrize(
    ("law", "dtype"), [(stats.norm(), "float64"), (stats.poisson(30), "float64")]
)
def test_each_test_keeps_its_own_rate(law, dtype, samples):
    band = band_of(law, dtype)
    draws = np.random.default_rng(0).multinomial(samples, band.mass / band.mass.sum(), 100)
    for test in TESTS:
        alarms = sum(log_p(test, band, counts) < math.log(0.05) for counts in draws)
        assert alarms <= stats.binom.isf(0.001, 100, 0.05), test


def test_a_ripple_that_no_single_bin_shows():
    band = band_of(stats.norm(), "float64")
    rng = np.random.default_rng(0)
    mass = band.mass * (1 + 0.003 * rng.choice([-1, 1], len(band.mass)))
    counts = rng.multinomial(2**26, mass / mass.sum())
    assert log_p(shape.goodness_of_fit, band, counts) < -25 < log_p(shape.ranges, band, counts)


@pytest.mark.parametrize(("sigmas", "coarse_enough"), [(5.77, True), (5.0, False)])
def test_where_a_24_bit_normal_may_stop(sigmas, coarse_enough):
    band = band_of(stats.norm(), "float32")
    mass = np.diff(stats.truncnorm(-sigmas, sigmas).cdf(band.x)).clip(0)
    counts = np.random.default_rng(0).multinomial(2**34, mass)
    assert log_p(shape.both_tails, band, counts) < -25
    assert (log_p(shape.both_tails, build_band(band.cells, COARSE), counts) > -25) == coarse_enough
