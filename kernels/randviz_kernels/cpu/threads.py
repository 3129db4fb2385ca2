"""Running a kernel on several threads. Each claims tasks from the job until none is left.

Numba's `prange` is avoided: its OpenMP layer changes torch's thread count and kills forked
workers, and its work queue aborts when two threads call it.
"""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import torch

from ..targets import IMPORTING_PROCESS
from .cache import Native


def run(kernel: Native, job: int, tasks: int) -> None:
    """Run the job at this address to its end, on no more threads than torch may use."""
    if tasks < 2 or (threads := torch.get_num_threads()) < 2:
        kernel.call(job)
    # The threads of an OpenMP team do not survive a fork, and waiting for them hangs.
    elif os.getpid() == IMPORTING_PROCESS and (parallel := _openmp()):
        parallel(kernel.address, job, threads, 0)  # a smaller team would be torn down and rebuilt
    else:
        pool = _pool(os.getpid(), threads - 1)
        others = [pool.submit(kernel.call, job) for _ in range(min(threads, tasks) - 1)]
        try:
            kernel.call(job)
        finally:
            for other in others:
                if not other.cancel():
                    other.result()


@cache
def _openmp() -> Any:
    """The entry to torch's own team. A second pool would compete with its spinning threads."""
    parallel = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
    if parallel:
        parallel.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint
        parallel.restype = None
    return parallel


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, "randviz")
