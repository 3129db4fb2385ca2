import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from randviz.correctness.counting.batch import keys_of
from randviz.correctness.formats import Format
from randviz.operations.dtypes import DTYPES, FLOATS


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_the_host_and_the_device_agree_on_every_16_bit_value(dtype):
    format = Format(DTYPES[dtype])
    values = torch.arange(-(2**15), 2**15).short().view(getattr(torch, dtype))
    keys = keys_of(values).long().numpy()
    numbers = np.abs(keys) <= format.valid[1]
    assert np.array_equal(numbers, ~values.isnan().numpy())
    assert np.array_equal(format.values(keys[numbers]), values[numbers].double().numpy())


@given(st.sampled_from(FLOATS), st.floats(allow_nan=False))
def test_ceil_key_is_the_least_that_reaches(dtype, x):
    format = Format(DTYPES[dtype])
    key = format.ceil_key(x)
    assert format.value(key) >= x
    assert key == format.valid[0] or format.value(key - 1) < x


@given(st.sampled_from(FLOATS), st.floats(0, 60_000))
def test_ulp_is_the_gap_to_the_next_value(dtype, x):
    format = Format(DTYPES[dtype])
    key = format.ceil_key(x)
    assert format.ulp(np.array(format.value(key))) == format.value(key + 1) - format.value(key)
