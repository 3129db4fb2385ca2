"""A sweep tests the code that the caller has."""

import importlib
import pickle
import sys
import threading

import pytest
import torch

import randviz
from randviz import InputError
from randviz.sources.function import pack_function

LIBRARY = """
import threading, types
import inner
USE_NEW = False
CONFIG = {"std": 1}
options = types.SimpleNamespace(std=1)
lock = threading.Lock()
_handle = None
class Settings:
    std = 1
def base(): return 1
def std(): return (1 + USE_NEW) * CONFIG["std"] * options.std * Settings.std * base() * inner.STD
def fill(out): out.normal_(0, std())
"""


@pytest.fixture
def mylib(tmp_path, monkeypatch):
    (tmp_path / "mylib.py").write_text(LIBRARY)
    (tmp_path / "inner.py").write_text("STD = 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("mylib")
    for name in ("mylib", "inner"):
        sys.modules.pop(name, None)


def in_a_fresh_import(function):
    """Opens the parcel as a worker does, with the user's modules not yet imported."""
    sent = pickle.dumps(pack_function(function))
    del sys.modules["mylib"], sys.modules["inner"]
    return pickle.loads(sent).parcel.open()


@pytest.mark.parametrize(
    "change",
    [
        "mylib.USE_NEW = True",
        "mylib.CONFIG['std'] = 2",
        "mylib.options.std = 2",
        "mylib.Settings.std = 2",
        "mylib.base = lambda: 2",
        "mylib.inner.STD = 2",
    ],
)
@pytest.mark.parametrize("reach", ["mylib.std", "lambda: mylib.std()"])
def test_a_change_made_after_import_is_carried_over(mylib, change, reach):
    exec(change, {"mylib": mylib})
    assert in_a_fresh_import(eval(reach, {"mylib": mylib}))() == 2


def test_a_module_that_is_imported_inside_the_function_counts(mylib):
    def function():
        import mylib

        return mylib.std()

    mylib.USE_NEW = True
    assert in_a_fresh_import(function)() == 2


def test_what_cannot_be_carried_is_refused_by_name(mylib):
    mylib._handle = threading.Lock()  # a private one is made again on first use
    mylib.CONFIG["guard"] = threading.Lock()
    with pytest.raises(InputError, match=r"mylib\.CONFIG has changed"):
        in_a_fresh_import(mylib.std)


def test_a_file_that_was_edited_after_its_import_is_refused(mylib, tmp_path):
    (tmp_path / "mylib.py").write_text("# A comment moves every line.\n" + LIBRARY)
    digest = pack_function(mylib.fill).parcel.digest
    (tmp_path / "mylib.py").write_text(LIBRARY.replace("return 1", "return 2"))
    with pytest.raises(InputError, match=r"mylib.py has changed.*base differs.*reload"):
        pack_function(mylib.fill)
    assert pack_function(importlib.reload(mylib).fill).parcel.digest != digest


@pytest.mark.slow
def test_sweep_agrees_with_check(mylib):
    def in_double(out):
        assert torch.get_default_dtype() == torch.float64
        out.normal_()

    mylib.USE_NEW = True
    options = {"device": "cpu", "samples": 2**16}
    assert not randviz.check(mylib.fill, "normal", **options)
    torch.set_default_dtype(torch.float64)
    try:
        run = randviz.sweep(impls=[mylib.fill, in_double], sizes=[64], threads=1, **options)
    finally:
        torch.set_default_dtype(torch.float32)
    assert list(run.fits.verdict) == ["fail", "pass"]
