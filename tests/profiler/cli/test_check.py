import numpy as np
import pytest
from typer.testing import CliRunner

from randviz import Fit, InputError
from randviz.cli import app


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


@pytest.mark.parametrize(
    "law", [["normal", "--param", "std=2"], ["normal(0, 2)"], ["normal(std=2)"]]
)
def test_parameters_reach_a_users_function(law, tmp_path):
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
    assert run(*law, gammas).stdout.startswith("pass: gamma(")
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
        (["gamma", "x.npy"], r"it takes gamma\(a, loc, scale\)"),
        (["gamma(2)"], "give a samples file or --impl"),
        (["normal(1, 2, 3)"], "too many arguments"),
        (["x.npy"], "name the law"),
        (["normal", "x.npy", "--impl", "torch"], "not both"),
        (["normal", "--param", "std=1,2"], "one value of std"),
    ],
)
def test_bad_usage(words, message):
    with pytest.raises(InputError, match=message):
        run(*words)
