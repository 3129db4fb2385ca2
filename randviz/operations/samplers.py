"""The built-in samplers that torch has as in-place methods."""

import math
from typing import Any

from randviz.operations.dtypes import COMPLEX, FLOATS, INTEGERS, DType, find_dtype
from randviz.operations.operation import Operation
from randviz.operations.parameters import Parameter, Rule
from randviz.operations.ranges import IntegerRange, RealRange


def scipy_law(name: str, *arguments: Any, **keywords: Any) -> Any:
    from scipy import stats  # not at the top: an interpreter that only times may lack it

    return getattr(stats, name)(*arguments, **keywords)


def certain(value: float) -> Any:
    return scipy_law("rv_discrete", values=([value], [1]))()


def real(default: Any, tensor_range: tuple[float, float] | None = None) -> Parameter:
    return Parameter(default, "real", tensor_range)


def positive(name: str) -> Rule:
    return Rule((name,), lambda dtype, value: value > 0, f"{name} > 0")


def probability(name: str) -> Rule:
    return Rule((name,), lambda dtype, p: 0 <= p <= 1, f"0 <= {name} <= 1")


def _holds_range(dtype: DType, low: int, high: int) -> bool:
    return dtype.integers[0] <= low and high - 1 <= dtype.integers[1]


def _holds_bounds(dtype: DType, low: float, high: float) -> bool:
    if dtype.kind in ("int", "bool"):
        first, stop = math.ceil(low), math.ceil(high)
        return first < stop and _holds_range(dtype, first, stop)
    return max(-low, high) <= dtype.largest


def _uniform(low: float, high: float, dtype: Any) -> Any:
    if find_dtype(dtype).kind in ("int", "bool"):
        return IntegerRange(math.ceil(low), math.ceil(high))
    return RealRange(low, high) if low < high else certain(low)


def _normal(mean: Any, std: Any, dtype: Any) -> Any:
    if isinstance(std, float) and isinstance(mean, float) and std == 0:
        return certain(mean)
    # torch gives both parts of a complex number the mean, and half of the variance each.
    return scipy_law("norm", mean, std / math.sqrt(2) if dtype.is_complex else std)


_BOUNDS = ("low", "high")
_ORDERED = Rule(_BOUNDS, lambda dtype, low, high: low < high, "low < high")
_BOUNDED = Rule(_BOUNDS, _holds_bounds, "bounds that the dtype can hold")

SAMPLERS = (
    Operation(
        "uniform",
        summary="Uniform on [low, high)",
        dtypes=FLOATS + COMPLEX,
        params={"low": real(0.0), "high": real(1.0)},
        rules=(Rule(_BOUNDS, lambda dtype, low, high: low <= high, "low <= high"), _BOUNDED),
        law=_uniform,
    ),
    Operation(
        "normal",
        summary="Normal with the given mean and standard deviation",
        dtypes=FLOATS + COMPLEX,
        params={"mean": real(0.0, (-4, 4)), "std": real(1.0, (0.5, 2))},
        rules=[Rule(("std",), lambda dtype, std: std >= 0, "std >= 0")],
        law=_normal,
    ),
    Operation(
        "log_normal",
        summary="exp of a normal with the given mean and standard deviation",
        dtypes=FLOATS,
        params={"mean": real(1.0), "std": real(2.0)},
        rules=(
            positive("std"),
            Rule(("mean",), lambda dtype, mean: abs(mean) < 700, "|mean| < 700"),
        ),
        law=lambda mean, std: scipy_law("lognorm", std, scale=math.exp(mean)),
    ),
    Operation(
        "exponential",
        summary="Exponential with rate lambd",
        dtypes=FLOATS,
        params={"lambd": real(1.0)},
        rules=[positive("lambd")],
        law=lambda lambd: scipy_law("expon", scale=1 / lambd),
    ),
    Operation(
        "cauchy",
        summary="Cauchy with the given median and half-width",
        dtypes=FLOATS,
        params={"median": real(0.0), "sigma": real(1.0)},
        rules=[positive("sigma")],
        law=lambda median, sigma: scipy_law("cauchy", median, sigma),
    ),
    Operation(
        "geometric",
        summary="Trials up to and including the first success",
        dtypes=FLOATS + INTEGERS,
        params={"p": real(0.25)},
        rules=[Rule(("p",), lambda dtype, p: 0 < p <= 1, "0 < p <= 1")],
        law=lambda p: scipy_law("geom", p) if p < 1 else certain(1),
    ),
    Operation(
        "bernoulli",
        summary="1 with probability p, else 0",
        dtypes=(*FLOATS, *INTEGERS, "bool"),
        params={"p": real(0.5, (0, 1))},
        rules=[probability("p")],
        law=lambda p: scipy_law("bernoulli", p),
    ),
    Operation(
        "randint",
        summary="Integers in [low, high)",
        dtypes=(*FLOATS, *INTEGERS, "bool"),
        params={
            "low": Parameter(0, "integer"),
            "high": Parameter(lambda dtype: 2 if dtype.kind == "bool" else 100, "integer"),
        },
        rules=(_ORDERED, Rule(_BOUNDS, _holds_range, "a range that the dtype holds exactly")),
        law=lambda low, high: IntegerRange(low, high),
    ),
    Operation(
        "make_tensor",
        summary="A new test tensor, uniform on [low, high), as torch.testing makes it",
        dtypes=(*FLOATS, *COMPLEX, *INTEGERS, "bool"),
        params={
            "low": real(lambda dtype: max(-9.0, float(dtype.integers[0]))),
            "high": real(lambda dtype: {"bool": 2.0, "int": 10.0}.get(dtype.kind, 9.0)),
        },
        rules=(_ORDERED, _BOUNDED),
        law=_uniform,
    ),
)
