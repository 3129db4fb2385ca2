"""The keywords with which torch's reductions may be called, besides the usual ones."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from ..runtime import guards

T = TypeVar("T")

# The default of an argument that is required, but has a second name.
MISSING: Any = type("Missing", (), {"__repr__": lambda _: "<required>"})()


def respelled(
    function: Callable[..., T],
    x: Tensor,
    dim: Any,
    keepdim: bool,
    other: dict[str, Any],
    **own: Any,
) -> T:
    """Call the function without those keywords, and do what they ask."""
    name = function.__name__
    if stray := [key for key in other if key not in ("input", "axis", "keepdims", "dtype", "out")]:
        raise TypeError(f"{name} takes no argument {stray[0]!r}")
    if ("input" in other and x is not MISSING) or ("axis" in other and dim not in (None, MISSING)):
        raise TypeError(f"{name} got two names for one argument: x and input, or dim and axis")
    x, dtype, out = other.get("input", x), other.get("dtype"), other.get("out")
    guards.require_tensor("x", x)
    if out is not None:
        _require_out(name, out, x, dtype)
        dtype = out.dtype if name in ("sum", "mean") else dtype
    given = {"dim": other.get("axis", dim), "keepdim": other.get("keepdims", keepdim)}
    result: Any = function(x if dtype is None else x.to(dtype), **given, **own)
    if dtype is not None and name == "sum":  # integers were summed as int64
        result = result.to(dtype)
    if out is not None:
        if out.numel() and out.shape != result.shape:
            raise ValueError(f"out has shape {tuple(out.shape)}; it must be {tuple(result.shape)}")
        result = out.resize_(result.shape).copy_(result)
    done: T = result
    return done


def _require_out(name: str, out: Tensor, x: Tensor, dtype: torch.dtype | None) -> None:
    if name.endswith("_mean"):
        raise TypeError(f"{name} has two results, and takes no out")
    guards.require_tensor("out", out)
    if torch.is_grad_enabled() and (x.requires_grad or out.requires_grad):
        raise RuntimeError(f"{name} with out= has no gradient; use its result instead")
    if out.device != x.device:
        raise ValueError(f"out is on {out.device}; it must be on {x.device}")
    if dtype not in (None, out.dtype) or not (
        name == "sum" or torch.can_cast(torch.float32, out.dtype)
    ):
        raise TypeError(f"out is {out.dtype}, which is not the dtype of this {name}")
