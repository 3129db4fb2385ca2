"""One function's examination: a deep check at sizes of its own, and each case that it is given."""

import math
from collections.abc import Callable
from dataclasses import replace
from inspect import getdoc, isfunction
from typing import Protocol

from randviz.correctness.accuracy.oracle import ReferenceOracle
from randviz.correctness.candidate import Candidate, FaultError
from randviz.correctness.fit import Fit, Judgement
from randviz.correctness.likeness.oracle import LikeOracle
from randviz.correctness.notes import habits
from randviz.correctness.sampling.oracle import LawOracle
from randviz.correctness.threads import threads_for
from randviz.operations.parameters import is_plain
from randviz.plan.sizes import Shape, show_shape
from randviz.timing.buffers import Buffers

FALSE_ALARM_RATE = 1e-6
_VERIFYING_SHARE = 0.1  # of that rate, for all the cases together


class Oracle(Protocol):
    """`rate` is how often a sound function may fail. Either method may raise a FaultError."""

    def usual_shapes(self) -> list[Shape]:
        """What to verify where the user names no size."""

    def check(
        self, shapes: list[Shape], samples: int | None, rate: float, buffers: Buffers
    ) -> Judgement:
        """The deep check. `shapes` are known to suit the operation."""

    def verify(self, shape: Shape, rate: float, buffers: Buffers) -> Judgement:
        """Examines the whole output of calls at exactly this shape."""


def oracle_for(candidate: Candidate) -> Oracle:
    oracles: dict[str, Callable[[Candidate], Oracle]]
    oracles = {"law": LawOracle, "like": LikeOracle, "reference": ReferenceOracle}
    return oracles[candidate.operation.oracle](candidate)


class Examination:
    def __init__(
        self, candidate: Candidate, shapes: list[Shape] | None, rate: float = FALSE_ALARM_RATE
    ) -> None:
        """`shapes` holds one shape for each case that will be verified."""
        self._candidate, self._oracle, self._rate = candidate, oracle_for(candidate), rate
        self.shapes = shapes or self._oracle.usual_shapes()

    def check(self, samples: int | None) -> Fit:
        rate, buffers = self._rate * (1 - _VERIFYING_SHARE), Buffers(cold=False)
        judgement = _judged(lambda: self._oracle.check(self.shapes, samples, rate, buffers))
        if judgement.verdict != "fail":
            found = habits(self._candidate, self.shapes, _is_wrong_at)
            judgement = replace(judgement, notes=(*judgement.notes, *found))
        return fit_of(self._candidate, judgement)

    def verify(self, shape: Shape, buffers: Buffers, where: str = "") -> Judgement:
        rate = self._rate * _VERIFYING_SHARE / len(self.shapes)
        with threads_for(math.prod(shape)):
            judgement = _judged(lambda: self._oracle.verify(shape, rate, buffers))
        place = f"At size {show_shape(shape)}{where}"
        return replace(judgement, findings=tuple(f"{place}: {s}" for s in judgement.findings[:1]))


def _judged(work: Callable[[], Judgement]) -> Judgement:
    try:
        return work()
    except FaultError as fault:
        return Judgement("fail", (str(fault),))


def _is_wrong_at(candidate: Candidate, shape: Shape) -> bool:
    return Examination(candidate, [shape]).verify(shape, Buffers(cold=False)).verdict == "fail"


def fit_of(candidate: Candidate, judgement: Judgement) -> Fit:
    case, observe = candidate.case, candidate.operation.observe
    if judgement.findings and isfunction(observe) and (meaning := getdoc(observe)):
        summary = " ".join(meaning.partition("\n\n")[0].split())
        judgement = replace(judgement, notes=(f"What is judged: {summary}", *judgement.notes))
    params = {name: v if is_plain(v) else str(v)[:40] for name, v in case.params.items()}
    where = {key: getattr(case, key) for key in ("op", "impl", "device", "dtype")}
    return Fit(**where, params=params, **vars(judgement))
