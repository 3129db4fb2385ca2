"""Where a call's Philox key and stream come from. No two calls on a generator share a stream."""

import operator
import threading

import torch
from torch import Tensor

# A key and a stream, or a tensor that will hold them when the kernel runs.
Key = tuple[int, int] | Tensor

# torch's CUDA kernels keep a thread number in the words that hold our stream, and never set this.
APART_FROM_TORCH = 2**63
# Reading and setting a CUDA generator's offset are two steps. This jump is longer than anything
# another thread's torch calls could draw between them, so the offset never moves back.
OFFSET_JUMP = 2**24


class _Buffer(threading.local):
    """Two words for a CPU generator to fill. Shared between threads, it would repeat keys."""

    def __init__(self) -> None:
        self.words = memoryview(bytearray(16)).cast("Q")
        with torch.inference_mode(False):
            self.tensor = torch.frombuffer(self.words, dtype=torch.int64)


_buffer = _Buffer()
_offset_lock = threading.Lock()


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


def from_cpu(generator: torch.Generator | None) -> tuple[int, int]:
    buffer = _buffer
    if generator is None:
        buffer.tensor.random_()
    else:
        _require_generator(generator, "cpu")
        buffer.tensor.random_(generator=generator)
    words = buffer.words
    return words[0], words[1]


def from_cuda(generator: torch.Generator | None, index: int) -> Key:
    if generator is None:
        generator = torch.cuda.default_generators[index]
    else:
        _require_generator(generator, "cuda")
    if capturing(index):
        return on_device(torch.device("cuda", index), generator)
    with _offset_lock:
        offset = generator.get_offset()
        generator.set_offset((offset + OFFSET_JUMP) % 2**64)
    return generator.initial_seed(), offset | APART_FROM_TORCH


def capturing(index: int) -> bool:
    """Whether that GPU's current stream is being captured in a graph."""
    if not torch._C._cuda_getCurrentRawStream(index):  # the default stream cannot be
        return False
    if index == torch._C._cuda_getDevice():
        return torch._C._cuda_isCurrentStreamCapturing()
    with torch.cuda.device(index):
        return torch._C._cuda_isCurrentStreamCapturing()


def on_device(device: torch.device, generator: torch.Generator | None = None) -> Tensor:
    """A key drawn by torch, which a CUDA graph or a compiled function draws afresh at each run."""
    return torch.empty(2, dtype=torch.int64, device=device).random_(generator=generator)


def _require_generator(generator: object, device: str) -> None:
    if not isinstance(generator, torch.Generator):
        raise TypeError(f"generator must be a torch.Generator, not {generator!r}")
    if generator.device.type != device:
        raise ValueError(
            f"generator is on {generator.device} but the tensor is on {device}; "
            f"use torch.Generator({device!r})"
        )
