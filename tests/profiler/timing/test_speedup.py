import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from randviz.timing.intervals import FEWEST_SAMPLES, Estimate, count_outliers, median_estimate
from randviz.timing.speedup import CPU_NOISE, paired_speedup, samples_for, verdict
from randviz.timing.stopping import enough

times = st.lists(st.floats(1e-9, 1e3), min_size=FEWEST_SAMPLES, max_size=60)


@given(times)
def test_an_interval_holds_its_median(samples):
    value, low, high = median_estimate(samples)
    assert min(samples) <= low <= value <= high <= max(samples)


def test_too_few_samples_give_no_interval():
    assert median_estimate([1.0] * (FEWEST_SAMPLES - 1)) == (1, 0, float("inf"))


@pytest.mark.parametrize("count", [8, 15, 100])
def test_intervals_cover_the_true_median(count):
    rows = np.random.default_rng(0).lognormal(size=(4000, count)).tolist()
    misses = sum(not e.low <= 1 <= e.high for e in map(median_estimate, rows))
    assert 0 < misses < 55  # 1% of 4000, and its sampling error


@given(times)
def test_what_slows_a_whole_round_cancels(pace):
    assert paired_speedup([2 * time for time in pace], pace) == (2, 2, 2)


@pytest.mark.parametrize(
    ("low", "high", "said"),
    [(1.1, 1.3, "faster"), (0.7, 0.9, "slower"), (1.001, 1.004, "same"), (0.9, 1.3, "unclear")],
)
def test_verdicts(low, high, said):
    assert verdict(Estimate((low + high) / 2, low, high), margin=0.01, same=0.02) == said


@pytest.mark.parametrize(("factor", "least", "most"), [(1, 0, 3), (1.2, 380, 400)])
def test_error_rates_under_the_stopping_rule(factor, least, most):
    rng, decided = np.random.default_rng(0), 0
    for _ in range(400):
        pair = [[], []]
        while not enough(pair, CPU_NOISE, len(pair[0]) / 20):
            for samples, scale in zip(pair, (1, factor), strict=True):
                preempted = 10 if rng.random() < 0.1 else 1
                samples.append(scale * preempted * rng.lognormal(sigma=0.05))
        said = verdict(paired_speedup(*pair), CPU_NOISE.margin, CPU_NOISE.same)
        decided += said in ("faster", "slower")
    assert least <= decided <= most


def test_sampling_stops_early_only_when_tight():
    assert enough([[1.0] * 8], CPU_NOISE, 0.1)
    assert not enough([[1.0, 2.0] * 4], CPU_NOISE, 0.1)
    assert enough([[1.0, 2.0] * 4], CPU_NOISE, 1.1)


def test_wall_time_is_the_larger_cost():
    assert samples_for("wall", [1, 5], [3, 3]) == [3, 5]
    assert samples_for("latency", [1, 5], [3, 3]) == [1, 5]


def test_outliers_are_counted():
    assert count_outliers([1, 1, 1, 1.9, 2.1]) == 1
