"""A result's error in units in the last place (ulp), and how much of it is too much."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from randviz.correctness.accuracy.inputs import Input
from randviz.correctness.distributions.wording import pair
from randviz.correctness.fit import VERDICTS, Judgement, ResultError
from randviz.correctness.formats import Format
from randviz.correctness.guarded import place_of
from randviz.correctness.pieces import piece_length
from randviz.operations.dtypes import find_dtype
from randviz.plan.sizes import Shape

_MOST_FINDINGS = 4


@dataclass(frozen=True)
class Worst:
    ulps: float
    observed: str
    expected: str


@dataclass(frozen=True)
class Limits:
    """In ulp."""

    passing: float
    stable: float  # what a stable algorithm may reach on this input
    failing: float

    @staticmethod
    def of(dtype: torch.dtype, kind: Input, terms: int, digits: int) -> "Limits":
        """`digits` are those of the arithmetic. Narrow types are worked on in float32."""
        if not (dtype.is_floating_point or dtype.is_complex):
            return Limits(0, 0, 0)
        own = Format.of(find_dtype(dtype)).digits
        working = 2.0 ** (own - digits)
        passing = 2 + 6 * working if own > 4 else 1
        growth = working * (8 * math.sqrt(terms) + 16 * kind.condition)
        failing = passing + growth + (8 if own > 4 else 0.5)
        return Limits(passing, passing + 2 * working * kind.condition, failing)


def measure(
    kind: Input,
    shape: Shape,
    limits: Limits,
    result: torch.Tensor,
    expected: torch.Tensor,
    typical: Callable[[], torch.Tensor],
    enough: float,
) -> ResultError:
    """`typical` gives the size against which each error counts, where terms cancel.

    It is costly, and asked for only if the plain error is over `enough`.
    """
    worst = worst_error(result, expected)
    excused = limits.passing < worst.ulps <= limits.stable
    if kind.escapes and worst.ulps > limits.passing:
        rest = worst_error(result, expected, None, kind.escapes)
        excused = rest.ulps <= limits.passing
        worst = worst if excused else rest
    if worst.ulps > enough and limits.passing and not excused:
        worst = worst_error(result, expected, typical(), kind.escapes)
        excused = limits.passing < worst.ulps <= limits.stable
    return ResultError(
        input=kind.name,
        hard=kind.hard,
        shape=shape,
        ulps=float(f"{worst.ulps:.3g}"),
        pass_ulps=round(limits.passing, 1),
        fail_ulps=round(limits.failing, 1),
        observed=worst.observed,
        expected=worst.expected,
        excused=excused,
    )


def worst_error(
    result: torch.Tensor,
    expected: torch.Tensor,
    floor: torch.Tensor | None = None,
    escapes: str = "",
) -> Worst:
    """Errors that `escapes` explains count as none."""
    shape, most = tuple(expected.shape), piece_length(expected.is_cuda)
    got, due = result.reshape(-1), expected.reshape(-1)
    found = []
    for start in range(0, len(due), most):
        part = slice(start, start + most)
        own = None if floor is None else floor.reshape(-1)[part]
        largest, at = _ulps(got[part].to(due.device), due[part], own, escapes).max(0)
        found.append((float(largest), -(start + int(at))))
    if not found:
        return Worst(0, "empty", "empty")
    ulps, index = max(found)[0], -max(found)[1]
    seen, wanted = got[index].item(), due[index].item()
    if isinstance(seen, complex) or isinstance(wanted, complex):
        texts = f"{seen:.7g}", f"{wanted:.7g}"
    else:
        rounded = due[index].to(got.dtype).item() if got.is_floating_point() else wanted
        texts = pair(seen, rounded if math.isinf(rounded) else wanted)
    place = f" at index {place_of(index, shape)}" * (len(due) > 1)
    return Worst(ulps, texts[0] + place, texts[1])


def _ulps(
    got: torch.Tensor, due: torch.Tensor, floor: torch.Tensor | None, escapes: str
) -> torch.Tensor:
    if not (got.is_floating_point() or got.is_complex()):
        return (got != due) * (got.double() - due.double()).abs().clamp(min=1)
    format = Format.of(find_dtype(got.dtype))
    largest, least = format.dtype.largest, format.value(1)
    size = due.abs().double() if floor is None else torch.fmax(due.abs(), floor).double()
    exponent = torch.frexp(size.nan_to_num(largest).clamp(least, largest)).exponent
    ulp = torch.exp2((exponent - format.digits).double()).clamp(min=least)[:, None]
    got, due = (
        torch.view_as_real(x.to(torch.complex128).resolve_conj())
        if got.is_complex()
        else x.double()[:, None]
        for x in (got, due)
    )
    # Infinity stands just past the largest value, and is right for anything beyond that.
    difference = got.clamp(-largest, largest) - due.clamp(-largest, largest)
    past = (got.abs() > largest) * got.sign() - (due.abs() > largest) * due.sign()
    errors = (difference / ulp + past).abs()
    overflowed = due.abs() > largest if format.dtype.name == "float8_e4m3fn" else False  # to NaN
    errors = torch.where(got.isnan() | due.isnan(), math.inf, errors)
    # A complex number with one part NaN is NaN, whatever the other holds.
    fine = got.isnan().any(1, keepdim=True) & (due.isnan() | overflowed).any(1, keepdim=True)
    fine = fine.expand_as(got).clone()
    if escapes:
        fine |= ~got.isfinite() | (got == 0) | (escapes == "anything")
        fine |= (got.abs() <= 2 * due.abs()) & (escapes == "underflow")
    return errors.masked_fill(fine, 0).amax(1)


def judge_errors(errors: Sequence[ResultError], samples: int) -> Judgement:
    wrong = [error for error in errors if error.verdict != "pass"]
    wrong.sort(key=lambda error: (-VERDICTS.index(error.verdict), error.hard))
    excused = [error for error in errors if error.excused]
    names = ", ".join(f'"{error.input}"' for error in excused)
    note = f"It loses accuracy, as a sound algorithm may, on hard inputs: {names}."
    return Judgement(
        wrong[0].verdict if wrong else "pass",
        tuple(map(sentence, wrong[:_MOST_FINDINGS])),
        notes=(f"{note} {sentence(excused[0])}",) if excused and not wrong else (),
        samples=samples,
        errors=tuple(errors),
    )


def sentence(error: ResultError) -> str:
    away = f", {error.ulps:.3g} ulp away" if error.pass_ulps and error.ulps < 1e9 else ""
    shape = "x".join(f"{extent:,}" for extent in error.shape)
    return (
        f'On the "{error.input}" input of size {shape} the result is {error.observed}; '
        f"expected {error.expected}{away}."
    )
