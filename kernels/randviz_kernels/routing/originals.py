"""torch's own kernels, kept before any is replaced."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from ..runtime import internals


@cache
def kernel(op: str, dispatch_key: str) -> Callable[..., Any]:
    """It takes a set of dispatch keys, and then the operator's arguments."""
    found: Callable[..., Any] = torch.library.get_kernel(f"aten::{op}", dispatch_key).call_boxed
    return found


def call_on_cpu(op: str, *args: Any, **kwargs: Any) -> Any:
    return kernel(op, "CPU")(internals.CPU_KEYS, *args, **kwargs)
