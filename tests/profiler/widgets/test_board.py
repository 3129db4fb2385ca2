"""The dashboard's logic, with no browser."""

import re
import sys
import threading
from functools import partial
from pathlib import Path

import pytest

import randviz
from randviz.results.comparison import Comparison
from randviz.widgets.board import Dashboard
from randviz.widgets.present_code import implementation_readers, operation_readers
from tests.browser import until
from tests.profiler.views.synthetic import NSYS, edited, made_up
from tests.profiler.widgets.replay import replaying


@pytest.fixture
def new_board(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Dashboard, "warm", lambda self: None)
    monkeypatch.setattr("randviz.widgets.code_watch.POLL_S", 0.01)
    boards = []

    def make(impls="numpy"):
        boards.append(made := randviz.dashboard(impls, dtypes="f32", sizes=[1024, 2048]))
        made.form.devices.value, made.form.fit.value = ["cpu"], False
        made.panel.refresh()
        return made

    yield make
    for made in boards:
        made.pause()


@pytest.fixture
def board(new_board):
    return new_board()


@pytest.fixture
def gate():
    """While it is clear, a sweep stops halfway."""
    made = threading.Event()
    made.set()
    return made


@pytest.fixture
def looping(new_board, monkeypatch, gate):
    """Its function is as many times faster than torch as k.py says."""

    def as_written(job):
        if not (text := Path("k.py").read_text()).isdigit():
            raise randviz.InputError("k.py failed to load")
        return made_up({"mine": int(text)})

    monkeypatch.setattr("randviz.widgets.board.Session", replaying(as_written, gate))
    save("2")
    return new_board("k.py:mine")


def save(text):
    Path("draft").write_text(text)
    Path("draft").replace("k.py")


def swept(board):
    board.start()
    return board.wait()


def on_day(day, speedup=2, **selection):
    return edited(made_up({"mine": speedup}, **selection), created=f"2025-01-0{day}T12:00:00Z")


def page(board):
    return board.panel.canvas.html


def rows(board):
    return board.panel.saved.list.rows


def test_it_forecasts_and_gives_the_command(board):
    assert board.bar.forecast.text.startswith("4 points: about")
    assert board.command.text.endswith("--impl torch --impl numpy --no-fit")


def test_a_bad_selection_says_why_and_cannot_run(board):
    board.form.sizes.text.value = "2**20..2**10"
    assert "runs backwards" in board.bar.forecast.text
    assert board.bar.go.disabled


def test_a_bad_argument_is_refused_as_sweep_refuses_it():
    with pytest.raises(randviz.InputError, match="normal has no dtype int8"):
        randviz.dashboard(ops="normal", dtypes="int8")


def test_the_run_is_available_in_python_and_tracing_needs_nsys(board, monkeypatch):
    assert board.run is None
    run = swept(board)
    assert list(run.timings.status) == ["ok"] * 4
    assert board.runs == [run]
    monkeypatch.setenv("RANDVIZ_NSYS", "no-such-program")
    board.trace()
    assert board.wait().trace is None
    assert "RANDVIZ_NSYS" in board.panel.tracer.message.text


def test_a_file_that_does_not_load_is_reported_and_loses_nothing(board):
    board.present(earlier := made_up())
    save("import nothing_of_this_name")
    board.form.impls.entry.submit("k.py:f")
    assert swept(board) is earlier
    assert re.search("those of an earlier one: .*nothing_of_this_name", board.bar.failure.text)
    assert not board.bar.go.disabled
    assert len(list(Path("randviz-runs").glob("*.json"))) == 1
    board.form.impls.remove("f")
    assert board.bar.failure.text == ""


def test_every_run_is_listed_and_is_there_after_a_restart(looping, new_board, gate):
    first = swept(looping)
    looping.panel.saved.press("rename", rows(looping)[0]["name"], "first try")
    looping.panel.keep()
    gate.clear()
    looping.start()
    until(lambda: looping.run.record.points)
    looping.cancel()
    assert not looping.wait().complete

    restarted = new_board()
    cancelled, kept = rows(restarted)
    assert (cancelled["note"], kept["name"], kept["baseline"]) == ("unfinished", "first try", True)
    assert kept["code"] == f"mine {first.record.code['mine'].digest[:7]}"
    assert "--sizes" in kept["selection"]
    restarted.panel.saved.press("show", "first try")
    assert restarted.run.to_json() == first.to_json()
    assert "mine is not in the form" in restarted.bar.staleness.text
    restarted.panel.saved.press("remove", "first try")
    assert (restarted.run, len(rows(restarted)), len(rows(new_board()))) == (None, 1, 1)
    assert randviz.load("randviz-runs/removed/first try.json").complete


def test_a_run_that_cannot_be_saved_is_still_shown_and_says_so(looping):
    Path("randviz-runs").write_text("a file in the folder's way")
    assert swept(looping).complete
    assert "This run is not saved: cannot write" in looping.bar.notice.text
    assert rows(looping)[0]["note"] == "not saved"


