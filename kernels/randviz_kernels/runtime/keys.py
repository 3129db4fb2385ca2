"""Where a call's Philox key and stream come from. No two calls on a generator share a stream."""

import operator
import threading

import torch
from torch import Tensor

from . import internals

# A key and a stream, or a tensor that will hold them when the kernel runs.
Key = tuple[int, int] | Tensor

# torch's CUDA kernels keep a thread number in the words that hold our stream, and never set this.
APART_FROM_TORCH = 2**63
# Reading and setting a CUDA generator's offset are two steps, and another thread's torch call may
# advance it between them. This jump must be the longer, or torch would use some offsets again.
# Attention with dropout advances furthest, by batch x heads x queries x keys. The offset wraps
# round after 2^23 jumps, and the 4 keeps it from then retracing its steps.
OFFSET_JUMP = 2**40 + 4


class _Buffer(threading.local):
    """Two words for a CPU generator to fill. Shared between threads, it would repeat keys."""

    def __init__(self) -> None:
        self.words = memoryview(bytearray(16)).cast("Q")
        with torch.inference_mode(False):
            self.tensor = torch.frombuffer(self.words, dtype=torch.int64)


_buffer = _Buffer()
_offset_lock = threading.Lock()


def draw(x: Tensor, generator: torch.Generator | None, seed: int | None) -> Key:
    """The key for one call that fills x."""
    if seed is not None:
        return from_seed(seed, generator)
    if x.is_cuda:
        return from_cuda(generator, x.get_device())
    buffer = _buffer
    if generator is None:
        buffer.tensor.random_()
    else:
        _require_generator(generator, "cpu")
        buffer.tensor.random_(generator=generator)
    words = buffer.words
    return words[0], words[1]


def in_compiled_graph(device: torch.device) -> Tensor:
    """A key that a compiled function draws afresh at each run.

    On a CPU, Inductor makes all the numbers of one `randint` from 32 bits, so this takes four.
    """
    a, b, c, d = (torch.randint(2**63 - 1, (), device=device) for _ in range(4))
    return torch.stack((a ^ b, c ^ d))


def from_seed(seed: int, generator: torch.Generator | None) -> tuple[int, int]:
    if generator is not None:
        raise ValueError("seed and generator were both given; pass one of them")
    return checked_seed(seed) % 2**64, 0


def checked_seed(seed: int) -> int:
    # Under torch.compile a changing seed is a symbolic int: `hasattr` cannot be traced on it, and
    # `index` would compile again for every value.
    if type(seed) is not int:
        if not hasattr(seed, "__index__"):
            raise TypeError(f"seed must be an integer, not {seed!r}")
        seed = operator.index(seed)
    if not -(2**63) <= seed < 2**64:
        raise ValueError(f"seed must fit in 64 bits, not {seed}")
    return seed


def from_cuda(generator: torch.Generator | None, index: int) -> Key:
    if generator is None:
        generator = torch.cuda.default_generators[index]
    else:
        _require_generator(generator, "cuda")
    if internals.current_stream(index) and capturing(index):  # the default stream skips a call
        # Drawn by torch, so that each replay of the graph draws it afresh.
        key = torch.empty(2, dtype=torch.int64, device=f"cuda:{index}")
        return key.random_(generator=generator)
    # `set_offset` also makes cuDNN rebuild its RNN dropout state, which is slow. This second handle
    # shares the generator's offset, but not that signal.
    handle = generator.graphsafe_get_state()
    with _offset_lock:
        offset = handle.get_offset()
        handle.set_offset((offset + OFFSET_JUMP) % APART_FROM_TORCH)
    return generator.initial_seed(), offset | APART_FROM_TORCH


def capturing(index: int) -> bool:
    """Whether that GPU's current stream is being captured in a graph."""
    if not internals.current_stream(index):  # the default stream cannot be
        return False
    if index == internals.current_gpu():
        return bool(internals.current_stream_is_capturing())
    with torch.cuda.device(index):
        return bool(internals.current_stream_is_capturing())


def _require_generator(generator: object, device: str) -> None:
    if not isinstance(generator, torch.Generator):
        raise TypeError(f"generator must be a torch.Generator, not {generator!r}")
    if generator.device.type != device:
        raise ValueError(
            f"generator is on {generator.device} but the tensor is on {device}; "
            f"use torch.Generator({device!r})"
        )
