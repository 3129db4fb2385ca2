import pytest

import randviz
from randviz.results.comparison import Comparison
from randviz.widgets.board import Dashboard
from tests.profiler.views.synthetic import made_up


@pytest.fixture
def board(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Dashboard, "warm", lambda self: None)
    made = randviz.dashboard("numpy", dtypes="f32", sizes=[1024, 2048])
    made.form.devices.value, made.form.fit.value = ["cpu"], False
    return made


def test_it_forecasts_and_gives_the_command(board):
    assert board.forecast.text.startswith("4 points: about")
    assert board.command.text.endswith("--impl torch --impl numpy --no-fit")


def test_a_bad_selection_says_why_and_cannot_run(board):
    board.form.sizes.text.value = "2**20..2**10"
    assert "runs backwards" in board.forecast.text
    assert board.go.disabled


def test_the_run_is_available_in_python(board):
    assert board.run is None
    board.start()
    run = board.wait()
    assert run.complete
    assert list(run.timings.status) == ["ok"] * 4
    assert board.runs == [run]


def test_a_file_that_does_not_load_is_reported_and_loses_nothing(board, tmp_path):
    board.present(earlier := made_up())
    (tmp_path / "k.py").write_text("import nothing_of_this_name")
    board.form.impls.text.value = "k.py:f"
    board.form.impls.add()
    board.start()
    assert board.wait() is earlier
    assert "nothing_of_this_name" in board.status.text
    assert not board.go.disabled


def test_speedups_follow_the_chosen_baseline(board):
    board.present(made_up())
    board.saved.against.label = "mine"
    assert "torch is 2.00× slower than mine" in board.canvas.html
    assert board.result.plan.command.endswith("--baseline mine")


def test_a_kept_run_is_compared_with_the_next(board):
    board.present(made_up({"mine": 2}))
    board.keep()
    board.present(made_up({"mine": 3}))
    assert isinstance(board.result, Comparison)
    assert "mine is 1.50× faster than before" in board.canvas.html
    board.saved.against.label = "torch"
    assert "mine is 3.00× faster than torch" in board.canvas.html
    assert "mine, baseline" in board.canvas.html
    board.saved.overlaid.value = []
    assert "mine, baseline" not in board.canvas.html


def test_a_kept_run_with_nothing_in_common_says_so(board):
    board.present(made_up(ops="var"))
    board.keep()
    board.present(run := made_up())
    assert board.result is run
    assert "no point in common" in board.saved.message.text


def test_a_damaged_file_is_reported(board, tmp_path):
    (tmp_path / "bad.json").write_text("{")
    board.saved.path.value = "bad.json"
    board.saved.read(overlay=False)
    assert "damaged" in board.saved.message.text
    assert board.run is None


def test_export_never_overwrites(board, tmp_path):
    for speedup in (2, 3):
        board.present(made_up({"mine": speedup}))
        board.export()
    assert len(list(tmp_path.glob("*.html"))) == 2
    found = {round(randviz.load(path).speedups().speedup[0]) for path in tmp_path.glob("*.json")}
    assert found == {2, 3}


def test_tracing_without_nsys_gives_the_remedy(board, monkeypatch):
    monkeypatch.setenv("RANDVIZ_NSYS", "no-such-program")
    board.start()
    board.wait()
    board.trace()
    assert board.wait().trace is None
    assert "RANDVIZ_NSYS" in board.tracer.message.text


def test_a_bad_argument_is_refused_as_sweep_refuses_it():
    with pytest.raises(randviz.InputError, match="normal has no dtype int8"):
        randviz.dashboard(ops="normal", dtypes="int8")
