"""A case's first calls: they compile it, and show what it returns, touches and leaves running."""

import threading
import time
from dataclasses import dataclass
from typing import Any

import torch

from randviz.errors import InputError
from randviz.operations.operation import Function
from randviz.timing.buffers import Buffers, Operands, arguments
from randviz.timing.layouts import distinct_bytes
from randviz.timing.memory import peak_memory
from randviz.timing.returns import is_number, results_of, shares_memory, waiting
from randviz.timing.sample import Footprint

_MARK = 0xFF  # in every byte: NaN in any float type
_WATCHED = 64  # about this many elements of a result, spread from its first to its last
_BRIEF_WAIT_S, _LONG_WAIT_S, _JOIN_S = 50e-6, 5e-3, 0.2
_SCALAR_BYTES = 2**10  # up to this is not reported: torch makes a tensor of each number


@dataclass(frozen=True)
class FirstCalls:
    function: Function  # it waits for its result
    footprint: Footprint
    second_s: float  # on the host, with the memory profiler running


def first_calls(
    function: Function, buffers: Buffers, placed: Operands, params: dict[str, Any], fills: bool
) -> FirstCalls:
    def next_call() -> tuple[list[Any], dict[str, Any]]:
        operands, tensors = arguments(buffers.next_slot(placed))
        return operands, params | {name: tensors[name] for name in tensors if name in params}

    operands, keywords = next_call()
    function = waiting(function, function(*operands, **keywords))
    operands, keywords = next_call()
    tensors = [v for v in (*operands, *keywords.values()) if isinstance(v, torch.Tensor)]
    out, on_gpu = operands[0] if fills else None, any(tensor.is_cuda for tensor in tensors)
    marks = None if out is None else _watched(out).fill_(_MARK)
    threads = {*threading.enumerate()}
    with peak_memory(on_gpu) as peak:
        start = time.perf_counter()
        returned = function(*operands, **keywords)
        second_s = time.perf_counter() - start
        results = results_of(returned, out)
        if not is_number(returned):
            seen = [_look(result) for result in results]
    if not is_number(returned):
        unwritten = marks is not None and results[0] is out and _has_marks(seen[0])
        _refuse_if_still_writing(results, seen, unwritten, threads)

    inputs = [tensor for tensor in tensors if tensor is not out and tensor.layout == torch.strided]
    # An expanded parameter is one value, which counts for nothing.
    read = sum(distinct_bytes(t) for t in inputs if any(t.stride()) or t.numel() == 1)
    sizes = [r.numel() * (tensors[0] if is_number(returned) else r).itemsize for r in results]
    own = [
        r for r in results if not any(shares_memory(r, t) for t in (*inputs, out) if t is not None)
    ]
    extra = peak.bytes - sum(map(distinct_bytes, own))
    cold = read + (sizes[0] if results[0] is out else 0)
    shapes = tuple(tuple(result.shape) for result in results)
    footprint = Footprint(read, sum(sizes), cold, extra * (extra > _SCALAR_BYTES), shapes)
    return FirstCalls(function, footprint, second_s)


def _watched(tensor: torch.Tensor) -> torch.Tensor:
    """A view of the bytes of a few elements, which end with the last."""
    index, share = [], round(_WATCHED ** (1 / max(tensor.dim(), 1)))
    for size in tensor.shape:
        step = max(1, (size - 1) // max(share - 1, 1))
        index.append(slice((size - 1) % step, None, step))
    few = tensor.resolve_conj().resolve_neg()[tuple(index)].unsqueeze(-1)
    return few.as_strided(few.shape, (*few.stride()[:-1], 1)).view(torch.uint8)


def _look(result: torch.Tensor) -> list[Any]:
    if result.is_cuda:
        torch.cuda.synchronize()
    return _watched(result).tolist()


def _has_marks(seen: list[Any]) -> bool:
    if seen and isinstance(seen[0], list):
        return any(map(_has_marks, seen))
    return set(seen) == {_MARK}


def _refuse_if_still_writing(
    results: tuple[torch.Tensor, ...],
    seen: list[Any],
    unwritten: bool,
    earlier: set[threading.Thread],
) -> None:
    """Work that is left to another thread would be timed as free."""
    for thread in {*threading.enumerate()} - earlier:
        if not isinstance(thread, threading._DummyThread):  # a native thread, which has no join
            thread.join(_JOIN_S)
    likely = unwritten or threading.active_count() > 1
    time.sleep(_LONG_WAIT_S if likely else _BRIEF_WAIT_S)
    if [_look(result) for result in results] != seen:
        raise InputError(
            "its result changed after it had returned, so its time would leave that work out; "
            "wait for the threads that it starts"
        )
