"""How a kernel reports a bad parameter: it stores 1 in a word of 32 bits."""

import threading
from ctypes import addressof, c_int32

import torch
from torch import Tensor

from ...runtime import internals, keys
from ...runtime.guards import ON_DEVICE, Validate

_own = threading.local()
_on_devices: dict[int, tuple[Tensor, Tensor]] = {}


class Flag:
    """For one launch. `address` is 0 if nothing will look at it."""

    def __init__(self, device: int, validate: Validate) -> None:
        self._device, self._word, self._alarm, self.address = device, None, None, 0
        if validate == ON_DEVICE:
            word, self._alarm = _on_devices.get(device) or _on_device(device)
            self.address = word.data_ptr()
        elif validate and not keys.capturing(device):
            self._word = lowered()
            self.address = addressof(self._word)

    def stayed_down(self) -> bool:
        if self._alarm is not None:
            internals.assert_async(self._alarm, "a sampler's parameter or weight is out of range")
        return self._word is None or not is_raised(self._word, self._device)


def lowered() -> c_int32:
    """This thread's word of pinned memory. Every GPU reaches it, with no fill or copy."""
    if not hasattr(_own, "flag"):
        _own.memory = torch.empty((), dtype=torch.int32, device="cpu", pin_memory=True)
        _own.flag = c_int32.from_address(_own.memory.data_ptr())
    flag: c_int32 = _own.flag
    flag.value = 0
    return flag


def is_raised(flag: c_int32, device: int) -> bool:
    torch.cuda.current_stream(device).synchronize()
    return bool(flag.value)


def _on_device(device: int) -> tuple[Tensor, Tensor]:
    """A word of ones, and a byte of it that the kernel's store clears.

    It never needs resetting, since a failed assertion ends the process's use of the GPU.
    """
    word = torch.full((4,), 255, dtype=torch.uint8, device=f"cuda:{device}")
    if keys.capturing(device):  # the graph owns this memory
        return word, word[1]
    return _on_devices.setdefault(device, (word, word[1]))
