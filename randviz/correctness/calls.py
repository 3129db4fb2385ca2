"""How often to call a random operation whose size is not the check's to choose."""

import math

from randviz.correctness.candidate import Candidate, FaultError
from randviz.correctness.guarded import Guarded
from randviz.plan.sizes import Shape
from randviz.timing.buffers import Buffers

_USUAL_CALLS, _MOST_CALLS = 2**12, 2**16
# Input elements for each sample, where results are smaller than inputs.
_USUAL_READ = {"cpu": 16, "cuda": 256}
_MOST_READ = {"cpu": 2**31, "cuda": 2**36}  # input elements, to reach a verdict at all
_SHORT = 1021


def calls_for(
    device: str, shape: Shape, results: int, asked: int | None, default: int, enough: int
) -> int:
    """A count that the user asked for is drawn. The default is cut where that would be slow, but
    not below `enough` results."""
    if asked:
        return min(math.ceil(asked / results), _MOST_CALLS)
    size = math.prod(shape)
    usual = min(math.ceil(default / results), _USUAL_READ[device] * default // size, _USUAL_CALLS)
    return max(usual, min(math.ceil(enough / results), _MOST_READ[device] // size, _MOST_CALLS))


def shapes_for_inputs(candidate: Candidate, large: int) -> list[Shape]:
    """Flat ones, unless a flat input gives one value, as in the choice of a token."""
    try:
        first, *_ = Guarded(candidate, (_SHORT,), Buffers(cold=False)).call()
    except FaultError:  # the check will say so
        return [(_SHORT,)]
    return [(_SHORT,), (large,)] if first.numel() > 1 else [(7, _SHORT), (large // 64, 64)]
