"""What each thread of a team runs: its own share of the tasks, then what is left of the others'.

A thread's share is about the part of a tensor that torch gives it, so that part may be in its
cache already. Taking from the others covers for a thread that starts late or runs slowly.
"""

from typing import Any

from llvmlite import ir
from numba import types

from .jit import count_up, native, run_task, to_llvm
from .jobs import (
    ARRIVED,
    COUNTER_PITCH,
    COUNTERS,
    TASKS,
    TEAM_JOB,
    TEAM_KERNEL,
    THREAD_NUMBER,
    THREADS,
)
from .vectors import I32, I64, Vectors


@native(types.int64, types.int64)
def ask(vectors: Vectors, address: Any) -> Any:
    """Call `int function(void)`."""
    function = vectors.builder.inttoptr(address, ir.FunctionType(I32, []).as_pointer())
    return vectors.builder.sext(vectors.builder.call(function, []), I64)


def build(symbol: str) -> Any:
    def work(team: Any, _first: int, _stop: int) -> None:
        tasks, threads = team[TASKS], team[THREADS]
        owner = ask(team[THREAD_NUMBER]) if team[THREAD_NUMBER] else count_up(team, ARRIVED)
        for _ in range(threads):
            first = (owner * tasks + threads - 1) // threads
            share = ((owner + 1) * tasks + threads - 1) // threads - first
            counter = COUNTERS + owner * COUNTER_PITCH
            while team[counter] < share:
                task = first + count_up(team, counter)
                if task < first + share:
                    run_task(team[TEAM_KERNEL], team[TEAM_JOB], task)
            owner = owner + 1 if owner + 1 < threads else 0

    return to_llvm(work, symbol)
