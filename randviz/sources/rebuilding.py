"""Puts back the decorators that `packing` took off, in the worker."""

import importlib
from functools import lru_cache
from typing import Any

from randviz.operations.operation import Function


def rebuild_kernel(function: Function, options: dict[str, Any]) -> Any:
    return importlib.import_module("triton").jit(function, **options)


def rebuild_cached(function: Function, options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)
