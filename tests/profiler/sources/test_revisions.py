import gc
import subprocess
import sys
import tempfile

import pytest
import torch

import randviz
from randviz import InputError
from randviz.operations.catalogue import OPERATIONS
from randviz.sources.labels import read_impls, read_source
from tests.profiler.repository import Repository
from tests.profiler.sources.test_native import EXAMPLE

KERNEL = """
import beside
from tuning_package.scale import SCALE

def fill(out):
    return out.normal_(beside.SHIFT, SCALE)
"""
QUICK = {"sizes": 4096, "device": "cpu", "threads": 1, "samples": 2**16, "budget_s": 1e-3}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    made = Repository(tmp_path / "my project")
    files = {"kernels/k.py": KERNEL, "kernels/beside.py": "SHIFT = 0"}
    files |= {"tuning_package/__init__.py": "", "tuning_package/scale.py": "SCALE = 1"}
    made.commit("Sound", files | {".gitattributes": "kernels/beside.py export-ignore"})
    made.commit("Scaled", {"tuning_package/scale.py": "SCALE = 2.0"})
    made.write({"kernels/beside.py": "SHIFT = 30"})
    monkeypatch.chdir(made.folder / "kernels")
    yield made
    for name in [name for name in sys.modules if name.startswith("tuning_package")]:
        del sys.modules[name]


def test_each_revision_has_its_own_modules_and_nothing_is_touched(repository, monkeypatch):
    scratch = repository.folder.with_name("scratch")
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.syspath_prepend(repository.folder)
    before = repository.everything()
    run = randviz.sweep(impls="old=git:HEAD~1:k.py:fill, git:HEAD:k.py:fill, k.py:fill", **QUICK)
    old, head, edited = run.checks
    assert (old.verdict, head.impl) == ("pass", "fill@HEAD")
    assert "scaled by 1.99" in head.summary
    assert "30" in edited.summary
    assert run.record.code["old"].commit == repository.git("rev-parse", "HEAD~1")
    assert repository.everything() == before
    gc.collect()
    assert list(scratch.glob("randviz-*")) == []


def test_a_module_that_is_not_the_revisions_is_refused(repository, monkeypatch):
    monkeypatch.syspath_prepend(repository.folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    __import__("tuning_package.scale")
    with pytest.raises(InputError, match=r"tuning_package.scale is imported from .* not as it was"):
        randviz.check("git:HEAD~1:k.py:fill", "normal", device="cpu")


def test_a_deleted_cpp_file_has_its_headers_and_submodules(repository, tmp_path):
    library = Repository(tmp_path / "library")
    library.commit("A header", {"value.h": "#define VALUE 3"})
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", library.folder, "third")
    code = '#include "../third/value.h"\nvoid f(float* out, long, double, unsigned long, void*) '
    repository.commit("C++", {"gone/k.cpp": code + "{ *out = VALUE; }"})
    repository.git("rm", "-r", "gone")
    repository.write({"third/value.h": "#define VALUE 4"})
    source = read_source("git:HEAD:../gone/k.cpp:f")
    assert source.load(OPERATIONS["exponential"])(torch.zeros(1), lambd=1.0) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("git:HEAD~5:k.py:fill", "has no commit 'HEAD~5'"),
        ("git:--all:k.py:fill", "has no commit '--all'"),
        ("git:HEAD:absent.py:fill", "there is no kernels/absent.py at HEAD"),
        ("git:HEAD:k.py", "write git:REVISION:FILE:FUNCTION"),
        ("git:HEAD:notes.txt:fill", "names no function in a file"),
        ("git:HEAD:../../k.py:fill", "not a git repository"),
        ("absent_package.kernels:fill", "there is no module absent_package"),
    ],
)
def test_bad_spellings_name_their_cause(repository, text, message):
    with pytest.raises(InputError, match=message):
        read_impls(text)


def test_a_function_in_a_package(repository, monkeypatch):
    monkeypatch.chdir(repository.folder)
    monkeypatch.setattr(sys, "path", [*sys.path])
    code = "from .scale import SCALE\ndef fill(out):\n    return out.normal_(0, SCALE)\n"
    repository.write({"tuning_package/mine.py": code})
    impls = ["torch.nn.init:normal_", "tuning_package.mine:fill"]
    assert [path.name for path in read_source(impls[1]).files()][-1] == "scale.py"
    assert [fit.verdict for fit in randviz.sweep(impls=impls, **QUICK).checks] == ["pass", "fail"]
    with pytest.raises(InputError, match=r"unknown function in tuning_package.mine: 'fil'"):
        randviz.check("tuning_package.mine:fil", "normal")


@pytest.mark.gpu
def test_a_cuda_file_is_compared_with_its_first_commit_by_one_command(tmp_path):
    repository, code = Repository(tmp_path), EXAMPLE.read_text()
    repository.commit("Few blocks", {"normal.cu": code.replace("blocks = 4096", "blocks = 64")})
    repository.commit("Fill the GPU", {"normal.cu": code})
    impls = "--impl before=git:HEAD~1:normal.cu:fill --impl after=normal.cu:fill"
    command = f"randviz run normal {impls} --sizes 2**26 --fail-if-slower 5% --fail-on-fit -o it"
    subprocess.run([sys.executable, "-m", *command.split()], cwd=tmp_path, check=True)
    run = randviz.load(tmp_path / "it.json")
    assert list(run.speedups().verdict) == ["faster"]
    assert list(run.streams.against_baseline)[1] == "same"
