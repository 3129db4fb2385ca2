"""Reads what a function returned: tensors, or anything that offers DLPack, as JAX and CuPy do."""

from typing import Any

import torch

from randviz.errors import InputError
from randviz.operations.operation import Function

_NUMBERS = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}


def results_of(returned: Any, out: torch.Tensor | None = None) -> tuple[torch.Tensor, ...]:
    """`out` is a sampler's destination: it fills that, or returns a new tensor like it."""
    if out is None:
        parts = returned if isinstance(returned, tuple | list) and returned else [returned]
        return tuple(map(_as_tensor, parts))
    # A Triton launch returns its kernel, and a lambda around one returns that.
    if returned is None or returned is out or type(returned).__module__.startswith("triton."):
        return (out,)
    if isinstance(returned, (tuple, list, *_NUMBERS)):
        raise InputError(
            f"the function returned a {type(returned).__name__}; fill the tensor and return it or "
            "None, or return one new tensor like it"
        )
    result = _as_tensor(returned)
    if shares_memory(result, out):
        return (out,)
    got, wanted = ((t.numel(), t.dtype, t.device) for t in (result, out))
    if got != wanted:
        raise InputError(
            "the function returned {:,} elements of {} on {} when given {:,} of {} on {}; fill "
            "the tensor, or return one like it, or pass check the dtype and device".format(
                *got, *wanted
            )
        )
    return (result.reshape(out.shape),)


def shares_memory(tensor: torch.Tensor, other: torch.Tensor) -> bool:
    storage = other.untyped_storage()
    inside = 0 <= tensor.untyped_storage().data_ptr() - storage.data_ptr() < storage.nbytes()
    return inside and tensor.device == other.device


def is_number(value: object) -> bool:
    """A Python number, which has no dtype of its own."""
    return type(value) in _NUMBERS


def _as_tensor(value: Any) -> torch.Tensor:
    if isinstance(value, torch.Tensor):
        return value.detach()
    if is_number(value):
        return torch.tensor(value, dtype=_NUMBERS[type(value)], device="cpu")
    if _is_numpy(value):
        array = value.__array__()
        # torch aborts on a negative stride, and DLPack cannot lend what is read-only.
        plain = array.flags.writeable and min(array.strides, default=0) >= 0
        value = array if plain else array.copy()
    if not hasattr(value, "__dlpack__"):
        what = "None" if value is None else f"a {type(value).__name__}"
        raise InputError(
            f"the function returned {what}; return a tensor, an array that offers DLPack, or a "
            "tuple of them"
        )
    return torch.from_dlpack(value)  # type: ignore[attr-defined]


def _is_numpy(value: object) -> bool:
    return type(value).__module__.partition(".")[0] == "numpy"


def waiting(function: Function, returned: Any) -> Function:
    """The function, made to wait for its result if `returned` shows that it may come later.

    DLPack hands an array over only when it is ready on the CPU, or in stream order on a GPU.
    """

    def lazy_parts(result: Any) -> list[Any]:
        parts = result if isinstance(result, tuple | list) else [result]
        offered = (part for part in parts if hasattr(part, "__dlpack__"))
        return [part for part in offered if not (isinstance(part, torch.Tensor) or _is_numpy(part))]

    def waits(*operands: Any, **params: Any) -> Any:
        result = function(*operands, **params)
        for part in lazy_parts(result):
            torch.from_dlpack(part)  # type: ignore[attr-defined]
        return result

    return waits if lazy_parts(returned) else function
