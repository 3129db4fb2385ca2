import pytest

import randviz
from randviz.results.profiles import Calls, Profile
from randviz.results.record import Check
from randviz.views.conclusion import conclusion
from randviz.views.sheet import Sheet
from tests.profiler.views.synthetic import contended, edited, made_up, with_last_point


def headlines(result):
    return [(statement.tone, statement.headline) for statement in conclusion(Sheet(result))]


@pytest.mark.parametrize(
    ("speedup", "expected"),
    [
        (2, ("good", "mine is 2.00× faster than torch")),
        (0.25, ("bad", "mine is 4.00× slower than torch")),
        (
            lambda size: 8 if size == 1024 else 0.9,
            ("warn", "mine is faster than torch at 1 of 4 points, and slower at 3"),
        ),
        (1, ("", "mine is as fast as torch")),
        (
            lambda size: 0.5 if size == 1024 else 4,
            ("warn", "mine is 2.38× faster than torch, but slower at 1 of 4 points"),
        ),
        (
            lambda size: 0.5 if size == 1024 else 1,
            ("warn", "mine is slower than torch at 1 of 4 points"),
        ),
    ],
)
def test_the_headline_says_what_the_verdicts_support(speedup, expected):
    assert headlines(made_up({"mine": speedup})) == [expected, ("good", "Both fit checks pass")]


def test_too_few_samples_claim_nothing():
    run = made_up()
    points = [
        p.model_copy(update={"latency_samples_s": p.latency_samples_s[:3]})
        for p in run.record.points
    ]
    assert headlines(edited(run, points=points))[0] == (
        "warn",
        "mine could not be compared with torch",
    )


def test_a_failed_check_comes_before_the_speedup():
    first, second = conclusion(Sheet(made_up(verdicts={"mine": "fail"})))
    assert first.headline == "mine fails its fit check"
    assert "3.5 sigma" in first.detail
    assert (second.tone, second.headline) == ("warn", "mine is wrong, so its speed does not count")


@pytest.mark.parametrize(
    ("verdict", "word"),
    [("fail", "wrong"), ("unchecked", "unchecked"), ("inconclusive", "unproven")],
)
def test_a_speedup_is_no_plain_win_without_a_sound_check(verdict, word):
    run = made_up(verdicts={"mine": verdict}, ops="normal uniform exponential cauchy")
    assert "good" not in dict(headlines(run))
    assert set(run.speedups().fit) == {verdict}
    markdown = run.to_markdown()
    assert markdown.count(f"faster, {word}") == len(run.speedups())
    assert markdown.count(f"2.00×, {word}") == 4


def test_a_run_that_stopped_before_a_check_does_not_pass():
    run = made_up()
    stopped = edited(run, checks=run.record.checks[:1], state="unfinished")
    assert headlines(stopped)[0] == ("bad", "mine has not completed its fit check")
    assert not any("pass" in headline for _, headline in headlines(stopped))
    assert list(stopped.fits.verdict) == ["pass", "unchecked"]
    assert not stopped.checks
    running = conclusion(Sheet(stopped), running=True)
    assert [statement.headline for statement in running] == [
        "mine is 2.00× faster than torch, with unchecked output",
        "1 fit check still to come",
    ]


def test_a_verdict_names_the_parameters_that_it_covers():
    assert "normal(mean=0, std=2)" in conclusion(Sheet(made_up(params={"std": 2})))[-1].detail


def test_a_check_that_could_not_run_is_no_pass():
    run = made_up()
    kept, other = run.record.checks
    lost = Check.not_run(other.case, 0, "SIGSEGV", status="crashed")
    said = headlines(edited(run, checks=(kept, lost)))
    assert said[0] == ("bad", "mine has not completed its fit check")
    assert not any("pass" in headline for _, headline in said)


