"""The proof: planted faults are caught, sound samplers are not, and torch gets its due."""

import re

import pytest
from scipy import stats

import randviz
from randviz.operations.catalogue import OPERATIONS
from tests.profiler.correctness.faults import FAULTS
from tests.profiler.correctness.sound import AWKWARD, float32_sampler, numpy_sampler

SAMPLERS = [
    (op.name, dtype) for op in OPERATIONS.values() if op.law and op.fills for dtype in op.dtypes
]


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_a_planted_fault_is_caught_at_the_default_count(fault, device):
    fit = randviz.check(fault.sampler, fault.law, fault.params, fault.dtype, device)
    assert fit.verdict == fault.verdict, fit
    assert any(re.search(fault.finding, finding) for finding in fit.findings), fit


@pytest.mark.parametrize(
    ("seed", "mode"),
    [
        pytest.param(seed, mode, marks=[] if mode == "down" else pytest.mark.slow)
        for seed, mode in enumerate(("nearest", "down", "zero", "up"))
    ],
)
@pytest.mark.parametrize(("op", "dtype"), SAMPLERS)
def test_numpy_passes_in_every_dtype(op, dtype, seed, mode):
    fit = randviz.check(numpy_sampler(op, seed, mode), op, None, dtype, "cpu", 2**16)
    assert fit.verdict == "pass", fit
    assert not fit.too_few


@pytest.mark.slow
def test_false_alarms_stay_within_a_loosened_rate():
    cases = [case for case in SAMPLERS if case[0] not in ("randperm", "trunc_normal")] * 2
    fits = [
        randviz.check(numpy_sampler(op, seed), op, None, dtype, "cpu", 5000, false_alarm_rate=0.01)
        for seed, (op, dtype) in enumerate(cases, start=100)
    ]
    assert sum(bool(fit.findings) for fit in fits) <= stats.binom.isf(0.01, len(cases), 0.01)


def test_loosening_the_rate_finds_more():
    def verdict(rate):
        def shifted(out):
            out.normal_(0.03)

        return randviz.check(shifted, "normal", device="cpu", samples=2**15, false_alarm_rate=rate)

    assert (verdict(1e-9).verdict, verdict(0.5).verdict) == ("inconclusive", "fail")


def test_numpys_float64_normal_passes_at_the_default_count():
    fit = randviz.check(numpy_sampler("normal", 0), "normal", dtype="float64", device="cpu")
    assert (fit.verdict, fit.samples) == ("pass", 2**26)


@pytest.mark.parametrize(("op", "params"), AWKWARD, ids=str)
def test_float32_arithmetic_is_no_failure(op, params, device):
    samples = 2**19 if device == "cpu" else 2**28
    fit = randviz.check(float32_sampler(op, 24), op, params, "float32", device, samples)
    assert fit.verdict != "fail", fit


@pytest.mark.parametrize(
    ("op", "params", "dtype", "mode"),
    [
        ("normal", {"mean": 1e30, "std": 1e38}, "float16", "nearest"),  # all overflow
        ("normal", {"mean": 1e30, "std": 1e38}, "float16", "down"),  # half saturate
        ("normal", {"mean": 1e300}, "float64", "nearest"),  # one value
        ("normal", {"std": 1e308}, "float64", "nearest"),
        ("log_normal", {"mean": -10, "std": 30}, "float32", "nearest"),  # 0 and inf
        ("uniform", {"low": 0.1, "high": 0.3}, "bfloat16", "down"),
        ("geometric", {"p": 0.01}, "uint8", "nearest"),
        ("geometric", {"p": 1e-4}, "bfloat16", "nearest"),
        ("geometric", {"p": 1e-20}, "int64", "nearest"),
        ("randint", {"low": -(2**63), "high": 2**63}, "int64", "nearest"),
        ("randint", {"low": 2**63 - 5, "high": 2**63}, "int64", "nearest"),
        ("randint", {"low": -128, "high": 128}, "int8", "nearest"),
        ("randint", {"high": 2**24}, "float32", "nearest"),
        ("bernoulli", {"p": 1}, "bool", "nearest"),
        ("bernoulli", {"p": "tensor"}, "bfloat16", "nearest"),
        ("normal", {"mean": "tensor", "std": "expanded"}, "complex64", "nearest"),
    ],
)
def test_the_edges_of_a_dtype_are_no_fault(op, params, dtype, mode):
    fit = randviz.check(numpy_sampler(op, 0, mode), op, params, dtype, "cpu", 2**17)
    assert not fit.findings, fit
    assert randviz.Fit.model_validate_json(fit.model_dump_json()) == fit


@pytest.mark.parametrize(
    ("op", "params", "dtype", "verdicts"),
    [
        ("randint", {"high": 200_000_000}, "int64", {"fail"}),
        ("uniform", {}, "bfloat16", {"fail"}),
        ("normal", {}, "float32", {"pass", "coarse"}),
    ],
)
def test_torchs_own_samplers(op, params, dtype, verdicts, device):
    assert randviz.check("torch", op, params, dtype, device).verdict in verdicts
