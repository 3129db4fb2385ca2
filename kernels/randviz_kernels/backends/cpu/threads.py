"""Running a kernel's tasks on several threads.

Numba's `prange` is avoided: its OpenMP layer changes torch's thread count and kills forked
workers, and its work queue aborts when two threads call it.
"""

import ctypes
from array import array
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import torch

from ...runtime import internals, targets
from . import jobs
from .cache import Native, load


def run(kernel: Native, job: int, tasks: int) -> None:
    """Run the job at this address to its end, on no more threads than torch may use."""
    if tasks < 3 or (threads := torch.get_num_threads()) < 2:
        kernel.call(job)
        return
    parallel, work, template = _team(threads, targets.forks)
    team = template[:]
    team[jobs.TEAM_KERNEL], team[jobs.TEAM_JOB], team[jobs.TASKS] = kernel.task, job, tasks
    address = team.buffer_info()[0]
    if parallel:
        parallel(work.whole, address, threads, 0)  # a smaller team would be torn down and rebuilt
        return
    pool = _pool(targets.forks, threads - 1)
    others = [pool.submit(work.call, address) for _ in range(min(threads, tasks) - 1)]
    try:
        work.call(address)
    finally:
        for other in others:
            if not other.cancel():
                other.result()


@cache
def _team(threads: int, forks: int) -> tuple[Any, Native, "array[int]"]:
    # The threads of an OpenMP team do not survive a fork, and waiting for them hangs.
    parallel, thread_number = (None, 0) if forks else _openmp()
    team = array("Q", [0] * (jobs.COUNTERS + threads * jobs.COUNTER_PITCH))
    team[jobs.THREADS], team[jobs.THREAD_NUMBER] = threads, thread_number
    return parallel, _work(), team


@cache
def _work() -> Native:
    return load("randviz_team", "team_loop.build")


def _openmp() -> tuple[Any, int]:
    """The entry to torch's own team, and the address of the function that numbers its threads.

    A second pool would compete with that team's spinning threads.
    """
    library = ctypes.CDLL(internals.LIBRARY)
    if not (parallel := getattr(library, "GOMP_parallel", None)):
        return None, 0
    parallel.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint
    parallel.restype = None
    return parallel, ctypes.cast(library.omp_get_thread_num, ctypes.c_void_p).value or 0


@cache
def _pool(forks: int, workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, "randviz")
