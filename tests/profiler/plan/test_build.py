import pytest

from randviz.errors import InputError
from randviz.operations.studies import STUDIES
from randviz.plan import devices
from randviz.plan.build import make_job
from randviz.plan.selection import Selection
from randviz.privacy import without_home


def plan(*arguments, **options):
    return make_job(Selection(*arguments, **{"device": "cpu"} | options)).plan


def test_axes_multiply():
    cases = plan(
        "normal",
        dtypes="f32,bf16",
        sizes=[8, 16],
        threads=[1, 2],
        params={"std": [2, "tensor"]},
        layouts=["contiguous", "strided"],
    ).cases
    assert len(cases) == 2**6
    variants = {"std=2", "std=tensor", "std=2, strided", "std=tensor, strided"}
    assert {case.variant for case in cases} == variants


def test_a_parameter_goes_only_to_the_operations_that_have_it():
    cases = plan(["uniform", "normal"], params={"std": 2}, sizes=8, impls="torch").cases
    assert [case.params for case in cases] == [{"low": 0, "high": 1}, {"mean": 0, "std": 2}]


def test_gaps_in_a_grid_are_skipped_and_listed():
    made = plan(["normal", "randint"], dtypes=["float32", "int8"], impls=["torch", "numpy"])
    assert "normal has no dtype int8" in made.skipped
    assert any(reason.startswith("numpy has randint only in") for reason in made.skipped)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ops": "norml"}, "unknown operation 'norml'; choose from uniform, normal"),
        ({"dtypes": "int32"}, "normal has no dtype int32; choose from float16"),
        ({"dtypes": "float8"}, "unknown dtype"),
        ({"impls": "flax"}, "unknown implementation 'flax'; choose from torch"),
        ({"impls": "missing.py:f"}, "no file missing.py"),
        ({"impls": "/no/python"}, "neither a Python"),
        ({"impls": ["torch", "curand"]}, "only on cuda"),
        ({"params": {"sigma": 1}}, "unknown parameter 'sigma'; choose from mean, std"),
        ({"params": {"std": -1}}, "std >= 0"),
        ({"ops": "var", "params": {"dim": 1}}, "1-D tensor"),
        ({"layouts": "transposed"}, "cannot be transposed"),
        ({"threads": 0}, "thread count"),
        ({"device": "tpu"}, "unknown device"),
        ({"baseline": "mine"}, "unknown baseline"),
        ({"cache": "hot"}, "cold, warm"),
        ({"timeout_s": -1}, "positive"),
        ({"study": "x"}, "unknown study"),
        ({"study": "normal", "ops": "var"}, "its own operations"),
        ({"ops": "all", "dtypes": "all", "sizes": range(1, 1000)}, "limit of 50,000"),
    ],
)
def test_mistakes_get_one_line_that_says_what_would_work(options, message):
    with pytest.raises(InputError, match=message) as caught:
        plan(**options)
    assert "\n" not in str(caught.value)


def test_cuda_is_refused_without_a_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert devices.find_device() == "cpu"
    with pytest.raises(InputError, match=r"not available: .*choose cpu"):
        plan(device="cuda")


def test_cuda_is_the_default_and_takes_no_threads(monkeypatch):
    monkeypatch.setattr(devices, "gpu_count", lambda: 2)
    cases = plan(device=None, sizes=8, threads=[1, 8], impls="torch").cases
    assert [(case.device, case.threads) for case in cases] == [("cuda", 1)]


def test_a_missing_peer_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [])
    with pytest.raises(InputError, match="pip install mkl"):
        plan(impls=["torch", "mkl"])


def test_pythons_float_is_double_precision_as_in_torch():
    made = plan(dtypes=float, sizes=8, impls="torch")
    assert made.cases[0].dtype == "float64"
    assert "--dtype float64" in made.command


def test_labels_are_unique():
    made = plan(impls=["torch", "torch,old=numpy", lambda out: out, lambda out: out])
    assert list(made.implementations) == ["torch", "torch (2)", "old", "lambda", "lambda (2)"]


@pytest.mark.parametrize("study", STUDIES)
def test_a_study_says_what_a_cpu_skips(study, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    made = plan(study=study, device=None)
    assert {case.device for case in made.cases} == {"cpu"}
    assert made.skipped[0].startswith("the CUDA cases")


def test_home_folders_are_hidden(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    text = f"{tmp_path}/a.py, /home/ada/b.py and /opt/home/c.py"
    assert without_home(text) == "./a.py, ~/b.py and /opt/home/c.py"
