"""Counting where torch's calls have gone."""

from collections import defaultdict
from typing import NamedTuple

# By operator, device type and reason. The reason is empty for the calls that a kernel took.
COUNTS: defaultdict[tuple[str, str, str], int] = defaultdict(int)


class Count(NamedTuple):
    op: str
    device: str
    routed: bool
    reason: str
    calls: int


class Routes(tuple[Count, ...]):
    """A `Count` for each operator, device and reason. It prints as a table."""

    def __repr__(self) -> str:
        lines = [
            f"{count.calls:>10,}  {count.op:<20} {count.device:<5} "
            f"{'randviz' if count.routed else f'torch: {count.reason}'}"
            for count in self
        ]
        return "\n".join(lines) or "No call has been seen."


def routes(clear: bool = False) -> Routes:
    """How many of torch's calls went to the kernels, and how many stayed with torch, and why."""
    counts = sorted(COUNTS.copy().items())
    if clear:
        COUNTS.clear()
    return Routes(Count(op, device, not reason, reason, n) for (op, device, reason), n in counts)
