"""Calls a function in another interpreter, by passing its operands through a file.

Each tensor travels with the memory around it and comes back so, which lets a check here see what
the function wrote there. It lands at the same address each time, as a timed operand does.
"""

from collections.abc import Callable
from typing import Any

import torch

from randviz.operations.operation import Function
from randviz.timing.buffers import GUARD_BYTES
from randviz.timing.layouts import Geometry
from randviz.timing.returns import is_number, results_of

_ALIGNMENT_BYTES = 512


def _surroundings(tensor: torch.Tensor) -> tuple[torch.Tensor, int]:
    """The bytes of a tensor with its guards, and the offset of its first element in them."""
    memory = tensor.new_empty(0, dtype=torch.uint8).set_(tensor.untyped_storage())
    first = int(tensor.storage_offset()) * tensor.itemsize
    span = Geometry(tuple(tensor.shape), tensor.stride()).span * tensor.itemsize
    start = max(0, first - GUARD_BYTES) // _ALIGNMENT_BYTES * _ALIGNMENT_BYTES
    return memory[start : first + span + GUARD_BYTES], (first - start) // tensor.itemsize


def call_through(path: str, ask: Callable[[], None], *operands: Any, **params: Any) -> Any:
    """The caller's end. `ask` has the other interpreter do its part."""
    given = dict([*enumerate(operands), *params.items()])
    tensors = {key: value.detach() for key, value in given.items() if torch.is_tensor(value)}
    regions = {key: _surroundings(tensor) for key, tensor in tensors.items()}
    sent = {
        key: (regions[key][0].clone(), regions[key][1], t.dtype, tuple(t.shape), t.stride())
        for key, t in tensors.items()
    }
    plain = {key: None if key in tensors else value for key, value in given.items()}
    torch.save((plain, sent), path)
    del sent
    ask()
    memories, returned = torch.load(path, weights_only=True)
    for key, memory in memories.items():
        regions[key][0].copy_(memory)
    return returned


class Receiver:
    """The other interpreter's end."""

    def __init__(self) -> None:
        self._memories: dict[int | str, torch.Tensor] = {}

    def apply(self, function: Function, accepted: dict[str, Any], fills: bool, path: str) -> None:
        given, sent = torch.load(path, weights_only=True)
        for key, (memory, offset, dtype, shape, strides) in sent.items():
            held = self._memories.get(key)
            if held is not None and (held.shape, held.device) == (memory.shape, memory.device):
                memory = held.copy_(memory)
            self._memories[key] = memory
            given[key] = memory.view(dtype).as_strided(shape, strides, offset)
        operands = [value for key, value in given.items() if isinstance(key, int)]
        returned = function(*operands, **{name: given[name] for name in accepted})
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        if not is_number(returned):
            results = results_of(returned, operands[0] if fills else None)
            copies = [result.clone() for result in results if result is not operands[0]]
            returned = copies[0] if len(copies) == 1 else copies or None
        torch.save(({key: self._memories[key] for key in sent}, returned), path)
