import pytest

import randviz

SMALL = {"device": "cpu", "samples": 2**16}


def checkout(folder, method, module="helper_of_k"):
    folder.mkdir(exist_ok=True)
    (folder / f"{module}.py").write_text(f"def fill(out): out.{method}()\n")
    (folder / "k.py").write_text(f"from {module} import fill as f\n")
    return f"{folder}/k.py:f"


def verdicts(impls):
    return list(randviz.sweep(impls=impls, sizes=[64], threads=1, **SMALL).fits.verdict)


@pytest.mark.slow
def test_each_checkout_runs_its_own_modules(tmp_path):
    impls = [checkout(tmp_path / "a", "normal_"), checkout(tmp_path / "b", "zero_")]
    assert verdicts(impls) == ["pass", "fail"]


@pytest.mark.slow
def test_a_module_beside_the_file_beats_an_installed_one(tmp_path):
    assert verdicts(["randviz", checkout(tmp_path, "zero_", "randviz_kernels")]) == ["pass", "fail"]


def test_a_check_in_this_process_follows_folders_and_edits(tmp_path):
    steps = [("a", "normal_"), ("b", "zero_"), ("b", "normal_")]
    fits = [randviz.check(checkout(tmp_path / d, call), "normal", **SMALL) for d, call in steps]
    assert [fit.verdict for fit in fits] == ["pass", "fail", "pass"]
