"""The few calls of CUDA's driver that the kernels make.

Triton's own launcher costs a microsecond more for each call, and needs a C compiler.
"""

import ctypes
import struct
import sys
import threading
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from functools import cache
from typing import Any

# More words than any kernel takes.
MOST_ARGUMENTS = 512
# A `CUlaunchConfig`: the grid, the block, the shared bytes, the stream, and no attributes.
_CONFIG = "7IQ16x"
# Triton appends up to two pointers to a kernel's parameters. Ours leave them null.
_HIDDEN = "16x"
# From cuda.h.
_MAX_DYNAMIC_SHARED_SIZE, _RELAXED_CAPTURE, _NON_BLOCKING = 8, 2, 1


class _Workspace(threading.local):
    """Where a thread lays out a launch: its configuration, and then its arguments."""

    def __init__(self) -> None:
        start = struct.calcsize(_CONFIG)
        words = ctypes.create_string_buffer(start + 8 * MOST_ARGUMENTS)
        first = ctypes.addressof(words) + start
        pointers = (c_void_p * MOST_ARGUMENTS)(*range(first, first + 8 * MOST_ARGUMENTS, 8))
        # ctypes passes a `byref` without converting it.
        self.parts = memoryview(words), byref(words), byref(pointers)


_workspace = _Workspace()


def load(compiled: Any, device: int, words: int) -> Callable[..., None]:
    """`run(programs, stream, arguments)`, for a compiled Triton kernel on the current GPU."""
    _enter_context(device)
    module, function = c_void_p(), c_void_p()
    threads, shared_bytes = 32 * compiled.metadata.num_warps, compiled.metadata.shared
    _call("cuModuleLoadData", byref(module), compiled.asm["cubin"])
    _call("cuModuleGetFunction", byref(function), module, compiled.name.encode())
    _call("cuFuncSetAttribute", function, _MAX_DYNAMIC_SHARED_SIZE, shared_bytes)
    pack, launch = (
        struct.Struct(f"{_CONFIG}{words}Q{_HIDDEN}").pack_into,
        _driver().cuLaunchKernelEx,
    )
    handle = c_void_p.from_param(function.value)

    def run(programs: int, stream: int, arguments: Sequence[int]) -> None:
        memory, config, pointers = _workspace.parts
        pack(memory, 0, programs, 1, 1, threads, 1, 1, shared_bytes, stream, *arguments)
        if status := launch(config, handle, pointers, None):
            if _enter_context(device):
                status = launch(config, handle, pointers, None)
            _check(status, f"launching {compiled.name}")

    return run


def zeros(device: int, size: int) -> int:
    """The address of so many zero bytes on the current GPU, which are never freed.

    They belong to none of torch's memory pools, and may be asked for while a graph is captured.
    """
    _enter_context(device)
    mode, address, stream = c_int(_RELAXED_CAPTURE), c_uint64(), c_void_p()
    _call("cuThreadExchangeStreamCaptureMode", byref(mode))
    try:
        _call("cuMemAlloc_v2", byref(address), c_size_t(size))
        _call("cuStreamCreate", byref(stream), _NON_BLOCKING)
        _call("cuMemsetD8Async", address, 0, c_size_t(size), stream)
        _call("cuStreamSynchronize", stream)
        _call("cuStreamDestroy_v2", stream)
    finally:
        _call("cuThreadExchangeStreamCaptureMode", byref(mode))
    return address.value


def _enter_context(device: int) -> bool:
    """Whether this thread had none, as a new one has until torch calls CUDA from it."""
    context, handle = c_void_p(), c_int()
    _call("cuCtxGetCurrent", byref(context))
    if context:
        return False
    _call("cuDeviceGet", byref(handle), device)
    _call("cuDevicePrimaryCtxRetain", byref(context), handle)
    _call("cuCtxSetCurrent", context)
    return True


def _call(name: str, *arguments: Any) -> None:
    _check(getattr(_driver(), name)(*arguments), name)


def _check(status: int, doing: str) -> None:
    if status:
        text = c_char_p(b"unknown")
        _driver().cuGetErrorString(status, byref(text))
        raise RuntimeError(f"CUDA error {status} in {doing}: {(text.value or b'').decode()}")


@cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
