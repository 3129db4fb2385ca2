import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import randviz
from randviz.cli.app import app
from randviz.sources.labels import read_impls
from randviz.sweeping.watching import WatchedFiles
from tests.browser import until

KERNEL = "import time, pause\ndef f(out):\n    time.sleep(pause.SECONDS)\n    out.normal_()\n"
QUICK = ["--device", "cpu", "--threads", "1", "--no-fit", "--sizes", "8", "--budget", "0.01"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.py").write_text(KERNEL)
    Path("pause.py").write_text("SECONDS = 0.02")


@pytest.mark.slow
def test_it_runs_at_each_save_outlives_a_mistake_and_compares_with_the_run_before():
    command = [sys.executable, "-m", "randviz", "run", "--impl", "k.py:f", *QUICK, "--watch"]
    log = Path("log")
    with (
        log.open("w") as file,
        subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT) as process,
    ):
        try:
            for count, edit in enumerate(["SECONDS = (", "SECONDS = 0.0001", None], 1):
                until(lambda n=count: log.read_text().count("Watching k.py, pause.py") == n)
                if edit:
                    Path("pause.py").write_text(edit)
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 130
    assert "SyntaxError" in log.read_text()
    assert "faster than before" in log.read_text()
    runs = [randviz.load(path) for path in Path("randviz-runs").glob("*.json")]
    assert len({run.record.code["f"].digest for run in runs}) == 2


@pytest.mark.parametrize(
    ("options", "message"), [([], "no file"), (["--impl", "k.py:f", "--fail-on-fit"], "gate")]
)
def test_it_refuses_what_it_cannot_watch(options, message, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(randviz.InputError, match=message):
        CliRunner().invoke(app, ["run", "--watch", *options], catch_exceptions=False)


def test_a_save_is_reported_once_and_not_while_the_file_is_changing():
    files = WatchedFiles(read_impls(f"k.py:f@{sys.executable}").values())
    assert not files.saved()
    Path("k.py").unlink()
    assert not files.saved()
    Path("k.py").write_text(KERNEL + "\n")
    assert [files.saved() for _ in range(3)] == [False, True, False]