def profiled(run):
    where = {"op": "normal", "params": {}, "dtype": "float32", "shape": (1024,), "device": "cpu"}
    calls = Calls(**where, line="train.py:12", count=10, time_s=0.5, stays="")
    return edited(run, profile=Profile(program="train.py", wall_s=1, threads=1, calls=(calls,)))


@pytest.mark.parametrize(("baseline", "other"), [("torch", "mine"), ("mine", "torch")])
def test_a_profile_reports_each_failure_once(baseline, other):
    run = made_up(verdicts={"torch": "fail", "mine": "fail"}, baseline=baseline)
    assert [headline for tone, headline in headlines(profiled(run)) if tone == "bad"] == [
        "torch's normal in float32 is biased",
        f"{other} fails its fit check",
    ]


def test_a_profile_reports_an_inconclusive_check_of_the_baseline():
    run = profiled(made_up(verdicts={"torch": "inconclusive"}))
    assert ("warn", "torch is inconclusive in its fit check") in headlines(run)


def test_coarse_is_named_and_is_no_failure():
    last = conclusion(Sheet(made_up(verdicts={"torch": "coarse"})))[-1]
    assert last.headline == "No fit check fails"
    assert last.detail.startswith("torch is coarse")


def test_one_implementation_is_set_against_the_ceiling():
    first = conclusion(Sheet(made_up({})))[0]
    assert first.headline == "torch reaches 1.00 GB/s"
    assert "5% of the measured ceiling" in first.detail


def test_a_comparison_leads_with_what_changed():
    said = headlines(randviz.compare(made_up({"mine": 2}), made_up({"mine": 1})))
    assert said[:2] == [
        ("bad", "mine is 2.00× slower than before"),
        ("", "torch is as fast as before"),
    ]


def test_a_contended_point_does_not_sway_the_headline():
    run = made_up({"mine": lambda size: 0.01 if size == 2**22 else 2})
    said = headlines(with_last_point(run, flags=("contended",)))
    assert said[0] == ("warn", "mine is 2.00× faster than torch (1 of 4 points left out)")


def test_contended_points_alone_claim_nothing():
    run = contended(made_up())
    for result in (run, randviz.compare(run, made_up())):
        speeds = [s for s in conclusion(Sheet(result)) if s.headline.startswith("mine")]
        assert [s.headline.partition(" with ")[0] for s in speeds] == ["mine could not be compared"]
        assert "contended" in speeds[0].detail
        assert "mine no verdict" in result._repr_html_()
    assert headlines(contended(made_up({})))[0] == ("warn", "No speed could be measured")


def test_the_headline_opens_with_the_side_of_the_mean():
    mixed = made_up({"mine": {1024: 1.2, 2**14: 1, 2**18: 1, 2**22: 0.3}.get})
    assert headlines(mixed)[0][1] == "mine is slower than torch at 1 of 4 points, and faster at 1"
    unclear = with_last_point(mixed, latency_samples_s=(1e-6, 1e-1) * 5 + (1e-1,) * 2)
    assert headlines(unclear)[0][1] == (
        "mine is not clearly slower than torch overall, and is faster at 1 of 4 points"
    )


@pytest.mark.parametrize("sizes", ["1024", "1024, 4096"])
def test_a_slowdown_is_worded_one_way(sizes):
    run = made_up({"mine": 0.5}, sizes=sizes)
    detail = conclusion(Sheet(run))[0].detail
    assert ("2.00× slower" in detail, "0.50" in detail) == (True, False)
    assert ">mine 2.00× slower<" in run._repr_html_()


def test_output_that_was_not_checked_is_in_the_conclusion():
    run = edited(made_up(fit=False), checks=())
    assert headlines(run)[-1] == ("warn", "The output was not checked")


def test_runs_in_reverse_order_are_pointed_out_first():
    earlier, later = made_up(), edited(made_up(), created="2025-01-01T08:00:00-05:00")
    assert headlines(randviz.compare(later, earlier))[0][1] == "The runs are in reverse order"
    assert "reverse" not in str(randviz.compare(earlier, later))
