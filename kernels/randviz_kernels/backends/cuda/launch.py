"""Compiling generated Triton source, and launching it with as little Python as possible.

Every argument is a 64-bit integer, addresses included, and the source itself says what is aligned.
A kernel therefore has one compiled form, and Triton's search for a specialisation is skipped.
"""

import hashlib
import linecache
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

try:
    import triton
except ImportError as error:
    raise ImportError("the CUDA kernels need Triton: pip install triton") from error
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from ...runtime.internals import current_gpu, current_stream
from . import driver

_lock = threading.Lock()
# The code on each GPU, by a hash of its source. None is unloaded: a CUDA graph may still hold it.
_code: dict[tuple[Any, ...], Callable[..., None]] = {}


@dataclass(eq=False)
class Program:
    """A module of Triton source and the name of its kernel. `scope` is what it may call."""

    name: str
    text: str
    warps: int
    scope: dict[str, Any] = field(default_factory=dict)
    most_registers: int | None = None
    loaded: dict[int, Callable[..., None]] = field(default_factory=dict)

    def define(self) -> Any:
        # Triton reads a function's source through `inspect`, which looks in the line cache.
        file = f"{self.name}_{hashlib.sha256(self.text.encode()).hexdigest()[:12]}.py"
        linecache.cache[file] = len(self.text), None, self.text.splitlines(keepends=True), file
        scope = {"__name__": __name__, "triton": triton, "tl": tl, **self.scope}
        exec(compile(self.text, file, "exec"), scope)
        return scope[self.name]

    def compile(self, capability: int) -> Any:
        """For GPUs of a compute capability, such as 90."""
        kernel = self.define()
        # Fusing at the compiler's choice could round one formula differently in two kernels.
        options = {"num_warps": self.warps, "num_stages": 1, "enable_fp_fusion": False}
        options |= {"maxnreg": self.most_registers} if self.most_registers else {}
        source = ASTSource(kernel, dict.fromkeys(kernel.arg_names, "u64"))
        return triton.compile(source, target=GPUTarget("cuda", capability, 32), options=options)

    def launch(self, device: int, programs: int, arguments: Sequence[int]) -> None:
        """Run on that device's current stream."""
        if device != current_gpu():
            with torch.cuda.device(device):
                self.launch(device, programs, arguments)
            return
        run = self.loaded.get(device) or self._load(device, len(arguments))
        run(programs, current_stream(device), arguments)

    def _load(self, device: int, words: int) -> Callable[..., None]:
        key = device, hashlib.sha256(self.text.encode()).digest(), self.warps, self.most_registers
        with _lock:
            if key not in _code:
                major, minor = torch.cuda.get_device_capability(device)
                _code[key] = driver.load(self.compile(10 * major + minor), device, words)
        return self.loaded.setdefault(device, _code[key])
