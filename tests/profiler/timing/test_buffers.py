from functools import partial

import numpy as np
import pytest
import torch

from randviz.errors import InputError
from randviz.operations.calling import keywords
from randviz.operations.catalogue import OPERATIONS
from randviz.operations.dtypes import DTYPES
from randviz.operations.operation import Operation
from randviz.plan.build import make_job
from randviz.plan.selection import Selection
from randviz.sweeping.pool import assignment_of
from randviz.timing.buffers import cold_bytes
from randviz.worker.bench import Bench


def bench_for(device, op="normal", impls="torch", **options):
    job = make_job(
        Selection(op, device=device, impls=impls, threads=torch.get_num_threads(), **options)
    )
    return Bench(assignment_of(job)), job.plan.cases[-1]


def calls(device, cold, count, op="normal", **options):
    bench, case = bench_for(device, op, cache="cold" if cold else "warm", **options)
    return bench.calls(case, count)


def footprint(device, op, **options):
    bench, case = bench_for(device, op, cache="warm", **{"sizes": "20x30"} | options)
    return bench.prepare(case, 2**40).footprint


@pytest.mark.parametrize(
    ("op", "params", "dtype", "expected", "traffic"),
    [
        ("normal", {}, "float64", 8 * 600, "write"),
        ("normal", {"mean": "tensor", "std": "tensor"}, "bfloat16", 6 * 600, "copy"),
        ("bernoulli", {"p": "tensor"}, "float32", 8 * 600, "copy"),
        ("bernoulli", {"p": "expanded"}, "bool", 600, "write"),
        ("var", {}, "float32", 4 * 601, "read"),
        ("sum", {"dim": 0}, "float32", 4 * 630, "read"),
    ],
)
def test_bytes_moved(op, params, dtype, expected, traffic, device):
    found = footprint(device, op, params=params, dtypes=dtype, layouts="strided")
    assert (found.bytes_moved, found.traffic) == (expected, traffic)


def test_bytes_follow_from_any_operands_and_results(device):
    def inputs(shape, dtype, device):
        x = torch.randn(shape, device=device).to(dtype)
        return x, torch.ones(shape[-1], device=device).expand(shape), 3

    scale = Operation(
        "scale", inputs=inputs, reference=lambda x, w, k: (x.float() * w, w[0].long())
    )
    found = footprint(device, scale, impls="reference", dtypes="e4m3")
    assert (found.read_bytes, found.written_bytes) == (600 + 4 * 30, 4 * 600 + 8 * 30)


@pytest.mark.parametrize(
    ("function", "temporaries"),
    [
        (lambda out: out.normal_(), 0),
        (lambda out: torch.randn_like(out), 0),
        (lambda out: out.copy_(torch.randn_like(out)), 1),
        (lambda out: torch.randn_like(out) + torch.zeros_like(out), 2),
    ],
)
def test_extra_memory_is_what_a_call_holds_beyond_its_result(function, temporaries, device):
    extra = footprint(device, "normal", impls=function, sizes=2**16).extra_bytes
    assert extra == pytest.approx(temporaries * 2**18, abs=1024)


def test_numpys_temporaries_count_too():
    def through_doubles(out):
        out.numpy()[:] = np.zeros(len(out))

    assert footprint("cpu", "normal", impls=through_doubles, sizes=2**16).extra_bytes >= 2**19


def test_an_operations_own_inputs_are_cold_too_and_keep_their_strides(device):
    def inputs(shape, dtype, device):
        return torch.randn(shape, dtype=dtype, device=device).T

    made = calls(
        device,
        True,
        3,
        Operation("t", inputs=inputs, reference=torch.sum),
        impls="reference",
        sizes="300x500",
    )
    first, *others = (call.args[0] for call in made)
    assert first.stride() == (1, 500)
    assert all(x.data_ptr() != first.data_ptr() and torch.equal(x, first) for x in others)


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
    assert (call.args[0].stride(), call.args[0].data_ptr() % 64 // 4) == (strides, offset)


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
