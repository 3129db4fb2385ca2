"""Runs an operation's reference: in float64 for its values, and as it is for its dtypes."""

import contextlib
from dataclasses import replace
from typing import Any

import torch

from randviz.correctness.accuracy.widening import Widening, is_inexact, widened
from randviz.correctness.candidate import Candidate
from randviz.errors import InputError
from randviz.operations.operation import named_arguments
from randviz.timing.buffers import Operands
from randviz.timing.operands import INPUT_SEED

_NUDGE = 2.0**-22  # relative; about what float32 arithmetic does to a term
_FEW_RESULTS, _DRAWS = 64, 4
_SIGNS = 2**16 + 1  # random signs, which a long input uses over and over


class Reference:
    def __init__(self, candidate: Candidate) -> None:
        reference = candidate.operation.reference
        assert reference is not None
        self._own = replace(candidate, function=reference, role="reference")
        self._wide = replace(self._own, role="reference, run in float64,")
        self._widens_itself = "compute_dtype" in (named_arguments(reference) or {})
        self._dtypes: list[torch.dtype | None] | None = None

    def values(self, operands: Operands) -> tuple[torch.Tensor, ...]:
        if self._widens_itself:
            results = self._run(self._wide, operands, compute_dtype=torch.float64)
            return tuple(map(widened, results))
        widening = Widening(casts=True)
        results = self._run_wide(operands, widening)
        if widening.changed_a_cast and not all(map(is_inexact, results)):
            # Integers must be exact, so they come from the very arithmetic that was written.
            written = self._run_wide(operands, Widening(casts=False))
            results = tuple(
                a if is_inexact(a) else b for a, b in zip(results, written, strict=True)
            )
        return tuple(map(widened, results))

    def refuse_if_random(self, operands: Operands) -> None:
        """Its noise would pass for sensitivity to the inputs, and excuse any error."""
        for first, second in zip(self.values(operands), self.values(operands), strict=True):
            # Atomic additions may change the last bits of a float64.
            if not torch.allclose(first, second, rtol=1e-6, atol=1e-9, equal_nan=True):
                raise InputError(
                    f"{self._own.operation.name}'s reference gives another result each time; for a "
                    "random operation, give it as like="
                )

    def _run_wide(self, operands: Operands, widening: Widening) -> tuple[torch.Tensor, ...]:
        def function(*inputs: Any, **_: Any) -> Any:
            with widening:
                return self._own.function(*inputs, **self._own.keywords | named)

        wide = {key: widened(value, copy=True) for key, value in operands.items()}
        named = {key: v for key, v in wide.items() if key in self._own.keywords}
        return self._run(replace(self._wide, function=function), wide)

    def dtypes(self, operands: Operands, count: int) -> list[torch.dtype | None]:
        """None where the reference does not tell, as when torch lacks it in float8."""
        if self._dtypes is None:
            self._dtypes = [None] * count
            copies = {k: v.clone() if torch.is_tensor(v) else v for k, v in operands.items()}
            with contextlib.suppress(InputError):
                self._dtypes = [self._meant(r.dtype) for r in self._run(self._own, copies)]
        return self._dtypes

    def typical(self, operands: Operands, values: tuple[torch.Tensor, ...]) -> list[torch.Tensor]:
        """How large each result would be if its terms did not cancel.

        That is how far it moves when each input is nudged by its own share, over the nudge.
        """
        # Few results need more draws to be sure of. Among many, some jump on one side only.
        few = max(value.numel() for value in values) < _FEW_RESULTS
        patterns, nudges = (_DRAWS, [_NUDGE]) if few else (_DRAWS // 2, [_NUDGE, -_NUDGE])
        moves = [torch.zeros_like(value, dtype=torch.float64) for value in values]
        generator = torch.Generator().manual_seed(INPUT_SEED)
        for _ in range(patterns):
            signs = (
                torch.randint(2, (_SIGNS + len(operands),), generator=generator, device="cpu") * 2.0
                - 1
            )
            for nudge in nudges:
                nudged = {
                    key: _nudged(value, signs[turn:][:_SIGNS].double() * nudge)
                    for turn, (key, value) in enumerate(operands.items())
                }
                for total, value, other in zip(moves, values, self.values(nudged), strict=True):
                    if is_inexact(value):
                        torch.hypot(
                            total, (other - value).abs().double().nan_to_num(0, 0), out=total
                        )
        return [with_median(total / (_NUDGE * _DRAWS**0.5)) for total in moves]

    def _run(self, by: Candidate, operands: Operands, **extras: Any) -> tuple[torch.Tensor, ...]:
        with torch.no_grad():
            return by.observed(by.results(operands, by.call(operands, **extras)), operands)

    def _meant(self, dtype: torch.dtype) -> torch.dtype | None:
        """A reference that computes in float64 by itself does not ask for a float64 result."""
        case = getattr(torch, self._own.dtype.name)
        if dtype == torch.float64 and case.is_floating_point:
            return case  # type: ignore[no-any-return]
        return dtype


def with_median(sizes: torch.Tensor) -> torch.Tensor:
    """Each size, or the usual one if that is larger: any one may be small by chance."""
    if not sizes.numel():
        return sizes
    flat = sizes.reshape(-1)
    return sizes.clamp(min=flat[:: len(flat) // 2**16 | 1].median())


def _nudged(value: Any, nudges: torch.Tensor) -> Any:
    if not isinstance(value, torch.Tensor) or not is_inexact(value):
        return value
    wide = widened(value, copy=True).contiguous()
    flat, factors = wide.view(-1), (1 + nudges).to(wide.device)
    whole = len(flat) - len(flat) % len(factors)
    flat[:whole].view(-1, len(factors)).mul_(factors)
    flat[whole:].mul_(factors[: len(flat) - whole])
    return wide
