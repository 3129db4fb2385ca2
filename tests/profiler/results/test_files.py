import json
import subprocess
import sys
from pathlib import Path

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
        (lambda text: text.replace('"version":2', '"version":3'), "format 3.*upgrade"),
        (lambda text: text.replace('"version":2', '"version":"2"'), "damaged at version"),
        (lambda text: text.replace('"baseline":"', '"baseline":"x'), "damaged at plan.*baseline"),
        (lambda text: text.replace('_samples_s":[', '_samples_s":[-1,', 1), "points.0.latency"),
        (lambda text: text.replace('"threads":1', '"threads":0'), "impossible"),
        (lambda text: text.replace('"crashed"', '"ok"'), "points.1"),
        (lambda text: text.replace('"points":', '"other":'), "damaged at points"),
        (lambda text: text.replace('"points":', '"points":[],"other":'), "damaged at points"),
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


FORMAT_1 = sorted(Path(__file__).with_name("format1").glob("*.json"))


def holds(new, old):
    """Whether everything in `old` is in `new`."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("path", FORMAT_1, ids=lambda path: path.stem)
def test_format_1_opens_whole(path, tmp_path):
    old, run = json.loads(path.read_text()), randviz.load(path)
    assert old.pop("version") == 1
    for check, fit in zip(old["checks"], run.checks, strict=True):
        if check["fit"] is None:
            assert (fit.verdict, check["cause"] in fit.summary) == ("unchecked", True)
            del check["fit"]
        elif check["fit"]["too_few"] and check["fit"]["verdict"] != "fail":
            check["fit"]["verdict"] = "inconclusive"
    assert holds(json.loads(run.to_json()), old)
    assert randviz.load(run.save(tmp_path / "again.json")).record == run.record
    assert run.report(tmp_path / "a.html").stat().st_size
    assert set(randviz.compare(run, run).speedups.speedup) == {1}


def test_a_format_1_run_is_compared_with_a_new_one():
    old = randviz.load(FORMAT_1[0])
    options = {"params": {"std": "tensor"}, "layouts": "strided", "sizes": [8], "threads": 1}
    new = randviz.sweep("normal", impls=["torch", "randviz"], device="cpu", fit=False, **options)
    comparison = randviz.compare(old, new)
    assert list(comparison.speedups.impl) == ["torch"]
    assert list(comparison.streams.impl) == ["torch"]


def test_a_damaged_format_1_file_is_explained(tmp_path):
    (tmp_path / "a.json").write_text(FORMAT_1[0].read_text().replace('"layout"', '"shape2"'))
    with pytest.raises(InputError, match="damaged"):
        randviz.load(tmp_path / "a.json")
