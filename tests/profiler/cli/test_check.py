import numpy as np
import pytest
from typer.testing import CliRunner

from randviz import Fit, InputError
from randviz.cli.app import app


def run(*words):
    return CliRunner().invoke(app, ["check", *map(str, words)], catch_exceptions=False)


@pytest.fixture
def gammas(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).gamma(2, 3, 100_000))
    return tmp_path / "x.npy"


def test_only_fail_exits_1():
    options = ("--impl", "torch", "--device", "cpu", "--samples", "2**20")
    coarse, failed = run("uniform", *options), run("uniform", "--dtype", "bf16", *options)
    assert (coarse.exit_code, coarse.stdout.split(":")[0]) == (0, "coarse")
    assert failed.exit_code == 1
    assert "of values are exactly 0; expected none" in failed.stdout


def test_parameters_reach_a_users_function(tmp_path):
    law = ["normal", "--param", "std=2"]
    (tmp_path / "k.py").write_text("def f(out, mean, std):\n    out.normal_(mean, std)\n")
    result = run(*law, "--impl", f"{tmp_path}/k.py:f", "--samples", "1e5", "--json")
    fit = Fit.model_validate_json(result.stdout)
    assert (fit.verdict, fit.params["std"], fit.samples) == ("pass", 2, 100_000)


@pytest.mark.parametrize(
    "law",
    [
        ["gamma(2, scale=3)"],
        ["scipy.stats.gamma(2, 0, 3)"],
        ["gamma", "--param", "a=2", "--param", "scale=3"],
    ],
)
def test_a_scipy_law_by_name(law, gammas):
    assert run(*law, gammas).stdout.startswith("pass: gamma")
    assert run(gammas, *law).exit_code == 0


def test_implementations_take_labels_and_commas(tmp_path):
    (tmp_path / "k.py").write_text("def f(out):\n    out.normal_()\n")
    impls = ("--impl", f"after={tmp_path}/k.py:f", "--impl", f"before=torch,f={tmp_path}/k.py:f")
    lines = run("normal", *impls, "--samples", "1000", "--json").stdout.splitlines()
    assert [Fit.model_validate_json(line).impl for line in lines] == ["after", "before", "f"]


def test_a_law_is_never_evaluated(gammas, tmp_path):
    with pytest.raises(InputError, match="finite number"):
        run(f"gamma(open('{tmp_path}/ran', 'w'))", gammas)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["norml"], "unknown operation .* or a scipy.stats law"),
        (["describe(1)", "x.npy"], "unknown operation"),
        (["gamma(2", "x.npy"], "bad law"),
        (["chi2", "x.npy"], r"it takes chi2\(df, loc, scale\)"),
        (["gamma(2)"], "give a samples file or --impl"),
        (["normal(1, 2, 3)"], "brackets is SciPy's"),
        (["x.npy"], "name the law"),
        (["normal", "x.npy", "--impl", "torch"], "not both"),
        (["gamma(1, 2, 3, 4)", "x.npy"], "wrong arguments"),
    ],
)
def test_bad_usage(words, message):
    with pytest.raises(InputError, match=message):
        run(*words)


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["gamma", "--param", "a=0.5"], 0),
        (["gamma(0.5)", "--param", "a=0.5"], 0),
        (["gamma(2)"], 0),
        (["gamma(0.5)"], 1),
    ],
)
def test_a_parameter_reaches_the_function_as_it_does_in_python(words, status, tmp_path):
    (tmp_path / "g.py").write_text(
        "import torch\ndef ga(out, a=2.0):\n    return torch._standard_gamma(out.fill_(a))\n"
    )
    result = run(*words, "--impl", f"{tmp_path}/g.py:ga", "--samples", "1e5", "--device", "cpu")
    assert result.exit_code == status, result.stdout


def test_lists_of_dtypes_and_values_as_markdown():
    options = "--dtype", "f32,f16", "--param", "std=1,2", "--samples", "1e5", "--impl", "randviz"
    result = run("normal", *options, "--format", "markdown")
    rows = [line for line in result.stdout.splitlines() if "| pass " in line]
    assert (result.exit_code, len(rows)) == (0, 4)
    assert "normal(mean=0, std=2) | float16" in rows[3]


def test_too_few_samples_do_not_exit_0():
    result = run("normal", "--impl", "torch", "--samples", "100")
    assert (result.exit_code, result.stdout.split(":")[0]) == (1, "inconclusive")


def test_list_shows_what_can_be_run(tmp_path):
    def listed(*words):
        return CliRunner().invoke(app, ["list", *words], catch_exceptions=False).stdout

    (row,) = (line for line in listed().splitlines() if line.startswith("geometric"))
    assert all(part in row for part in ("p=0.25", "floats, integers", "torch, randviz, numpy, mkl"))
    assert "f(out, mean, std)" in listed("randn")
    (tmp_path / "my ops.py").write_text(
        "import randviz\nop = randviz.Operation('top', params={'k': 5}, reference=print)"
    )
    assert "f(x, k)" in listed(f"{tmp_path}/my ops.py:op")
