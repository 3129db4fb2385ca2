"""Every private name of torch's that the kernels use. Public ones cost microseconds a call."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_compiling

_C: Any = torch._C

increment_version: Callable[[tuple[Tensor, ...]], None] = _C._increment_version
is_from_torch_func: Callable[[Tensor], bool] = _C._functorch.is_functorch_wrapped_tensor
_dispatch_modes, _is_jit_tracing = _C._len_torch_dispatch_stack, _C._is_tracing

# What compiled graphs allocate with. They skip the dispatcher, which is most of `torch.empty`.
empty_strided_cpu: Callable[..., Tensor] = _C._dynamo.guards._empty_strided_cpu
empty_strided_cuda: Callable[..., Tensor] = _C._dynamo.guards._empty_strided_cuda

# A build of torch for the CPU alone has none of these.
current_gpu: Any = getattr(_C, "_cuda_getDevice", None)
current_stream: Any = getattr(_C, "_cuda_getCurrentRawStream", None)
current_stream_is_capturing: Any = getattr(_C, "_cuda_isCurrentStreamCapturing", None)

# Through this library, torch's OpenMP can be reached.
LIBRARY: str = _C.__file__


def is_plainly_eager() -> bool:
    """Whether nothing is compiling, tracing or differentiating this call in forward mode."""
    busy = is_compiling() or _dispatch_modes() or _is_jit_tracing()
    return not busy and forward_ad._current_level < 0


def is_traced() -> bool:
    """By torch.jit.trace or make_fx."""
    return bool(_is_jit_tracing() or _C._get_dispatch_mode(_C._TorchDispatchModeKey.PROXY))


def has_tangent(x: Tensor) -> bool:
    return forward_ad._current_level >= 0 and forward_ad.unpack_dual(x).tangent is not None
