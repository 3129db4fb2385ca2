"""What is worth knowing of a function and is no fault at the parameters that were checked."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from randviz.correctness.candidate import Candidate, FaultError
from randviz.correctness.fit import IGNORES_IT
from randviz.correctness.guarded import Guarded
from randviz.errors import InputError
from randviz.operations.parameters import TensorForm, show
from randviz.plan.sizes import Shape
from randviz.timing.buffers import Buffers
from randviz.timing.fingerprint import bytes_of
from randviz.timing.operands import seeded

NOT_SEEDED = "torch.manual_seed does not fix its output."
_FLAT = (4096,)
_LARGEST = 2**22  # elements; a larger shape is not worth the further calls

IsWrong = Callable[[Candidate, Shape], bool]


def habits(candidate: Candidate, shapes: list[Shape], is_wrong: IsWrong) -> Iterator[str]:
    shape = min(shapes, key=math.prod)
    shape = _FLAT if candidate.operation.fills and len(shape) == 1 else shape
    if math.prod(shape) > _LARGEST:
        return
    guarded = Guarded(candidate, shape, Buffers(cold=False))

    def output(by: Candidate) -> bytes:
        with seeded(candidate.device, 0):
            return bytes_of(guarded.call(by=by))

    usual = output(candidate)
    repeats = output(candidate) == usual
    if not repeats and candidate.operation.random:
        yield NOT_SEEDED
    for name in candidate.keywords:
        if (other := _with_another_value(candidate, name)) is None:
            continue
        value = other.case.params[name]
        # The function is run outside what was asked for, so it may well refuse.
        with contextlib.suppress(InputError, FaultError):
            if repeats:
                unmoved = output(other) == usual
            else:
                unmoved = not is_wrong(replace(candidate, function=_pinned(other)), shape)
            if unmoved and is_wrong(other, shape):
                yield f"It takes {name}{IGNORES_IT}with {name}={show(value)} it would fail."


def _pinned(other: Candidate) -> Any:
    """The function with the other's plain parameters, whatever it is given."""
    fixed = {name: v for name, v in other.keywords.items() if not isinstance(v, TensorForm)}
    return lambda *operands, **params: other.function(
        *operands, **{name: fixed.get(name, params[name]) for name in other.keywords}
    )


def _with_another_value(candidate: Candidate, name: str) -> Candidate | None:
    operation, params = candidate.operation, candidate.case.params
    value = params[name]
    others: list[Any] = []
    if isinstance(value, bool):
        others = [not value]
    elif isinstance(value, int) and name != "dim":
        others = [2 * value + 1, value // 2]
    elif isinstance(value, float):
        others = [value / 2 if 0 < value < 1 else 2 * value + 1, value / 2 - 1, value / 2]
    for other in others:
        with contextlib.suppress(InputError):
            changed = operation.resolve({**params, name: other}, candidate.dtype)
            return replace(candidate, case=replace(candidate.case, params=changed))
    return None
