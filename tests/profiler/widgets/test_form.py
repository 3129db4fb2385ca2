import sys
from pathlib import Path

import pytest

from randviz.errors import InputError
from randviz.operations.catalogue import OPERATIONS
from randviz.operations.studies import STUDIES
from randviz.plan.build import make_job
from randviz.plan.selection import Selection
from randviz.sources.git import git
from randviz.widgets.form import Form
from randviz.widgets.present_code import implementation_readers


def mine(out):
    return out.normal_()


@pytest.fixture
def form():
    return Form({})


def plan_of(form):
    return make_job(form.selection).plan


def test_it_starts_as_the_default_sweep(form):
    assert plan_of(form).cases == make_job(Selection()).plan.cases


@pytest.mark.parametrize("study", STUDIES)
def test_a_study_is_a_preset(form, study):
    form.study.value = study
    assert plan_of(form) == make_job(Selection(study=study)).plan
    form.study.value = ""
    assert plan_of(form).cases == make_job(Selection()).plan.cases


def test_a_study_can_be_narrowed(form):
    form.study.value = "make-tensor"
    form.dtypes.value = ["float64"]
    assert plan_of(form).command == "randviz run --study make-tensor --dtype float64"


def test_a_greyed_choice_has_a_reason_and_is_left_out(form):
    form.devices.value = ["cpu"]
    form.impls.chips.value = ["torch", "numpy"]
    form.dtypes.value = ["bfloat16"]
    assert form.dtypes.reasons["int8"] == "normal has no dtype int8"
    assert form.impls.chips.reasons["numpy"] == "numpy has normal only in float32, float64"
    assert form.impls.chips.reasons["curand-philox"] == "curand-philox runs only on cuda"
    assert list(plan_of(form).implementations) == ["torch"]
    form.dtypes.value = ["float64"]
    assert list(plan_of(form).implementations) == ["torch", "numpy"]


def test_a_new_operation_never_leaves_no_dtype(form):
    form.ops.value, form.dtypes.value = ["randint"], ["int8"]
    form.ops.value = ["cauchy"]
    assert {case.dtype for case in plan_of(form).cases} == {"float32"}


def test_the_slider_and_the_text_follow_each_other(form):
    form.sizes.slider.value = (12, 16)
    assert form.sizes.text.value == "2**12..2**16:4"
    form.sizes.text.value = "2^5..2^7"
    assert form.sizes.slider.value == (5, 7)
    assert {case.size for case in plan_of(form).cases} == {32, 64, 128}
    form.sizes.text.value = "4096, 1000x1000"
    assert (form.sizes.slider.value, form.sizes.text.value) == ((12, 20), "4096, 1000x1000")


def test_parameters_follow_the_operation_and_may_be_axes(form):
    form.params.boxes["std"].value = "2, tensor"
    assert {case.variant for case in plan_of(form).cases} == {"std=2", "std=tensor"}
    form.ops.value, form.sizes.text.value = ["sum"], "4x5x6"
    form.params.boxes["dim"].value = "0, (1, 2)"
    assert {case.variant for case in plan_of(form).cases} == {"dim=0", "dim=(1,2)"}


def test_an_empty_choice_is_refused(form):
    form.ops.value = []
    with pytest.raises(InputError, match="Operations"):
        plan_of(form)


def test_own_functions_start_beside_torch_and_join_only_studies_of_their_operation():
    form = Form(implementation_readers([mine]))
    assert list(plan_of(form).implementations) == ["torch", "mine"]
    form.study.value = "normal"
    assert "mine" in plan_of(form).implementations
    form.study.value = "variance"
    assert plan_of(form) == make_job(Selection(study="variance")).plan
    assert "To include mine" in form.question.text


