import json

import numpy as np
import pytest

import randviz
from randviz.views.fit_figure import fit_figure


def check(source, op, **options):
    return randviz.check(source, op, device="cpu", samples=2**18, **options)


@pytest.mark.parametrize("op", ["normal", "log_normal", "cauchy", "geometric", "bernoulli", "var"])
def test_the_figure_is_small_valid_plotly(op):
    fit = check("torch", op)
    assert len(json.dumps(fit_figure(fit), allow_nan=False, separators=",:")) < 8000
    assert len(fit.figure().data) == (1 if fit.errors else 7)
    assert "data-figure" in fit._repr_html_()


def test_the_bars_are_a_density_and_the_line_is_the_law():
    bars, law, *_ = fit_figure(check("torch", "normal"))["data"]
    assert np.diff(bars["x"]) @ bars["y"][:-1] == pytest.approx(1, abs=0.002)
    density = np.exp(-np.square(law["x"]) / 2) / np.sqrt(2 * np.pi)
    assert law["y"] == pytest.approx(density, rel=0.02)


def test_a_missing_tail_is_marked():
    figure = fit_figure(check(lambda out: out.normal_().clamp_(-3, 3), "normal"))
    assert figure["data"][-1]["name"] == "none observed"
    assert min(map(abs, figure["data"][-1]["x"])) > 3


def test_nothing_written_draws_nothing():
    assert fit_figure(check(lambda out: None, "normal")) is None
