"""The two targets, imported when first used: LLVM's for CPU tensors, Triton's for CUDA ones."""

import hashlib
import os
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

# How many forks lie behind this process. It is counted here because a target may load after one.
forks = 0


def _count_fork() -> None:
    global forks
    forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_count_fork)


@cache
def load(cuda: bool, job: str) -> Any:
    """One of the target's modules, such as `sample`, `reduce` or `choose`."""
    if cuda and torch.version.hip:
        raise RuntimeError("the GPU kernels need an NVIDIA GPU; on ROCm, use torch's own functions")
    return import_module(f"..backends.{'cuda' if cuda else 'cpu'}.{job}", __package__)


def cpu_sources() -> str:
    """A hash of the files, as they are now, that turn instructions into the CPU's machine code."""
    package = Path(__file__).parents[1]
    parts = "dtypes.py", "language/*.py", "reducers/*.py", "choice/*.py", "backends/cpu/*.py"
    files = sorted(file for part in parts for file in package.glob(part))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


# Taken now, because some of those files are being imported now and may be edited later.
CPU_SOURCES_AT_IMPORT = cpu_sources()
