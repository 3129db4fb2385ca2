"""How fast the core itself is running: neighbours and clocks change that from moment to moment.

Within a run, interleaving cancels it. Between runs, a change of pace counts as drift.
"""

from pathlib import Path
from time import perf_counter

_SCHEDULER = Path("/proc/thread-self/schedstat")
_ON_LINUX = _SCHEDULER.exists()
_ONES = [1] * 1000


def probe_s() -> float:
    """The time of a fixed few microseconds of work."""
    sum(_ONES)
    start = perf_counter()
    sum(_ONES)
    return perf_counter() - start


def waited_s() -> float:
    """How long this thread has been ready to run while another had its core."""
    return int(_SCHEDULER.read_bytes().split()[1]) / 1e9 if _ON_LINUX else 0.0
