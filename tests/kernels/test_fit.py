"""Every random kernel in the catalogue passes the profiler's check, at 2^32 samples on a GPU."""

import pytest
import torch

import randviz
from randviz.operations.catalogue import OPERATIONS
from randviz.operations.dtypes import FLOAT8, FLOATS
from randviz.sources.libraries.kernel_calls import KERNELS
from tests.kernels.laws import PARAMETERS

RANDOM = [operation for operation in OPERATIONS.values() if operation.random]
EVERYDAY = [(operation.name, dtype, {}) for operation in RANDOM for dtype in operation.dtypes]
TENSORS = [
    (operation.name, dtype, params)
    for operation in RANDOM
    if (params := {name: "tensor" for name, p in operation.params.items() if p.tensor_range})
    for dtype in FLOATS
]
SWITCHES = [
    (op, dtype, dict(zip(OPERATIONS[op].params, values, strict=True)))
    for sampler, cases in PARAMETERS.items()
    for op in [sampler.__name__.rstrip("_")]
    for values in cases
    for dtype in FLOATS
]
AWKWARD = [
    *(("uniform", dtype, {"low": 0.1, "high": 0.7}) for dtype in FLOATS),
    *(("uniform", dtype, {"low": 100, "high": 103}) for dtype in FLOATS),
    *(("normal", dtype, {"mean": 1, "std": 3}) for dtype in FLOATS),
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
    ("poisson", "int64", {"rate": 3e7}),
    ("poisson", "float64", {"rate": 1e19}),
    ("binomial", "int64", {"count": 10**12, "prob": 0.7}),
    *(("dropout", dtype, {"p": p}) for dtype in FLOATS for p in (1e-6, 0.999)),
    *(("stochastic_round", "float32", {"to": to}) for to in ("float16", *FLOAT8)),
    ("stochastic_round", "bfloat16", {"to": FLOAT8[0]}),
]
# The dtype overflows, or has too few values across the law, so no count could earn a pass.
TOO_NARROW = [
    *(("poisson", "float16", {"rate": rate}) for rate in (65536, 65537.5, 3e7)),
    *(("binomial", "float16", {"count": count, "prob": 0.5}) for count in (2**17, 2**17 + 2)),
    ("binomial", "float16", {"count": 10**12, "prob": 0.7}),
    ("binomial", "bfloat16", {"count": 1000, "prob": 0.98}),
    ("gamma", "float16", {"concentration": 0.01, "rate": 2.0**-60}),
]
DIRICHLET = OPERATIONS["dirichlet"]
SPARSE_DIRICHLET = randviz.Operation(
    "dirichlet",
    inputs=lambda shape, dtype, device: 10 ** (torch.rand(shape, device=device) * 6 - 4).to(dtype),
    law=DIRICHLET.law,
    observe=DIRICHLET.observe,
)


def assert_passes(op, dtype, params, device, samples, sizes=None, source="randviz"):
    fit = randviz.check(source, op, params, dtype, device, samples, sizes=sizes)
    assert fit.verdict == "pass", str(fit)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("op", "dtype", "params"),
    [case for case in EVERYDAY + TENSORS + SWITCHES + AWKWARD if case not in TOO_NARROW],
    ids=str,
)
def test_on_a_gpu(op, dtype, params):
    sizes = 2**26 if OPERATIONS[op].observe else None
    assert_passes(op, dtype, params, "cuda", 2**32, sizes)


@pytest.mark.parametrize(("op", "dtype", "params"), TOO_NARROW, ids=str)
def test_no_fault_is_found_where_the_dtype_is_too_narrow_to_tell(op, dtype, params, device):
    fit = randviz.check("randviz", op, params, dtype, device, 2**32 if device == "cuda" else 2**18)
    assert (fit.verdict, fit.too_narrow, fit.findings) == ("inconclusive", True, ()), str(fit)


def test_a_law_that_rounds_to_one_value_passes_and_its_neighbour_fails():
    assert_passes("poisson", "bfloat16", {"rate": 3e7}, "cpu", 2**16)
    fit = randviz.check(
        lambda out, rate: out.fill_(1.01 * rate), "poisson", {"rate": 3e7}, "bfloat16", "cpu", 2**16
    )
    assert fit.verdict == "fail"


@pytest.mark.parametrize(
    ("op", "dtype", "params"),
    [case for case in EVERYDAY if case[1] == "float32" or case[0] == "randperm"]
    + [pytest.param(*case, marks=pytest.mark.slow) for case in EVERYDAY if case[1] == "bfloat16"]
    + [case for case in TENSORS if case[1] == "float64" or case[:2] == ("gamma", "float16")]
    + [case for case in SWITCHES if case[1] == "float32"],
    ids=str,
)
def test_on_the_cpu(op, dtype, params):
    rare = params == {"rate": 1e-6}
    samples = 2**26 if rare else 2**20 if OPERATIONS[op].observe else 2**22
    assert_passes(op, dtype, params, "cpu", samples)


@pytest.mark.parametrize("row", [3, 1000])
def test_dirichlet_at_concentrations_from_tiny_to_large(row, device):
    samples, elements = (2**32, 2**25) if device == "cuda" else (2**20, 2**18)
    shape = f"{elements // row}x{row}"
    assert_passes(SPARSE_DIRICHLET, "float32", {}, device, samples, shape, KERNELS.load(DIRICHLET))


@pytest.mark.parametrize("size", [4, 65, 1000])
@pytest.mark.slow
def test_short_orders(size):
    assert_passes("randperm", "int64", {}, "cpu", 2**16 if size == 4 else 2**19, size)
