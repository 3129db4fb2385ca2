"""How fast the core itself is running: neighbours and clocks change that from moment to moment.

Within a run, interleaving cancels it. Between runs, a change of pace counts as drift.
"""

import io
import os
import threading
from pathlib import Path
from time import perf_counter

_THREADS = Path("/proc/self/task")
_ON_LINUX = _THREADS.exists()
_ONES = [1] * 1000


def probe_s() -> float:
    """The time of a fixed few microseconds of work."""
    sum(_ONES)
    start = perf_counter()
    sum(_ONES)
    return perf_counter() - start


def waited_s(thread: int | str | None = None) -> float:
    """How long this thread, or another, has been ready to run while something else had its core."""
    try:
        with io.FileIO(f"{_THREADS}/{thread or threading.get_native_id()}/schedstat") as file:
            return int(file.read(64).split()[1]) / 1e9
    except OSError:  # the thread has ended, or this is not Linux
        return 0.0


def others_waited_s() -> float:
    """The sum over the process's other threads."""
    threads = os.listdir(_THREADS) if _ON_LINUX else []  # noqa: PTH208 (it runs at every sample)
    return sum(map(waited_s, set(threads) - {str(threading.get_native_id())}))
