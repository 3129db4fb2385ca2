import csv
import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import randviz
from tests.profiler.views.synthetic import HOSTILE, NSYS, edited, made_up, with_failure


def inline_parts(markdown):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    assert not [block for block in blocks if block.type == "html_block"]
    return [part for block in blocks for part in block.children or ()]


def test_markdown_opens_with_the_conclusion_and_ends_with_the_command():
    run = made_up()
    text = run.to_markdown()
    assert text.startswith("- **mine is 2.00× faster than torch.**")
    assert "cold cache" in text
    assert text.endswith(f"```sh\n{run.plan.command}\n```\n")
    assert text.count("| faster") == 4


@settings(max_examples=40)
@given(st.just(HOSTILE) | st.text("a1 _*`|\\<>&[]()!#~$@:/.-+=;", min_size=1, max_size=12))
def test_a_label_stays_text_in_markdown(label):
    label = " ".join(label.split()) or "a"
    parts = inline_parts(with_failure(made_up({label: 2}, sizes="8, 16"), label).to_markdown())
    assert {part.type for part in parts} <= {"text", "strong_open", "strong_close"}
    texts = [part.content.replace("\N{WORD JOINER}", "") for part in parts]
    assert texts.count(label) == 3  # twice among the points, and once among the checks


def test_a_label_mentions_nobody_on_github():
    assert "@me" not in made_up({"@me": 2}).to_markdown().partition("```")[0]


def test_a_large_run_fits_a_github_comment_and_says_what_is_left_out():
    run = made_up(ops="normal uniform var sum", dtypes="all", sizes="2**3..2**32")
    text = run.to_markdown()
    assert 60_000 < len(text) <= 65_536
    assert text.startswith("- **mine is 2.00× faster than torch.**")
    assert all(words in text for words in ("Speedup of mine", "Left out to fit", run.plan.command))
    assert "Left out" not in made_up().to_markdown()


def test_a_long_cause_is_cut_before_any_headline_is():
    text = with_failure(made_up(), "<error> " * 20_000).to_markdown()
    assert len(text) <= 65_536
    assert all(words in text for words in ("fit checks pass", "mine failed at 1 point", "(cut;"))


def test_markdown_holds_the_trace():
    assert "rand&lt;float&gt;" in edited(made_up(), trace=NSYS).to_markdown()


def test_csv_has_every_point_with_its_speedup_and_verdicts():
    rows = list(csv.DictReader(io.StringIO(with_failure(made_up()).to_csv())))
    assert len(rows) == 8
    assert float(rows[1]["speedup"]) == pytest.approx(2, rel=1e-3)
    assert (rows[1]["verdict"], rows[1]["fit"], rows[1]["baseline"]) == ("faster", "pass", "torch")
    assert (rows[-1]["status"], rows[-1]["cause"]) == ("error", "RuntimeError: boom")


def test_a_comparisons_csv_has_both_fit_verdicts():
    both = randviz.compare(made_up(), made_up(verdicts={"mine": "fail"}))
    row = list(csv.DictReader(io.StringIO(both.to_csv())))[-1]
    assert (row["fit_before"], row["fit"]) == ("pass", "fail")


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "a;=1"])
@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_is_a_formula(text, delimiter):
    run = with_failure(made_up({text.strip(): 2}), cause=text)
    for result in (run, randviz.compare(run, run)):
        rows = csv.reader(io.StringIO(result.to_csv()), delimiter=delimiter)
        assert not [c for row in rows for c in row if c.strip().startswith(tuple("=+-@"))]


def test_a_run_with_no_points_still_exports():
    empty = edited(made_up(), points=(), checks=(), streams=(), machines=(), state="unfinished")
    assert len(empty.to_csv().splitlines()) == 1
    assert "No point was timed" in empty.to_markdown()
    assert "No point was timed" in str(empty)
    assert "No point was timed" in empty._repr_html_()


def test_no_export_holds_a_home_path():
    run = with_failure(made_up(), f"cannot open {Path.home()}/a or /home/someone/b")
    for text in (run.to_csv(), run.to_markdown(), str(run), run._repr_html_()):
        assert f"{Path.home()}/a" not in text
        assert "someone" not in text
