from dataclasses import replace

import pytest

import randviz
from randviz.errors import InputError
from randviz.results.gates import slowdowns
from randviz.results.run import Run
from randviz.sweeping.ranks import merge
from tests.profiler.records import made_run


def test_speedups_within_a_run():
    table = made_run({"a": 2e-3, "b": 1e-3, "c": 2e-3, "d": 2.2e-3, "e": None}).speedups("a")
    assert dict(zip(table.impl, table.verdict, strict=True)) == {
        "b": "faster",
        "c": "same",
        "d": "slower",
    }
    assert table.low[0] < 2 < table.high[0]


@pytest.mark.parametrize(
    ("after_s", "pace_s", "said"),
    [
        (0.5, 1e-6, "faster"),
        (1.3, 1e-6, "slower"),
        (1.03, 1e-6, "same"),
        (1.3, 1.3e-6, "unclear"),  # the whole machine slowed down
    ],
)
def test_separate_runs_allow_for_drift(after_s, pace_s, said):
    comparison = randviz.compare(made_run({"a": 1.0}), made_run({"a": after_s}, pace_s=pace_s))
    assert list(comparison.speedups.verdict) == [said]


def test_it_names_what_else_changed():
    after = made_run({"new": 1.0}, digest="xyz", torch="2.14", cache="warm")
    comparison = randviz.compare(made_run({"old": 1.0}), after)
    assert list(comparison.streams.stream) == ["changed"]
    assert comparison.differences == [
        "cache: cold before, warm after",
        "torch: 2.13 before, 2.14 after",
    ]


def test_runs_with_nothing_in_common_are_refused():
    with pytest.raises(InputError, match="no point in common"):
        randviz.compare(made_run({"a": 1.0}), made_run({"a": 1.0}, sizes=[7]))


def test_the_gate_has_a_threshold():
    run = made_run({"a": 1.0, "b": 1.1})
    assert slowdowns(run, 0.15) == []
    assert "b float32 1000 cpu: 10." in slowdowns(run, 0.05)[0]


def test_a_point_that_no_longer_runs_fails_the_gate():
    before, after = made_run({"a": 1.0, "b": 1.0}), made_run({"a": 1.0, "b": None})
    assert "SIGSEGV" in slowdowns(randviz.compare(before, after), 0.05)[0]
    assert "SIGSEGV" in slowdowns(after, 0.05)[0]


def test_a_point_that_has_disappeared_fails_the_gate():
    comparison = randviz.compare(made_run({"a": 1.0, "b": 1.0}), made_run({"a": 1.0, "c": 3.0}))
    assert "not in the later run" in slowdowns(comparison, 0.05)[0]


def test_a_slow_rank_stands_out():
    records = [made_run({"a": time}, rank=rank).record for rank, time in enumerate([1, 1.5, 1])]
    ranks = Run(merge(records, [])).ranks
    assert list(ranks.slow) == [False, True, False]
    assert ranks.relative_time[1] == pytest.approx(1.5)


def test_two_processes_may_calibrate_a_gpu_differently():
    record = made_run({"a": 1.6e-6, "b": 1.72e-6}).record
    points = [p.model_copy(update={"case": replace(p.case, device="cuda")}) for p in record.points]
    plan = replace(record.plan, elsewhere=("b",))
    run = Run(record.model_copy(update={"plan": plan, "points": points}))
    assert list(run.speedups().verdict) == ["unclear"]


def test_another_interpreter_needs_a_larger_difference():
    record = made_run({"a": 1.0, "b": 1.05}).record
    apart = record.model_copy(update={"plan": replace(record.plan, elsewhere=("b",))})
    assert [Run(r).speedups().verdict[0] for r in (record, apart)] == ["slower", "same"]


def test_a_renamed_function_is_matched_beside_the_automatic_baseline():
    before, after = made_run({"reference": 1, "old": 1}), made_run({"reference": 1, "new": 0.5})
    comparison = randviz.compare(before, after)
    assert (comparison.renamed, list(comparison.speedups.verdict)) == (
        ("old", "new"),
        ["same", "faster"],
    )
