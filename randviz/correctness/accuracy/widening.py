"""Keeps a reference in float64, though it was written for narrower inputs."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class Widening(TorchFunctionMode):
    """Widens the weights that it meets and, with `casts`, turns casts to float32 into float64."""

    def __init__(self, casts: bool) -> None:
        super().__init__()
        self._casts = casts
        self.changed_a_cast = False

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is torch.Tensor.view:  # whoever reads the bits of a float32 needs one
            bits = self.changed_a_cast and getattr(args[-1], "itemsize", 0) == 4
            first = args[0].float() if bits and args[0].dtype == torch.float64 else args[0]
            return func(first, *args[1:], **kwargs)
        narrows = any(value is torch.float32 for value in (*args, *kwargs.values()))
        if self._casts and (narrows or func is torch.Tensor.float):
            self.changed_a_cast = True
            func = torch.Tensor.double if func is torch.Tensor.float else func
            args, kwargs = _each(lambda v: torch.float64 if v is torch.float32 else v, args, kwargs)
        try:
            return func(*args, **kwargs)
        except RuntimeError as error:
            if "type" not in str(error):  # matmul and its kind refuse mixed dtypes
                raise
        args, kwargs = _each(widened, args, kwargs)
        return func(*args, **kwargs)


def _each(change: Callable[[Any], Any], args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
    return tuple(map(change, args)), {name: change(value) for name, value in kwargs.items()}


def widened(value: Any, copy: bool = False) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    wide = torch.complex128 if value.is_complex() else torch.float64
    return value.detach().to(wide if is_inexact(value) else value.dtype, copy=copy)


def is_inexact(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()
