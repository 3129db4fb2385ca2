import os
import subprocess
import sys

import psutil
import pytest

import randviz
from randviz import InputError
from randviz.sweeping import history as following
from tests.profiler.repository import Repository

PLAIN = "def fill(out):\n    return out.normal_()\n"
SLOW = "import time\ndef fill(out):\n    time.sleep(0.003)\n    return out.normal_()"
CODE = {
    "Start": PLAIN,
    "A slip": "def fill(out:",
    "Crash on import": "import os\nos.abort()",
    "Negate": PLAIN.replace("_()", "_().neg_()"),
    "Wait <b>@someone": SLOW + ".neg_()",
    "=Halve": SLOW + ".mul_(-0.5)",
}
QUICK = {"sizes": 4096, "device": "cpu", "threads": 1, "samples": 2**16, "budget_s": 1e-3}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Repository(tmp_path)


@pytest.mark.slow
def test_each_change_is_placed_on_its_commit(repository, monkeypatch):
    ids = [repository.commit(subject, {"k.py": code}) for subject, code in CODE.items()]
    monkeypatch.setattr(following, "AT_ONCE", 4)
    others = {child.pid for child in psutil.Process().children(recursive=True)}
    history = randviz.history("normal", "k.py:fill", "main~5..main", **QUICK)
    batches = [list(run.plan.implementations) for run in history.runs]
    assert batches[:2] == [ids[:4], [ids[0], *ids[3:]]]
    assert [ids[0], ids[3], ids[4]] in batches[2:]  # the change of speed is timed again
    assert list(history.trend.broken) == ids[1:3]
    changes = history.changes
    assert changes.groupby("kind").subject.first()[["fit", "output"]].tolist() == [
        "=Halve",
        "Negate",
    ]
    assert (
        "slower"
        in changes.query("kind == 'speed' and subject.str.startswith('Wait')").change.item()
    )
    text = " ".join(str(history).split())
    assert f"The fit verdict first changed at {ids[5]}" in text
    assert f"The cause may lie in {ids[1]}, {ids[2]}" in text
    assert "SyntaxError" in text and "SIGABRT" in text
    assert "<b>@some" not in history.to_markdown() + history.report("h.html").read_text()
    assert ",'=Halve," in history.to_csv()
    assert str(randviz.load_history(history.save("h.json"))) == str(history)
    with pytest.raises(InputError, match="is a history"):
        randviz.load("h.json")
    left = [child for child in psutil.Process().children(recursive=True) if child.pid not in others]
    assert psutil.wait_procs(left, timeout=20)[1] == []


def test_the_command_follows_a_cpp_file(repository, tmp_path):
    code = "void f(float* out, long n, double, unsigned long, void*) { while (n--) out[n] = %s; }"
    for value in ("1", "slip", "2"):
        repository.commit(f"Write {value}", {"k.cpp": code % value})

    def command(text):
        words = [sys.executable, "-m", "randviz", *text.split()]
        environment = os.environ | {"RANDVIZ_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.run(
            words, check=True, capture_output=True, text=True, env=environment
        ).stdout

    options = "--impl k.cpp:f --revs HEAD~2.. --sizes 64 --threads 1 --device cpu --no-fit"
    shown = command(f"history exponential {options} --format markdown -o out")
    assert "k.cpp:1:" in shown and "The output was not checked" in shown
    assert "The seeded output first changed" in shown
    assert command("report out.json --format markdown") == shown
    assert (tmp_path / "out.html").exists()


def test_a_range_starts_where_its_branch_did(repository):
    first, base = repository.commit("First"), repository.commit("Base")
    repository.git("switch", "-c", "feature")
    mine = repository.commit("Mine")
    repository.git("switch", "main")
    repository.commit("Theirs")

    def read(revs):
        return [commit.id[:7] for commit in following.read_revisions(repository.folder, revs)]

    assert read("main..feature") == [base, mine]
    assert read(f"{first}, feature") == read([first, "feature"]) == [first, mine]
    refused = {"main": "2 to 1,000", "main..main~1": "older end first", "main...feature": "three"}
    for revs, message in refused.items():
        with pytest.raises(InputError, match=message):
            read(revs)
