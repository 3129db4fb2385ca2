"""The built-in laws with a shape of their own, which samplers draw by rejection or by search."""

from typing import Any

from randviz.operations.dtypes import FLOATS, INTEGERS
from randviz.operations.operation import Operation
from randviz.operations.parameters import Parameter, Rule
from randviz.operations.samplers import certain, positive, probability, real, scipy_law


def _trunc_normal(mean: float, std: float, a: float, b: float) -> Any:
    return scipy_law("truncnorm", (a - mean) / std, (b - mean) / std, mean, std)


def _poisson(rate: float) -> Any:
    return scipy_law("poisson", rate) if rate else certain(0)


FAMILIES = (
    Operation(
        "trunc_normal",
        summary="Normal, given that it lies in [a, b]",
        dtypes=FLOATS,
        params={
            "mean": real(0.0, (-1, 1)),
            "std": real(1.0, (0.5, 2)),
            "a": Parameter(-2.0, "bound"),
            "b": Parameter(2.0, "bound"),
        },
        rules=(positive("std"), Rule(("a", "b"), lambda dtype, a, b: a < b, "a < b")),
        law=_trunc_normal,
    ),
    Operation(
        "gamma",
        summary="Gamma with the given concentration and rate",
        dtypes=FLOATS,
        params={"concentration": real(2.5, (0.1, 5)), "rate": real(1.0, (0.5, 2))},
        rules=(positive("concentration"), positive("rate")),
        law=lambda concentration, rate: scipy_law("gamma", concentration, scale=1 / rate),
    ),
    Operation(
        "beta",
        summary="Beta with the given concentrations of 1 and of 0",
        dtypes=FLOATS,
        params={"concentration1": real(2.0, (0.1, 5)), "concentration0": real(3.0, (0.1, 5))},
        rules=(positive("concentration1"), positive("concentration0")),
        law=lambda concentration1, concentration0: scipy_law(
            "beta", concentration1, concentration0
        ),
    ),
    Operation(
        "poisson",
        summary="Poisson with the given rate",
        dtypes=FLOATS + INTEGERS,
        params={"rate": real(4.0, (0, 50))},
        rules=[Rule(("rate",), lambda dtype, rate: rate >= 0, "rate >= 0")],
        law=_poisson,
    ),
    Operation(
        "binomial",
        summary="Successes in count trials, each with probability prob",
        dtypes=FLOATS + INTEGERS,
        params={"count": Parameter(100, "integer"), "prob": real(0.25, (0, 1))},
        rules=(
            Rule(("count",), lambda dtype, count: count >= 0, "count >= 0"),
            probability("prob"),
        ),
        law=lambda count, prob: scipy_law("binom", count, prob),
    ),
)
