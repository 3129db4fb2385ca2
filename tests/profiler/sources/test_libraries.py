"""Every built-in implementation of every operation computes that operation."""

import pytest

import randviz
from randviz.operations.catalogue import OPERATIONS
from randviz.operations.dtypes import DTYPES
from randviz.sources.libraries.registry import LIBRARIES

PAIRS = [(name, op) for name, library in LIBRARIES.items() for op in library.routines]
UNUSUAL = {"low": -3, "high": 5, "mean": 0.5, "std": 1.5, "lambd": 4, "median": 2, "sigma": 3}
UNUSUAL |= {"p": 0.3, "dim": 1, "correction": 0, "a": -1, "b": 3, "to": "float16"}
UNUSUAL |= {"concentration": 0.7, "rate": 3, "concentration1": 4, "count": 30, "prob": 0.6}


@pytest.mark.parametrize(("name", "op"), PAIRS)
def test_it_follows_its_parameters(name, op, device):
    library, operation = LIBRARIES[name], OPERATIONS[op]
    offered = library.routines[op].dtypes or operation.dtypes
    dtype = DTYPES["float32" if "float32" in offered else offered[0]]
    if reason := library.lacks(operation, dtype.name, device, {}, "contiguous"):
        pytest.skip(reason)
    given = {key: UNUSUAL[key] for key in operation.params if key in UNUSUAL}
    given |= {"low": 1} if dtype.name == "uint8" and "low" in given else {}
    fit = randviz.check(name, op, given, dtype.name, device, 2**17, false_alarm_rate=1e-9)
    assert fit, fit


@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("normal", {"mean": 0.3, "std": 0}),
        ("normal", {"mean": "tensor", "std": 0}),
        ("uniform", {"low": 2, "high": 2}),
        ("geometric", {"p": 1}),
        ("bernoulli", {"p": 1}),
    ],
)
def test_a_law_may_be_certain_where_the_kernels_allow_it(op, params, device):
    options = {"params": params, "device": device, "samples": 2**19}
    assert randviz.check("randviz", op, **options).verdict == "pass"
    assert randviz.check(lambda out, **_: out.fill_(2.001), op, **options).verdict == "fail"
