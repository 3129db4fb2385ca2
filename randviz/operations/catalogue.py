"""Every operation. One entry here enrols it in the widgets, CLI, checks and generic tests."""

import math
from typing import Any

from randviz.errors import unknown
from randviz.operations.dtypes import COMPLEX, DTYPES, FLOATS, INTEGERS, DType
from randviz.operations.operation import Operation, Rule
from randviz.operations.parameters import Parameter


def _positive(name: str) -> Rule:
    return Rule((name,), lambda dtype, value: value > 0, f"{name} > 0")


def _holds_range(dtype: DType, low: int, high: int) -> bool:
    return dtype.integers[0] <= low and high - 1 <= dtype.integers[1]


def _holds_bounds(dtype: DType, low: float, high: float) -> bool:
    if dtype.kind in ("int", "bool"):
        return math.ceil(low) < math.ceil(high) and _holds_range(
            dtype, *map(math.ceil, (low, high))
        )
    return max(-low, high) <= dtype.largest


def _any_uniform(stats: Any, dtype: DType, low: float, high: float) -> Any:
    if dtype.kind in ("int", "bool"):
        return stats.randint(float(math.ceil(low)), float(math.ceil(high)))
    return stats.uniform(low, high - low)


def _normal(stats: Any, dtype: DType, mean: Any, std: Any) -> Any:
    # torch gives both parts of a complex number the mean, and half of the variance each.
    return stats.norm(mean, std / math.sqrt(2) if dtype.kind == "complex" else std)


_BOUNDS = ("low", "high")
_ORDERED = Rule(_BOUNDS, lambda dtype, low, high: low < high, "low < high")
_BOUNDED = Rule(_BOUNDS, _holds_bounds, "bounds that the dtype can hold")
_DIM = Parameter("dim", None, "dims")
_KEEPDIM = Parameter("keepdim", False, "flag")
_CORRECTION = Parameter("correction", 1.0)

_ENTRIES = (
    Operation(
        "uniform",
        "Uniform on [low, high)",
        FLOATS + COMPLEX,
        (Parameter("low", 0.0), Parameter("high", 1.0)),
        (_ORDERED, _BOUNDED),
        law=_any_uniform,
        half_open=_BOUNDS,
    ),
    Operation(
        "normal",
        "Normal with the given mean and standard deviation",
        FLOATS + COMPLEX,
        (
            Parameter("mean", 0.0, tensor_range=(-4, 4)),
            Parameter("std", 1.0, tensor_range=(0.5, 2)),
        ),
        (_positive("std"),),
        law=_normal,
    ),
    Operation(
        "log_normal",
        "exp of a normal with the given mean and standard deviation",
        FLOATS,
        (Parameter("mean", 1.0), Parameter("std", 2.0)),
        (_positive("std"), Rule(("mean",), lambda dtype, mean: abs(mean) < 700, "|mean| < 700")),
        law=lambda stats, dtype, mean, std: stats.lognorm(std, scale=math.exp(mean)),
        positive=True,
    ),
    Operation(
        "exponential",
        "Exponential with rate lambd",
        FLOATS,
        (Parameter("lambd", 1.0),),
        (_positive("lambd"),),
        law=lambda stats, dtype, lambd: stats.expon(scale=1 / lambd),
    ),
    Operation(
        "cauchy",
        "Cauchy with the given median and half-width",
        FLOATS,
        (Parameter("median", 0.0), Parameter("sigma", 1.0)),
        (_positive("sigma"),),
        law=lambda stats, dtype, median, sigma: stats.cauchy(median, sigma),
    ),
    Operation(
        "geometric",
        "Trials up to and including the first success",
        FLOATS + INTEGERS,
        (Parameter("p", 0.25),),
        (Rule(("p",), lambda dtype, p: 0 < p < 1, "0 < p < 1"),),
        law=lambda stats, dtype, p: stats.geom(p),
    ),
    Operation(
        "bernoulli",
        "1 with probability p, else 0",
        (*FLOATS, *INTEGERS, "bool"),
        (Parameter("p", 0.5, tensor_range=(0, 1)),),
        (Rule(("p",), lambda dtype, p: 0 <= p <= 1, "0 <= p <= 1"),),
        law=lambda stats, dtype, p: stats.bernoulli(p),
    ),
    Operation(
        "randint",
        "Integers in [low, high)",
        (*FLOATS, *INTEGERS, "bool"),
        (
            Parameter("low", 0, "integer"),
            Parameter("high", lambda dtype: 2 if dtype.kind == "bool" else 100, "integer"),
        ),
        (_ORDERED, Rule(_BOUNDS, _holds_range, "a range that the dtype holds exactly")),
        law=lambda stats, dtype, low, high: stats.randint(float(low), float(high)),
        half_open=_BOUNDS,
    ),
    Operation(
        "make_tensor",
        "A new test tensor, uniform on [low, high), as torch.testing makes it",
        tuple(DTYPES),
        (
            Parameter("low", lambda dtype: max(-9.0, float(dtype.integers[0]))),
            Parameter("high", lambda dtype: {"bool": 2.0, "int": 10.0}.get(dtype.kind, 9.0)),
        ),
        (_ORDERED, _BOUNDED),
        law=_any_uniform,
        half_open=_BOUNDS,
    ),
    Operation(
        "var",
        "Variance",
        FLOATS + COMPLEX,
        (_DIM, _CORRECTION, _KEEPDIM),
        reference=lambda x, axis, correction: x.var(axis, ddof=correction),
    ),
    Operation(
        "std",
        "Standard deviation",
        FLOATS + COMPLEX,
        (_DIM, _CORRECTION, _KEEPDIM),
        reference=lambda x, axis, correction: x.std(axis, ddof=correction),
    ),
    Operation(
        "sum",
        "Sum",
        FLOATS + COMPLEX,
        (_DIM, _KEEPDIM),
        reference=lambda x, axis: x.sum(axis),
        typical=lambda rms, count: rms * count**0.5,
    ),
    Operation(
        "mean",
        "Mean",
        FLOATS + COMPLEX,
        (_DIM, _KEEPDIM),
        reference=lambda x, axis: x.mean(axis),
        typical=lambda rms, count: rms / count**0.5,
    ),
)

OPERATIONS = {operation.name: operation for operation in _ENTRIES}

# What people call them in torch and NumPy.
_ALIASES = {
    "rand": "uniform",
    "randn": "normal",
    "gaussian": "normal",
    "lognormal": "log_normal",
    "random": "randint",
    "integers": "randint",
    "variance": "var",
}


def find_operation(spelling: object) -> Operation:
    name = str(spelling).strip().lower().replace("-", "_").removeprefix("torch.").rstrip("_")
    name = _ALIASES.get(name, name)
    if name not in OPERATIONS:
        raise unknown("operation", spelling, OPERATIONS)
    return OPERATIONS[name]