def test_an_edit_marks_the_run_as_out_of_date_until_it_is_undone(looping):
    swept(looping)
    assert (looping.bar.staleness.text, looping.panel.tracer.button.disabled) == ("", False)
    save("3")
    until(lambda: looping.panel.tracer.button.disabled)
    assert "the code of mine has changed" in looping.bar.staleness.text
    save("2")
    until(lambda: not looping.bar.staleness.text)


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_trace_of_edited_code_never_joins_the_old_run(looping, monkeypatch, when):
    monkeypatch.setattr("randviz.tracing.api.trace_point", lambda *_: save("4") or NSYS)
    swept(looping)
    save("3" if when == "before" else "2")
    looping.trace()
    assert looping.wait().trace is None
    assert "has changed since this run" in looping.panel.tracer.message.text


def test_watch_runs_at_each_save_and_compares_with_the_run_before(looping, gate):
    looping.bar.watch.value = True
    assert looping.wait().complete
    save("broken")
    until(lambda: "failed to load" in looping.bar.failure.text)
    looping.wait()
    gate.clear()
    save("100")
    until(lambda: len(looping.run.record.points) == 4)
    save("6")  # under a sweep, which gives way
    until(lambda: len(looping.runs) == 2)
    gate.set()
    until(lambda: "mine is 3.00× faster than before" in page(looping))
    looping.wait()
    assert [run.complete for run in looping.runs] == [True, False, True]
    assert (looping.bar.failure.text, looping.bar.staleness.text) == ("", "")


def test_a_name_is_followed_to_its_latest_definition(monkeypatch):
    def define(code):
        names = {"__name__": "__main__", "randviz": randviz}
        exec(code, names)
        for name in ("mine", "op"):
            monkeypatch.setattr(sys.modules["__main__"], name, names[name], raising=False)
        return names["mine"], names["op"]

    cell = "mine = lambda out, k=1: out.normal_(0, {0})\nop = randviz.Operation('a{0}', like=mine)"
    mine, op = define(cell.format(1))
    readers = implementation_readers({"a": mine, "b": "torch", "c": partial(mine, k=2)})
    [read_op] = operation_readers(op)
    before = [readers[label]().version() for label in "ac"]
    mine, _ = define(cell.format(2))
    assert not {readers[label]().version() for label in "ac"} & {*before}
    assert readers["a"]().version() == implementation_readers(mine)["lambda"]().version()
    assert read_op().operation.name == "a2"


def test_speedups_follow_the_chosen_baseline(board):
    board.present(made_up())
    board.panel.saved.against.label = "mine"
    assert "torch is 2.00× slower than mine" in page(board)
    assert board.result.plan.command.endswith("--baseline mine")


@pytest.mark.parametrize("order", [1, -1], ids=["older kept", "newer kept"])
def test_the_earlier_run_is_before_whichever_is_the_baseline(board, order):
    kept, other = [on_day(1, 2), on_day(2, 3)][::order]
    board.present(kept)
    board.panel.keep()
    board.present(other)
    assert isinstance(board.result, Comparison)
    assert "mine is 1.50× faster than before" in page(board)
    assert ("is older than the baseline" in board.bar.notice.text) == (order == -1)


def test_the_baseline_is_overlaid_until_it_is_hidden(board):
    board.present(on_day(1, 2))
    board.panel.saved.press("rename", rows(board)[0]["name"], "old")
    board.panel.keep()
    board.present(on_day(2, 3))
    board.panel.saved.against.label = "torch"
    assert "mine is 3.00× faster than torch" in page(board)
    assert "mine, old" in page(board)
    board.panel.saved.press("no overlay", "old")
    assert "mine, old" not in page(board)


def test_a_baseline_with_nothing_in_common_says_so_in_the_bar(board):
    board.present(made_up(ops="var"))
    board.panel.keep()
    board.present(run := made_up())
    assert board.result is run
    assert "no point in common" in board.bar.notice.text


def test_a_damaged_file_is_reported(board):
    Path("bad.json").write_text("{")
    assert "damaged" in board.panel.saved.entry.submit("bad.json")
    assert board.run is None


def test_export_saves_both_runs_of_a_comparison_once_and_never_overwrites(board):
    board.present(on_day(1, 2))
    board.panel.export()
    board.panel.keep()
    board.present(on_day(2, 3))
    board.panel.export()
    board.panel.export()
    assert (len(list(Path().glob("*.html"))), len(list(Path().glob("*.json")))) == (2, 3)
    [before] = Path().glob("*.before.json")
    both = randviz.compare(before, before.name.replace(".before", ""))
    assert list(both.speedups.speedup.round(1)[:2]) == [1, 1.5]


def test_a_page_that_has_just_loaded_is_sent_the_status_again(looping, monkeypatch):
    swept(looping)
    sent = []
    monkeypatch.setattr(looping.bar.status, "_send", lambda message, buffers: sent.append(message))
    looping.panel.canvas._handle_custom_msg({"ready": True}, [])
    assert "Finished in" in sent[0]["state"]["value"]
