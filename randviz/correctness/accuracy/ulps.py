"""A reduction's inputs, ordinary and hard, and how much error each of them excuses."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from randviz.correctness.counting.counts import Floats
from randviz.correctness.distributions.wording import pair
from randviz.correctness.fit import VERDICTS, ReductionError, Verdict
from randviz.correctness.formats import Format

_OUTLIER = 2.0**10


@dataclass(frozen=True)
class Input:
    name: str
    make: Callable[[Floats], Floats]  # from standard normal noise
    hard: bool = True
    condition: float = 0  # mean over spread: a stable algorithm's error may grow by this much
    extreme: bool = False  # squares leave the dtype's range, so a wrong result is only `coarse`


def wide_type(format: Format) -> type[np.floating[Any]]:
    return np.longdouble if format.bits == 64 else np.float64


def inputs_for(format: Format) -> list[Input]:
    largest = float(format.dtype.largest)
    # Past the square root of the precision, the mean of squares less the squared mean is all error.
    mean = 2.0 ** min(format.digits - 3, format.digits // 2 + 3)

    def outliers(noise: Floats) -> Floats:
        return np.concatenate([[_OUTLIER], noise[1:-1], [_OUTLIER]])

    inputs = [
        Input("normal", lambda noise: noise, hard=False),
        Input("positive", np.abs, hard=False),
        Input("huge mean", lambda noise: noise + mean, condition=mean),
        Input("outliers", outliers),
        Input("tiny scale", lambda noise: noise * largest**-0.75, extreme=True),
        Input("huge scale", lambda noise: noise * (math.sqrt(largest) / 4), extreme=True),
        Input("near overflow", lambda noise: noise * (largest / 16), extreme=True),
        Input("huge constant", lambda noise: np.full_like(noise, _constant(format)), extreme=True),
    ]
    # Where long double is only a double, the reference itself would overflow.
    roomy = np.finfo(wide_type(format)).maxexp > 4 * math.log2(largest)
    return [kind for kind in inputs if roomy or not kind.extreme]


def _constant(format: Format) -> float:
    """Few bits, so that the reference's own sums are exact."""
    return 1.75 * 2.0 ** (math.frexp(format.dtype.largest)[1] - 1)


def measure_error(
    kind: Input,
    format: Format,
    shape: tuple[int, ...],
    terms: int,
    result: Any,
    expected: Any,
    typical: Any,
) -> ReductionError:
    # 16-bit types are summed in float32, whose roundings are small beside theirs.
    working = min(1.0, 2.0 ** (format.digits - 24))
    pass_ulps = 2 + 6 * working
    fail_ulps = 8 + pass_ulps + working * (8 * math.sqrt(terms) + 16 * kind.condition)
    if misshapen := result.shape != expected.shape:
        ulps, shown = math.inf, (f"of shape {result.shape}", f"shape {expected.shape}")
    else:
        ulps, shown = _worst(format, result, expected, typical)
    return ReductionError(
        input=kind.name,
        hard=kind.hard,
        shape=shape,
        ulps=float(f"{ulps:.3g}"),
        pass_ulps=round(pass_ulps, 1),
        fail_ulps=math.inf if kind.extreme and not misshapen else round(fail_ulps),
        observed=shown[0],
        expected=shown[1],
    )


def _worst(
    format: Format, result: Any, expected: Any, typical: Any
) -> tuple[float, tuple[str, str]]:
    largest = format.dtype.largest
    with np.errstate(all="ignore"):
        size = np.minimum(np.maximum(np.abs(expected), typical), largest).astype(np.float64)
        got, due = (np.stack([a.real, a.imag]).reshape(2, -1) for a in (result, expected))
        # Infinity stands just past the largest value, and is right for anything beyond that.
        limit = wide_type(format)(largest) + format.ulp(np.array(float(largest)))
        errors = np.abs(np.clip(got, -limit, limit) - np.clip(due, -limit, limit))
        ulps = np.where(np.isnan(got), np.inf, errors / format.ulp(size.reshape(-1)))
        at = np.unravel_index(ulps.argmax(), ulps.shape)
        rounded = float(due[at]) * (math.inf if abs(due[at]) >= limit else 1)
        return float(ulps[at]), pair(float(got[at]), rounded)


def judge_errors(errors: Sequence[ReductionError]) -> tuple[Verdict, tuple[str, ...]]:
    """The verdict and the findings, gravest first."""
    wrong = [error for error in errors if error.verdict != "pass"]
    wrong.sort(key=lambda error: (-VERDICTS.index(error.verdict), error.hard))
    return wrong[0].verdict if wrong else "pass", tuple(map(_sentence, wrong))


def _sentence(error: ReductionError) -> str:
    size = f", {error.ulps:.3g} ulp away" if math.isfinite(error.ulps) else ""
    shape = "x".join(f"{extent:,}" for extent in error.shape)
    return (
        f'On the "{error.input}" input of size {shape} the result is {error.observed}; '
        f"expected {error.expected}{size}."
    )
