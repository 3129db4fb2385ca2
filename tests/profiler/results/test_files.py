import json
import subprocess
import sys

import pytest

import randviz
from randviz.errors import InputError
from randviz.results import files
from tests.profiler.records import made_run
from tests.profiler.views.synthetic import NCU, edited


@pytest.fixture
def saved(tmp_path):
    return made_run({"a": 1e-3, "b": None}).save(tmp_path / "new" / "run.json")


def test_a_run_comes_back_whole(saved):
    assert randviz.load(saved).record == made_run({"a": 1e-3, "b": None}).record


def test_a_counter_that_is_not_finite_comes_back(tmp_path):
    text = NCU.model_dump_json().replace('"sm_percent":61.0', '"sm_percent":"Infinity"')
    run = edited(made_run({"a": 1e-3}), trace=NCU.model_validate_json(text))
    loaded = randviz.load(run.save(tmp_path / "run.json"))
    assert list(loaded.trace.counters.sm_percent) == [float("inf")]


def test_a_file_that_an_editor_saved_again_still_opens(saved):
    record = randviz.load(saved).record
    text = json.dumps(json.loads(saved.read_text()), indent=2)
    saved.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert randviz.load(saved).record == record


def test_an_earlier_run_is_replaced_only_on_request(saved):
    before, other = saved.read_bytes(), made_run({"a": 2e-3})
    with pytest.raises(FileExistsError, match="overwrite"):
        other.save(saved)
    assert saved.read_bytes() == before
    other.save(saved, overwrite=True)
    assert randviz.load(saved).record == other.record


def test_a_failed_write_leaves_the_earlier_file(saved, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space"):
        made_run({"a": 2e-3}).save(saved, overwrite=True)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 10**5, "damaged"),
        (lambda text: '{"cells": []}', "not a randviz run file"),
        (lambda text: text.replace('"version":1', '"version":2'), "version 2.*upgrade"),
        (lambda text: text.replace('"version":1', '"version":"1"'), "damaged at version"),
        (lambda text: text.replace('"baseline":"', '"baseline":"x'), "damaged at plan.*baseline"),
        (lambda text: text.replace('_samples_s":[', '_samples_s":[-1,', 1), "points.0.latency"),
        (lambda text: text.replace('"threads":1', '"threads":0'), "impossible"),
        (lambda text: text.replace('"crashed"', '"ok"'), "points.1"),
    ],
)
def test_a_damaged_or_newer_file_is_explained(saved, damage, message):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(InputError, match=message):
        randviz.load(saved)


def test_a_file_past_the_limit_is_refused(saved):
    with saved.open("ab") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        randviz.load(saved)


def test_loading_comparing_and_drawing_need_no_torch(saved):
    script = (
        "import randviz, sys; run = randviz.load(sys.argv[1]); run.report(sys.argv[1] + '.html');"
        "randviz.compare(run, run).to_markdown();"
        "assert not {'torch', 'triton', 'numba', 'pynvml'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, saved], check=True)
