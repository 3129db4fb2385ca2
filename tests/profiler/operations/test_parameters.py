import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from randviz.errors import InputError
from randviz.operations.dtypes import DTYPES, find_dtype
from randviz.operations.parameters import Parameter, show


@pytest.mark.parametrize(
    ("kind", "typed", "value"),
    [
        ("real", "2", 2.0),
        ("real", " 1e-3 ", 0.001),
        ("real", "2^-3", 0.125),
        ("real", np.float32(0.5), 0.5),
        ("integer", "200_000_000", 200_000_000),
        ("integer", "2e8", 200_000_000),
        ("integer", "-2**63", -(2**63)),
        ("flag", "True", True),
        ("dims", "none", None),
        ("dims", "(0, -1)", (0, -1)),
        ("dims", "1", 1),
    ],
)
def test_values_are_read_as_typed(kind, typed, value):
    read = Parameter(None, kind).read("x", typed)
    assert (read, type(read)) == (value, type(value))


@pytest.mark.parametrize("typed", ["nan", "inf", "1e999", "tensor", "__import__('os')", "", [1]])
def test_a_bad_value_is_named(typed):
    with pytest.raises(InputError, match=r"x=.* finite number"):
        Parameter(None, "real").read("x", typed)


@given(st.floats(-1e300, 1e300))
def test_shown_values_read_back(value):
    assert Parameter(None, "real").read("x", show(value)) == value


@pytest.mark.parametrize("spelling", ["bf16", "BFloat16", "torch.bfloat16", torch.bfloat16])
def test_dtype_spellings(spelling):
    assert find_dtype(spelling).name == "bfloat16"


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=list(DTYPES))
def test_dtypes_agree_with_torch(dtype):
    theirs = getattr(torch, dtype.name)
    assert dtype.itemsize == theirs.itemsize
    if dtype.kind != "bool":
        assert dtype.largest == (torch.iinfo if dtype.kind == "int" else torch.finfo)(theirs).max


@pytest.mark.parametrize(
    ("default", "typed", "value"),
    [
        (2.0, "3", 3.0),
        (2, "0.5", 0.5),
        (50, "1e2", 100),
        (True, "false", False),
        ("Tanh", "tensor", "tensor"),
        (None, "(0, 1)", (0, 1)),
        (None, "Fast", "Fast"),
    ],
)
def test_a_plain_default_decides_the_type(default, typed, value):
    read = Parameter(default).read("x", typed)
    assert (read, type(read)) == (value, type(value))


def test_a_point_as_a_thousands_mark_is_not_guessed_at():
    with pytest.raises(InputError, match="ambiguous"):
        Parameter(0, "integer").read("high", "1.000")
