"""A fingerprint of the numbers that a random function gives for a fixed seed."""

import ctypes
import hashlib
from collections.abc import Iterable
from typing import Any

import torch

from randviz.operations.operation import Function, Operation
from randviz.plan.case import Case
from randviz.timing.buffers import Buffers, arguments
from randviz.timing.operands import operands_of
from randviz.timing.returns import results_of

# Kernels change path with size. The second is more than one pass of a grid-stride loop on an H100.
SIZES = (1031, 1_300_021)
PARAMETER_SEED = 0  # digests in saved runs were taken with tensor parameters from this seed
# A call that gives little, such as one token, is repeated: two streams may agree on that by chance.
_ENOUGH_BYTES, _MOST_CALLS = 1024, 64


def stream_digest(
    operation: Operation, case: Case, function: Function, params: dict[str, Any]
) -> str | None:
    """None if the same seed gives other numbers a second time.

    An operation with inputs of its own may need shapes of its own, so it gets the case's.
    """
    digest, repeats = hashlib.sha256(), True
    for shape in [(size,) for size in SIZES] if operation.fills else [case.shape]:
        buffers = Buffers(cold=False, seed=PARAMETER_SEED)
        placed = buffers.place(operands_of(operation, case, shape), case.device)
        outputs = []
        for _ in range(2):
            operands, tensors = arguments(buffers.next_slot(placed))
            named = {name: tensors.get(name, value) for name, value in params.items()}
            torch.manual_seed(0)
            output = b""
            for _ in range(1 if operation.fills else _MOST_CALLS):
                returned = function(*operands, **named)
                output += bytes_of(results_of(returned, operands[0] if operation.fills else None))
                if len(output) >= _ENOUGH_BYTES:
                    break
            outputs.append(output)
        digest.update(outputs[0])
        repeats &= outputs[0] == outputs[1]
    return digest.hexdigest()[:16] if repeats else None


def bytes_of(tensors: Iterable[torch.Tensor]) -> bytes:
    dense = [tensor.resolve_conj().cpu().contiguous() for tensor in tensors]
    return b"".join(ctypes.string_at(tensor.data_ptr(), tensor.nbytes) for tensor in dense)
