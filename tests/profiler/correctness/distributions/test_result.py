import json
import math
import subprocess
import sys

import pytest
from pydantic import ValidationError

import randviz
from randviz.views.fit_figure import fit_figure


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


def damaged(record):
    """Copies with one list shortened or one number changed."""
    if isinstance(record, dict):
        for name, value in record.items():
            yield from (record | {name: edit} for edit in damaged(value))
    elif isinstance(record, list) and record:
        yield from ([], record[:-1])
        yield from ([edit, *record[1:]] for edit in damaged(record[0]))
    elif isinstance(record, bool):
        yield not record
    elif isinstance(record, int | float):
        yield from (0, -1)


@pytest.mark.parametrize("op", ["normal", "log_normal", "cauchy", "bernoulli", "var"])
def test_a_damaged_fit_is_refused_or_can_be_drawn(op):
    refused = 0
    for record in damaged(
        randviz.check("torch", op, device="cpu", samples=2**12).model_dump(mode="json")
    ):
        try:
            fit = randviz.Fit.model_validate(record)
        except ValidationError:
            refused += 1
        else:
            assert fit.summary in str(fit)
            assert fit_figure(fit) or not (fit.errors or (fit.picture and fit.picture.samples))
    assert refused


def test_results_load_without_scipy_and_the_judge_without_torch():
    code = """
import sys, randviz.correctness.fit, randviz.views.fit_figure
assert not {"torch", "scipy"} & set(sys.modules)
import randviz.correctness.distributions.verdict
assert not {"torch", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
