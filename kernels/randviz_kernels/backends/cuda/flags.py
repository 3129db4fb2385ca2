"""How a kernel reports a bad parameter: a word of pinned memory, which needs no fill or copy."""

import threading
from ctypes import c_int32

import torch

_own = threading.local()


def lowered() -> c_int32:
    """This thread's flag. Every GPU reaches it at its host address."""
    if not hasattr(_own, "flag"):
        _own.memory = torch.empty((), dtype=torch.int32, device="cpu", pin_memory=True)
        _own.flag = c_int32.from_address(_own.memory.data_ptr())
    flag: c_int32 = _own.flag
    flag.value = 0
    return flag


def is_raised(flag: c_int32, device: int) -> bool:
    torch.cuda.current_stream(device).synchronize()
    return bool(flag.value)
