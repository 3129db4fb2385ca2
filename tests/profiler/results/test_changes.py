import pytest

from randviz.results.changes import Trend, changes_of, worth_timing_again
from tests.profiler.views.synthetic import made_up


@pytest.mark.parametrize(
    ("speeds", "expected"),
    [
        ([1, 1, 1, 1], []),
        ([1, 0.8, 0.8, 1], [("r1", "r0", False), ("r3", "r2", False)]),
        # No step is clear by itself, and none makes up most of the drift.
        ([0.992, 0.984, 0.976, 0.968, 0.96, 0.95], [("r3", "torch", True)]),
    ],
    ids=["steady", "there and back", "drift"],
)
def test_a_step_is_placed_on_its_revision_and_a_drift_is_called_gradual(speeds, expected):
    run = made_up({f"r{index}": speed for index, speed in enumerate(speeds)}, sizes=4096)
    found = changes_of(Trend([run.record]), list(run.plan.implementations))
    assert [(change.label, change.since, change.gradual) for change in found] == expected


@pytest.mark.parametrize(("again", "expected"), [(1, []), (0.8, ["r2"])])
def test_a_step_that_was_timed_again_counts_as_it_was_the_second_time(again, expected):
    runs = [made_up({"r1": 1, "r2": speed}, sizes=4096) for speed in (0.8, again)]
    found = changes_of(Trend([run.record for run in runs]), list(runs[0].plan.implementations))
    assert [change.label for change in found] == expected


def test_a_second_timing_that_is_too_noisy_to_tell_leaves_the_step():
    first, again = (made_up({"r1": 1, "r2": 0.8}, sizes=4096).record for _ in range(2))
    *steady, last = again.points
    times = [time * (0.5, 1, 2)[n % 3] for n, time in enumerate(last.latency_samples_s)]
    noisy = [*steady, last.model_copy(update={"latency_samples_s": tuple(times)})]
    again = again.model_copy(update={"points": noisy})
    labels = list(first.plan.implementations)
    assert changes_of(Trend([again]), labels) == []
    assert [change.label for change in changes_of(Trend([first, again]), labels)] == ["r2"]


@pytest.mark.parametrize(("speed", "expected"), [(0.8, ["r2"]), (1, [])])
def test_a_large_step_that_noise_has_blurred_is_timed_again(speed, expected):
    run = made_up({"r1": 1, "r2": speed}, sizes=4096).record
    *steady, last = run.points
    times = [time * (0.815, 1, 1.3)[n % 3] for n, time in enumerate(last.latency_samples_s)]
    noisy = [*steady, last.model_copy(update={"latency_samples_s": tuple(times)})]
    trend, labels = Trend([run.model_copy(update={"points": noisy})]), [*run.plan.implementations]
    assert changes_of(trend, labels) == []
    assert worth_timing_again(trend, labels) == expected
