"""Recognising a call that has been checked before. Small calls are all overhead."""

from collections.abc import Hashable
from typing import Any

from torch import Tensor

from . import internals, layout
from .plans import PLANS

# Calls with one key may differ in dtype, device, layout or torch's modes. This many kinds are kept.
_MOST_KINDS = 8


def recall(call: Hashable, tensors: tuple[Tensor, ...]) -> Any:
    """The plan of an earlier call with this key and tensors like these, or None.

    It checks that the first tensor's storage has not been freed. The caller checks the others'.
    """
    for matches, element_bytes, span, plan in PLANS.get(call, ()):
        if matches(*tensors) and not internals.is_observed():
            x = tensors[0]
            has_memory = (x.storage_offset() + span) * element_bytes <= x.untyped_storage().nbytes()
            return plan if has_memory else None
    return None


def remember(call: Hashable, tensors: tuple[Tensor, ...], plan: Any) -> None:
    """Keep the plan of a call that has passed its checks, if it is eager, on ordinary tensors."""
    if internals.is_plainly_eager() and all(map(is_ordinary, tensors)):
        x = tensors[0]
        kind = internals.matcher(tensors), x.element_size(), layout.span(x), plan
        PLANS.keep(call, (kind, *PLANS.get(call, ())[: _MOST_KINDS - 1]))


def is_ordinary(x: Any) -> bool:
    """A plain tensor whose memory holds its values, and that autograd does not follow."""
    return type(x) is Tensor and not (x.requires_grad or x.is_neg() or x.is_conj())
