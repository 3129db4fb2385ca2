from functools import partial

import pytest
import torch

from randviz.errors import InputError
from randviz.operations.catalogue import OPERATIONS
from randviz.operations.dtypes import DTYPES
from randviz.plan.build import make_job
from randviz.plan.selection import Selection
from randviz.sources.loading import keywords
from randviz.timing.buffers import Operands, cold_bytes


def calls(device, cold, count, op="normal", **options):
    (case,) = make_job(Selection(op, device=device, impls="torch", **options)).plan.cases
    operands = Operands(cold)
    operands.reserve(case)
    return operands.calls(case, print, case.params, count)


def test_cold_calls_cover_more_than_the_cache_before_repeating(device):
    count = cold_bytes(device) // 2**22
    addresses = [call.args[0].data_ptr() for call in calls(device, True, count, sizes=2**20)]
    assert len(set(addresses)) == count
    assert all(address % 64 == 0 for address in addresses)


def test_warm_calls_share_their_memory(device):
    assert len({call.args[0].data_ptr() for call in calls(device, False, 5, sizes=999)}) == 1


@pytest.mark.parametrize(
    ("layout", "strides", "offset"),
    [
        ("contiguous", (5, 1), 0),
        ("strided", (10, 2), 0),
        ("transposed", (1, 3), 0),
        ("misaligned", (5, 1), 1),
    ],
)
def test_layouts(layout, strides, offset):
    (call,) = calls("cpu", False, 1, sizes="3x5", layouts=layout)
    assert (call.args[0].stride(), call.args[0].storage_offset()) == (strides, offset)


def test_tensor_parameters_and_inputs_hold_real_values(device):
    params = {"mean": "expanded", "std": "tensor"}
    (call,) = calls(device, False, 1, sizes=3 * 10**6, params=params)
    assert call.keywords["mean"].stride() == (0,)
    assert 0.5 <= call.keywords["std"].min() < 0.6 < 1.9 < call.keywords["std"].max() <= 2
    (call,) = calls(device, False, 1, "var", sizes=3 * 10**6)
    assert call.args[0][-(10**5) :].std().item() == pytest.approx(1, abs=0.02)


def test_a_function_may_omit_only_parameters_at_their_defaults():
    def passed(function, **given):
        operation, dtype = OPERATIONS["normal"], DTYPES["float32"]
        return keywords(function, operation, operation.resolve(given, dtype), dtype)

    assert passed(lambda out: 0) == {}
    assert passed(lambda out, **params: 0, std=2) == {"mean": 0, "std": 2}
    assert passed(torch.Tensor.normal_, std=2) == {"std": 2}
    assert passed(partial(lambda out, mean, std: 0, std=3)) == {"mean": 0}
    with pytest.raises(InputError, match="takes no std"):
        passed(lambda out: 0, std=2)
