"""The two targets, imported when first used: Numba's for CPU tensors, Triton's for CUDA ones."""

import os
from functools import cache
from importlib import import_module
from typing import Any

# A forked child has another id. It is recorded here because the targets may load after the fork.
IMPORTING_PROCESS = os.getpid()


@cache
def load(cuda: bool, job: str) -> Any:
    """The target's `sample` or `reduce` module."""
    return import_module(f".{'cuda' if cuda else 'cpu'}.{job}", __package__)
