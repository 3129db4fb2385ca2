import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import randviz_kernels as rk
from randviz_kernels.backends.cpu import cache
from randviz_kernels.runtime import targets

SCRIPT = """
import hashlib, sys, torch, randviz_kernels as rk
assert not {"numba", "llvmlite", "triton", "randviz"} & set(sys.modules)
every = torch.arange(-2**15, 2**15).short().view(torch.float16)
x = rk.normal(every[~every.isnan()], 0.001, seed=1)
assert rk.mean(torch.ones(70_001)) == 1
digest = hashlib.sha256(x.numpy().tobytes()).hexdigest()
print(digest, "numba" in sys.modules, "triton" in sys.modules)
"""


def run(folder, **variables):
    variables |= {"RANDVIZ_CACHE_DIR": str(folder), "PYTHONPATH": str(Path(rk.__file__).parents[1])}
    command = [sys.executable, "-c", SCRIPT]
    return subprocess.check_output(command, env=os.environ | variables, text=True).split()


def test_cold_warm_damaged_and_unwritable_caches_and_an_old_processor_agree(tmp_path):
    digest, *imported = run(tmp_path)
    assert imported == ["True", "False"]
    assert run(tmp_path) == [digest, "False", "False"]
    (file,) = tmp_path.glob("randviz_normal*")
    file.write_bytes(file.read_bytes()[:-9])
    assert run(tmp_path)[0] == digest
    assert run(file / "not a folder", NUMBA_CPU_NAME="generic")[0] == digest


@pytest.fixture
def compile_constant(tmp_path, monkeypatch):
    """Compiles a formula as a new process would, and lists the cache's files."""
    monkeypatch.setenv("RANDVIZ_CACHE_DIR", str(tmp_path))

    def compile_constant(value):
        cache._loaded.clear()
        assert rk.sampler(lambda rng: value)(torch.empty(1)).item() == value
        return set(tmp_path.iterdir())

    return compile_constant


def test_files_are_keyed_by_instructions_and_by_architecture(compile_constant, monkeypatch):
    assert [len(compile_constant(value)) for value in (1, 2, 1)] == [1, 2, 2]
    architecture, _, rest = cache.llvm.get_process_triple().split("-", 2)
    monkeypatch.setattr(cache.llvm, "get_process_triple", lambda: f"{architecture}-other-{rest}")
    assert len(compile_constant(1)) == 3


def test_nothing_is_stored_after_the_compiler_is_edited(compile_constant, monkeypatch):
    monkeypatch.setattr(targets, "cpu_sources", lambda: "edited")
    assert not compile_constant(1)


def test_the_least_recently_used_files_go_and_others_stay(compile_constant, monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "MOST_FILES", 2)
    (tmp_path / "notes.txt").touch()
    first = compile_constant(1)
    second = compile_constant(2) - first
    for file in tmp_path.iterdir():
        os.utime(file, (0, 0))
    compile_constant(1)
    files = compile_constant(3)
    assert len(files) == 3
    assert first < files
    assert not second & files


def test_a_disabled_numba_is_named(tmp_path, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        run(tmp_path, NUMBA_DISABLE_JIT="1")
    assert "unset NUMBA_DISABLE_JIT" in capfd.readouterr().err
