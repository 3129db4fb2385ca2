"""Every kernel passes the profiler's fit check, at 2^32 samples on a GPU."""

import pytest

import randviz

FLOATS = "float16", "bfloat16", "float32", "float64"
INTEGERS = "uint8", "int8", "int16", "int32", "int64"
CASES = [
    *(
        (op, dtype, {})
        for op in ("uniform", "normal")
        for dtype in (*FLOATS, "complex64", "complex128")
    ),
    *((op, dtype, {}) for op in ("log_normal", "exponential", "cauchy") for dtype in FLOATS),
    *(
        (op, dtype, {})
        for op in ("geometric", "bernoulli", "randint")
        for dtype in FLOATS + INTEGERS
    ),
    *(("make_tensor", dtype, {}) for dtype in (*FLOATS, "complex64", "int32", "bool")),
    *(("uniform", dtype, {"low": 0.1, "high": 0.7}) for dtype in FLOATS),
    *(("uniform", dtype, {"low": 100, "high": 103}) for dtype in FLOATS),
    *(("normal", dtype, {"mean": 1, "std": 3}) for dtype in FLOATS),
    *(("normal", dtype, {"mean": "tensor", "std": "tensor"}) for dtype in FLOATS),
    *(("bernoulli", dtype, {"p": "tensor"}) for dtype in FLOATS),
    ("bernoulli", "bool", {"p": 1e-7}),
    ("bernoulli", "bool", {"p": 0.1}),
    ("uniform", "float64", {"low": 1e6, "high": 1e6 + 1}),
    ("exponential", "float32", {"lambd": 3}),
    ("cauchy", "float32", {"median": 1, "sigma": 3}),
    ("log_normal", "float32", {"mean": 10, "std": 0.01}),
    ("geometric", "float32", {"p": 0.004}),
    ("geometric", "int16", {"p": 0.004}),
    ("geometric", "int32", {"p": 1e-7}),
    ("randint", "int32", {"high": 200_000_000}),
    ("randint", "int64", {"low": -(2**62), "high": 2**61}),
]


def assert_passes(op, dtype, params, device, samples):
    fit = randviz.check("randviz", op, params, dtype, device, samples)
    assert fit.verdict == "pass", str(fit)


@pytest.mark.gpu
@pytest.mark.parametrize(("op", "dtype", "params"), CASES, ids=str)
def test_on_a_gpu(op, dtype, params):
    assert_passes(op, dtype, params, "cuda", 2**32)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("op", ["uniform", "normal", "log_normal", "exponential", "cauchy"])
def test_on_the_cpu(op, dtype):
    assert_passes(op, dtype, {}, "cpu", 2**22)
