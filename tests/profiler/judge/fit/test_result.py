import json
import math
import subprocess
import sys

import pytest

import randviz


@pytest.mark.parametrize("op", ["normal", "randint", "var"])
def test_a_fit_is_a_few_kilobytes_of_strict_json(op):
    fit = randviz.check("torch", op, device="cpu", samples=2**16)
    text = fit.model_dump_json()
    json.loads(text, parse_constant=pytest.fail)
    assert len(text) < 5000
    assert randviz.Fit.model_validate_json(text) == fit
    assert repr(fit).startswith(f"{fit.verdict}: {op}(")
    assert fit.summary in str(fit)


def test_an_infinite_error_survives():
    fit = randviz.check(lambda x: x.sum() * math.nan, "sum", device="cpu", samples=100)
    assert randviz.Fit.model_validate_json(fit.model_dump_json()).errors[0].ulps == math.inf


def test_results_load_without_scipy_and_the_judge_without_torch():
    code = """
import sys, randviz.judge.fit.result, randviz.views.fit_figure
assert not {"torch", "scipy"} & set(sys.modules)
import randviz.judge.fit.verdict, randviz.judge.fit.accuracy
assert not {"torch", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