def test_a_file_can_be_added_and_removed(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "there is no file k.py" in form.impls.entry.submit("k.py:torch")
    (tmp_path / "k.py").touch()
    assert form.impls.entry.submit("k.py:torch") == ""
    assert list(plan_of(form).implementations) == ["torch", "randviz", "torch'"]
    assert form.impls.chips.removable == ["torch'"]
    form.impls.remove("torch'")
    assert "torch'" not in form.impls.chips.options
    assert plan_of(form).cases == make_job(Selection()).plan.cases


def test_every_kind_of_source_can_be_added_and_is_read_again(form, tmp_path, monkeypatch):
    def commit(subject):
        git(tmp_path, "add", ".")
        author = ("-c", "user.name=a", "-c", "user.email=a@example.com")
        git(tmp_path, *author, "commit", "--allow-empty", "-m", subject)

    monkeypatch.chdir(tmp_path)
    git(tmp_path, "init")
    for name in ("k.py", "k.cpp", "k.cu", "unimported.py"):
        Path(name).touch()
    commit("first")
    form.devices.value = ["cpu"]
    for text in ("k.cpp:fill", "unimported:f", f"{__name__}:mine", *["old=git:HEAD:k.py:f"] * 2):
        assert form.impls.entry.submit(text) == ""
    assert "runs only on a GPU" in form.impls.entry.submit("gpu=k.cu:fill")
    assert list(plan_of(form).implementations)[2:] == ["fill", "f", "mine", "old"]

    Path("k.cpp").write_text("PYBIND11_MODULE(now_an_extension, m) {}")
    commit("second")
    monkeypatch.setattr(sys.modules[__name__], "mine", plan_of)
    form.read_code_again()
    sources = form.impls.sources
    assert (sources["fill"].module, sources["mine"].name) == ("now_an_extension", "plan_of")
    assert "'second'" in sources["old"].describe()


def test_operations_stand_by_family_and_show_the_signature_that_they_need(form):
    assert form.ops.options == list(OPERATIONS)
    form.operations.entry.submit("gamma(2)")
    headings = form.ops.headings
    assert (headings["var"], headings[form.ops.options[-1]]) == ("Reductions", "Your own")
    form.operations.remove(form.ops.options[-1])
    assert (form.ops.options, form.ops.value) == (list(OPERATIONS), ["normal"])
    form.ops.value = ["normal", "dropout"]
    assert form.impls.signatures.text.splitlines() == [
        "normal: f(out, mean, std) fills out",
        "dropout: f(x, p) returns the result",
        "C++ or CUDA: see randviz list normal",
    ]


def test_an_edited_operation_is_read_again(form, tmp_path):
    define = "import randviz\nop = randviz.Operation('{}', params={}, reference=print)".format
    (tmp_path / "ops.py").write_text(define("top", {"k": 5}))
    form.operations.entry.submit(f"{tmp_path}/ops.py:op")
    (tmp_path / "ops.py").write_text(define("best", {"n": 7}))
    form.read_code_again()
    assert {(case.op, *case.params.items()) for case in plan_of(form).cases} == {("best", ("n", 7))}


def test_the_order_of_clicks_does_not_change_the_baseline(form):
    form.devices.value = ["cpu"]
    form.impls.chips.value = ["numpy", "randviz", "torch"]
    assert plan_of(form).baseline == "torch"


def test_with_a_gpu_the_defaults_follow_the_device(monkeypatch):
    monkeypatch.setattr("randviz.plan.devices.gpu_count", lambda: 2)
    form = Form({})
    assert form.devices.options == ["cpu", "cuda", "cuda:1"]
    assert plan_of(form).cases == make_job(Selection(device="cuda")).plan.cases
    assert form.threads.reasons["1"] == "threads apply to the CPU only"
    form.devices.value = ["cpu"]
    assert plan_of(form).cases == make_job(Selection(device="cpu")).plan.cases
    form.study.value = "variance"
    assert plan_of(form) == make_job(Selection(study="variance")).plan


def test_an_operation_can_be_added_and_brings_its_baseline(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ops.py").write_text(
        "import randviz\n"
        "top = randviz.Operation('top', params={'k': 5}, reference=print, dtypes='bf16')"
    )
    form.operations.entry.submit("ops.py:top")
    form.params.boxes["k"].value = "3, 5"
    plan = plan_of(form)
    assert (list(plan.implementations), form.impls.signatures.text) == (
        ["reference"],
        "top: f(x, k) returns the result",
    )
    assert {case.series.rpartition(" ")[0] for case in plan.cases} == {
        f"top(k={k}) bfloat16 contiguous" for k in (3, 5)
    }
    assert "only built-in operations" in form.impls.chips.reasons["torch"]
    form.ops.value = ["normal"]
    assert list(plan_of(form).implementations) == ["torch", "randviz"]
