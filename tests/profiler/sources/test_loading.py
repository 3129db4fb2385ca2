import subprocess
import sys

import pytest
import torch

import randviz
from randviz.errors import InputError

SMALL = {"device": "cpu", "samples": 2**16}
CACHED = """
import numba, numpy

@numba.njit(cache=True)
def fill(array):
    array[:] = numpy.arange(array.size)

def f(out):
    fill(out.numpy())
"""


def test_a_files_numba_cache_can_be_read_by_a_later_process(tmp_path):
    (tmp_path / "with_cache.py").write_text(CACHED)
    randviz.check(f"{tmp_path}/with_cache.py:f", "normal", **SMALL)
    later = "import numpy, with_cache as w; w.fill(numpy.ones(1, 'f')); print(w.fill.stats)"
    done = subprocess.run([sys.executable, "-c", later], cwd=tmp_path, capture_output=True)
    assert b"cache_misses=Counter()" in done.stdout, done.stderr


@pytest.mark.parametrize("name", ["random", "tabnanny", "kernel.v2", "my kernel"])
def test_a_file_never_takes_another_modules_name(name, tmp_path):
    before = sys.modules.get(name)
    (tmp_path / f"{name}.py").write_text("def f(out): out.normal_()")
    assert randviz.check(f"{tmp_path}/{name}.py:f", "normal", **SMALL).verdict == "pass"
    assert sys.modules.get(name) is before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_a_file_saved_on_windows_runs_and_its_source_can_be_read(encoding, tmp_path):
    text = f"""# coding: {encoding}
import inspect
def f(out):
    assert "é" == chr(233) and chr(233) in inspect.getsource(f)  # as Triton reads a kernel
    out.normal_()
"""
    (tmp_path / "K.PY").write_text(text, encoding, newline="\r\n")
    assert randviz.check(f"{tmp_path}/K.PY:f", "normal", **SMALL).verdict == "pass"


def test_an_empty_file_is_called_that(tmp_path):
    (tmp_path / "empty.py").touch()
    with pytest.raises(InputError, match="defines no functions"):
        randviz.check(f"{tmp_path}/empty.py:f", "normal", **SMALL)


def test_a_file_that_fails_is_not_left_half_imported(tmp_path):
    (tmp_path / "half.py").write_text("1 / 0")
    with pytest.raises(InputError, match="ZeroDivisionError"):
        randviz.check(f"{tmp_path}/half.py:f", "normal", **SMALL)
    assert "half" not in sys.modules


def test_a_module_gets_the_parameters_that_its_forward_takes():
    class Noise(torch.nn.Module):
        def forward(self, out):
            return out.normal_()

    assert randviz.check(Noise(), "normal", **SMALL).verdict == "pass"
