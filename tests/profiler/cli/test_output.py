import signal
from pathlib import Path

import pytest
from typer.testing import CliRunner

import randviz
from randviz.cli.app import app
from tests.profiler.views.synthetic import made_up


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made_up().save("a.json")


def written_by(command):
    before = set(Path().iterdir())
    assert CliRunner().invoke(app, command.split(), catch_exceptions=False).exit_code == 0
    return {path.name: path.read_text()[:8] for path in set(Path().iterdir()) - before}


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("report a.json -o tab.csv --format csv", {"tab.csv": "op,impl,"}),
        ("report a.json -o pr.md", {"pr.md": "- **mine"}),
        ("report a.json -o page --format csv", {"page.html": "<!doctyp"}),
        ("compare a.json a.json -o tab.csv", {"tab.csv": "op,impl,"}),
    ],
)
def test_the_outputs_suffix_names_its_format(command, files):
    assert written_by(command) == files


def test_run_writes_the_table_beside_its_usual_files(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr("randviz.tracing.recording.run_job", lambda *_, **__: made_up())
    assert written_by("run -o tab.csv").keys() == {"tab.csv", "tab.json", "tab.html"}


@pytest.mark.parametrize(
    ("options", "message"), [("-o t.csv --format md", "drop one"), ("-o old.csv", "exists")]
)
def test_a_clash_is_refused(options, message):
    Path("old.csv").write_text("earlier")
    with pytest.raises(randviz.InputError, match=message):
        written_by(f"report a.json {options}")
