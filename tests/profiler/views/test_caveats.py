from dataclasses import replace

import pytest

import randviz
from randviz.sources.libraries.registry import LIBRARIES
from randviz.views.caveats import caveats
from randviz.views.sheet import Sheet
from tests.profiler.records import made_run
from tests.profiler.views.synthetic import MACHINE, edited, made_up, with_failure, with_last_point


def said(result):
    return {statement.headline: statement.detail for statement in caveats(Sheet(result))}


def with_new_stream(run):
    first, last = run.record.streams
    return edited(run, streams=(first, last.model_copy(update={"digest": "b"})))


def test_an_unfinished_run_says_so_first():
    run = with_failure(made_up())
    first = next(iter(said(edited(run, state="unfinished", points=run.record.points[3:])).items()))
    assert first == ("The run is unfinished", "It holds 5 of 8 planned points and 2 fit checks.")


def test_a_failed_point_gives_its_cause_and_place():
    assert (
        said(with_failure(made_up()))["mine failed at 1 point"]
        == "RuntimeError: boom (at size 2^22)"
    )


@pytest.mark.parametrize("flag", ["throttled", "synchronises", "oversubscribed", "contended"])
def test_flags_are_explained(flag):
    assert said(with_last_point(made_up(), flags=(flag,)))[f"1 point flagged {flag}"]


def test_host_bound_points_are_counted():
    assert "2 points flagged host-bound" in said(made_up(gpu=True, sizes="2**10, 2**26"))


def test_a_slow_rank_stands_out():
    assert "2.00× the time" in said(made_up(ranks=3))["Rank 2 is slow"]


def test_what_was_skipped_is_listed():
    assert (
        "normal has no dtype int8"
        in said(made_up(ops="normal, randint", dtypes="float32, int8"))["Skipped"]
    )


def test_a_changed_stream_matters_except_between_two_libraries():
    run = with_new_stream(made_up())
    assert "normal float32" in said(run)["With a fixed seed, mine gives other numbers than torch"]
    described = run.plan.implementations | {"mine": LIBRARIES["numpy"].summary}
    assert said(edited(run, plan=replace(run.plan, implementations=described))) == {}


def test_a_comparison_names_all_that_changed():
    after = with_new_stream(with_failure(made_up(verdicts={"mine": "fail"})))
    newer = MACHINE.model_copy(update={"versions": MACHINE.versions | {"torch": "2.12.0"}})
    found = said(randviz.compare(made_up(), edited(after, machines=(newer,))))
    assert found["1 fit verdict changed"] == "mine normal float32 cpu: pass to fail."
    assert "mine normal" in found["The stream for a fixed seed has changed"]
    assert "boom" in found["1 point timed before, and not after"]
    assert found["The set-up differs"] == "torch: 2.11.0 before, 2.12.0 after."


def test_wide_intervals_are_called_noise():
    run = with_last_point(made_up(sizes=8), latency_samples_s=(1.0, 2.0) * 6)
    assert said(run)["The timings are noisy"].startswith("1 of 2 intervals")


def test_a_gain_on_the_device_does_not_hide_a_loss_on_the_host():
    plain = made_up(gpu=True, sizes=1024)
    costly = with_last_point(plain, host_samples_s=(14e-6,) * 12)
    assert "2.00× slower" in said(costly)["By wall time, mine is slower than torch at 1 point"]
    assert "By wall time, mine is slower than before at 1 point" in said(
        randviz.compare(plain, costly)
    )
    assert not any("wall" in headline for headline in said(plain))


@pytest.mark.parametrize(
    ("before", "after", "tone"),
    [("fail", "coarse", "good"), ("fail", "inconclusive", "warn"), ("pass", "coarse", "bad")],
)
def test_a_changed_verdict_is_red_only_if_it_is_worse(before, after, tone):
    runs = (made_up(verdicts={"mine": verdict}) for verdict in (before, after))
    assert [s.tone for s in caveats(Sheet(randviz.compare(*runs))) if "verdict" in s.lead] == [tone]


def test_the_streams_of_two_unrelated_functions_have_not_changed():
    before, after = (made_run({label: 1.0}, digest=label) for label in ("old", "new"))
    assert "The stream for a fixed seed has changed" in said(randviz.compare(before, after))
    other = edited(after, plan=replace(after.plan, implementations={"new": "other in k.py"}))
    found = said(randviz.compare(before, other))
    assert "With a fixed seed, new gives other numbers than old" in found
    assert not any("changed" in headline for headline in found)
