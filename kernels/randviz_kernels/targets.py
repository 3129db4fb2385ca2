"""The two targets, imported when first used: Numba's for CPU tensors, Triton's for CUDA ones."""

import os
from functools import cache
from importlib import import_module
from typing import Any

# How many forks lie behind this process. It is counted here because a target may load after one.
forks = 0


def _count_fork() -> None:
    global forks
    forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_count_fork)


@cache
def load(cuda: bool, job: str) -> Any:
    """The target's `sample` or `reduce` module."""
    return import_module(f".{'cuda' if cuda else 'cpu'}.{job}", __package__)
