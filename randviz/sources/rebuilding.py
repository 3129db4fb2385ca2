"""Puts back the decorators that `packing` took off, in the worker."""

import importlib
from functools import lru_cache
from typing import Any

from randviz.operations.operation import Function


def rebuild_kernel(function: Function, options: dict[str, Any]) -> Any:
    return importlib.import_module("triton").jit(function, **options)


def rebuild_cached(function: Function, options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


def rebuild_compiled(function: Function, backend: Any, fullgraph: bool) -> Any:
    """`backend` is torch.compile's own record of the backend, the mode and the options."""
    optimize = importlib.import_module("torch._dynamo").optimize
    return optimize(backend=backend, nopython=fullgraph, dynamic=backend.dynamic)(function)
