import io

import pytest
from rich.console import Console

import randviz
from randviz.operations.studies import STUDIES
from randviz.views.terminal import print_result
from tests.profiler.views.synthetic import NCU, NSYS, made_up, with_failure


def printed(result):
    console = Console(file=io.StringIO(), width=80)
    print_result(result, console)
    text = console.file.getvalue()
    assert max(map(len, text.splitlines())) <= 80
    assert "…" not in text
    return text


@pytest.mark.parametrize("gpu", [False, True])
def test_each_point_takes_one_line_of_80_columns(gpu):
    run = made_up({"curand-philox": 2}, gpu=gpu)
    for result in (run, randviz.compare(made_up({"curand-philox": 1}, gpu=gpu), run)):
        lines = [line for line in printed(result).splitlines() if line.rstrip().endswith("faster")]
        assert [all(w in line for w in ("curand-philox", "2.00×", "–")) for line in lines] == [
            True
        ] * 4


@pytest.mark.parametrize("study", STUDIES)
def test_a_study_prints_its_table(study):
    assert "randviz is 3.00× faster than" in printed(made_up({"randviz": 3}, study=study))


def test_a_sweep_of_everything_prints_an_overview():
    text = printed(made_up(ops="all", dtypes="all", sizes=4096))
    assert text.count("2.00×") > 89
    assert len(text.splitlines()) < 80


def test_labels_are_neither_markup_nor_escape_codes():
    text = printed(with_failure(made_up({"[red]a[/b]": 2}), "\x1b[2Jgone"))
    assert "[red]a[/b]" in text
    assert "\x1b" not in text


def test_traces_print():
    assert "uniform<float>" in printed(NSYS)
    assert "memory" in printed(NCU)


def test_a_shape_is_printed_as_it_was_typed():
    run = made_up(sizes="64x4096")
    assert "64×4096" in printed(run)
    assert all("64x4096" in text for text in (run.to_csv(), run.plan.cases[0].title))


def test_what_a_pass_or_a_column_means_is_said_once():
    run = made_up(ops="normal, uniform")
    text = " ".join(printed(run).split())
    assert (text.count(run.checks[0].summary), text.count("Of ceiling:")) == (1, 1)


def test_a_thousand_points_are_not_printed_one_by_one():
    text = str(made_up(sizes=list(range(1, 502))))
    assert len(text.splitlines()) < 40
    assert "Every point is in the report" in text
