"""What the host timer and the device timer have in common."""

import gc
from collections.abc import Callable
from time import perf_counter
from typing import Any, Protocol, TypeAlias

from randviz.timing import ranges
from randviz.timing.sample import Sample

Call: TypeAlias = Callable[[], Any]
MakeCalls: TypeAlias = Callable[[int], list[Call]]


class Timer(Protocol):
    """Making a timer warms up a function that has run once; only `sample` is measured."""

    calls: int  # how many would make a good batch

    def sample(self, count: int) -> Sample: ...


def run_batch(calls: list[Call]) -> float:
    """The host's seconds per call. A garbage collection would be charged to the function."""
    gc.disable()
    ranges.push(ranges.CALL, len(calls))
    try:
        start = perf_counter()
        for call in calls:
            call()
        return (perf_counter() - start) / len(calls)
    finally:
        ranges.pop()
        gc.enable()
