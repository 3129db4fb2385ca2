"""A fingerprint of the numbers that a sampler gives for a fixed seed."""

import ctypes
import hashlib
from dataclasses import replace
from typing import Any

import torch

from randviz.plan.case import Case
from randviz.sources.loading import Function
from randviz.timing.buffers import Operands

# Kernels change path with size. The second is more than one pass of a grid-stride loop on an H100.
SIZES = (1031, 1_300_021)


def stream_digest(case: Case, function: Function, params: dict[str, Any]) -> str | None:
    """None if the same seed gives other numbers a second time."""
    digests = hashlib.sha256(), hashlib.sha256()
    for size in SIZES:
        sized, operands = replace(case, shape=(size,)), Operands(cold=False)
        operands.reserve(sized)
        for digest in digests:
            (call,) = operands.calls(sized, function, params, 1)
            torch.manual_seed(0)
            out, returned = call.args[-1], call()
            is_new = getattr(returned, "shape", None) == out.shape
            values = torch.as_tensor(returned if is_new else out).cpu().contiguous()
            digest.update(ctypes.string_at(values.data_ptr(), values.nbytes))
    first, second = (digest.hexdigest()[:16] for digest in digests)
    return first if first == second else None
