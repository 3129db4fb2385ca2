"""Green only when it is earned."""

import pytest

import randviz
from randviz.results.gates import failed_fits, slowdowns
from tests.profiler.views.synthetic import edited, made_up, with_failure, with_last_point


def test_sound_runs_pass_both_gates():
    run = made_up(verdicts={"torch": "coarse"})
    for result in (run, randviz.compare(run, run)):
        assert failed_fits(result) == slowdowns(result, 0.05) == []


@pytest.mark.parametrize("verdict", ["fail", "inconclusive", "unchecked"])
def test_only_pass_and_coarse_satisfy_the_fit_gate(verdict):
    (reason,) = failed_fits(made_up(verdicts={"mine": verdict}))
    assert f"mine float32 cpu: {verdict}" in reason


def test_a_check_that_never_ran_fails_the_gate():
    run = made_up()
    assert "unchecked" in failed_fits(edited(run, checks=run.record.checks[:1]))[0]


def test_a_point_that_raised_fails_the_fit_gate():
    assert "boom" in failed_fits(with_failure(made_up()))[0]


@pytest.mark.parametrize("flag", ["impossible", "mismatched"])
def test_a_time_that_cannot_be_true_gets_no_verdict_and_fails_both_gates(flag):
    run = with_last_point(made_up(), flags=(flag,))
    assert list(run.speedups().verdict) == ["faster"] * 3 + ["unclear"]
    assert len(failed_fits(run)) == len(slowdowns(run, 0.05)) == 1
    assert "No verdict at size 2^22" in " ".join(str(run).split())


def test_a_comparison_fails_where_pass_has_become_coarse():
    fine, coarse = made_up(), made_up(verdicts={"mine": "coarse"})
    assert "pass has become coarse" in failed_fits(randviz.compare(fine, coarse))[0]
    assert failed_fits(randviz.compare(coarse, fine)) == []


def test_a_comparison_names_what_it_did_not_compare():
    added = randviz.compare(made_up(), made_up({"mine": 2, "new": 0.1}))
    assert len(added.added) == len(slowdowns(added, 0.05)) == 4
    text = " ".join(str(added).split())
    assert "4 points not compared The earlier run did not time normal new" in text
    assert "That holds for torch normal float32 cpu; mine normal float32 cpu." in text

    renamed = randviz.compare(made_up(), made_up({"other": 2}))
    assert "by mine: not checked in the later run" in failed_fits(renamed)[0]


def test_the_gates_are_a_method_of_a_run_and_of_a_comparison():
    fast, slow = made_up(), made_up({"mine": 0.8}, verdicts={"mine": "fail"})
    fast.gate("5%", fail_on_fit=True, fail_on_unclear=True)
    slow.gate("30%")
    with pytest.raises(AssertionError, match=r"mine float32 .*: 25.0% slower"):
        slow.gate(0.05)
    with pytest.raises(AssertionError, match="The tails stop"):
        randviz.compare(fast, slow).gate(fail_on_fit=True)
    with pytest.raises(randviz.InputError, match="choose a gate"):
        fast.gate()


def test_an_unclear_point_fails_only_on_request():
    run = made_up({"mine": 1.0})
    times = run.record.points[-1].latency_samples_s
    noisy = [time_s * (0.7, 1.4)[index % 2] for index, time_s in enumerate(times)]
    run = with_last_point(run, latency_samples_s=tuple(noisy))
    run.gate("5%")
    run.gate("50%", fail_on_unclear=True)
    with pytest.raises(AssertionError, match=r"unclear, and may be up to 40.\d% slower"):
        run.gate(fail_on_unclear=True)
