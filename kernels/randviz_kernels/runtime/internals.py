"""Every private name of torch's that the kernels use. Public ones cost microseconds a call."""

import sys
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

assert_async: Callable[[Tensor, str], None] = torch._assert_async
CPU_KEYS: Any = _C.DispatchKeySet(_C.DispatchKey.CPU)
DTENSOR_MODULE = "torch.distributed.tensor"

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
    """Whether nothing compiles, traces or transforms this call, or differentiates it forward."""
    return not (is_compiling() or is_observed() or _C._are_functorch_transforms_active())


def is_observed() -> bool:
    """By a dispatch mode, by torch.jit.trace or by forward-mode differentiation."""
    return bool(_dispatch_modes() or _is_jit_tracing()) or forward_ad._current_level >= 0


def matcher(tensors: tuple[Tensor, ...]) -> Callable[..., bool]:
    """One native test of whether other tensors are like these, as torch.compile's guards make it.

    It compares their types, dtypes, devices, sizes, strides and `requires_grad`, and the dispatch
    keys that they have in this thread, which show a lazy negation, a wrapper or inference mode.
    """
    options = {"dynamic_dims_sizes": None, "dynamic_dims_strides": None}
    check: Callable[..., bool] = _C._dynamo.guards.TensorGuards(*tensors, **options).check
    return check


def is_in_forward_mode() -> bool:
    return forward_ad._current_level >= 0


def is_in_backward() -> bool:
    return bool(_C._current_graph_task_id() >= 0)


def is_traced() -> bool:
    """By torch.jit.trace or make_fx."""
    return bool(_is_jit_tracing() or _C._get_dispatch_mode(_C._TorchDispatchModeKey.PROXY))


def has_tangent(x: Tensor) -> bool:
    return is_in_forward_mode() and forward_ad.unpack_dual(x).tangent is not None


def is_batched(x: Tensor) -> bool:
    """By `vmap`, or by autograd's `is_grads_batched`."""
    return is_from_torch_func(x) or bool(_C._functorch.is_legacy_batchedtensor(x))


def is_sharded(x: object) -> bool:
    """Whether it is a DTensor. There is none until their module has been imported."""
    return isinstance(x, getattr(sys.modules.get(DTENSOR_MODULE), "DTensor", ()))


def local_part(x: Any) -> Tensor:
    """A DTensor's own shard, outside autograd."""
    part: Tensor = x._local_tensor
    return part.detach()


def split_by(placement: Any, x: Tensor, parts: int) -> list[Tensor]:
    """The shards into which a placement cuts a tensor."""
    shards: list[Tensor] = placement._split_tensor(x, parts, with_padding=False)[0]
    return shards


def sharded_handlers() -> dict[Any, Callable[..., Any]]:
    """The table of operators for which DTensor calls `handler(op, args, kwargs)`."""
    dispatcher = sys.modules[DTENSOR_MODULE].DTensor._op_dispatcher
    handlers: dict[Any, Callable[..., Any]] = dispatcher._custom_op_handlers
    return handlers


def unregister(library: Any) -> None:
    library._destroy()


def hide_from_dynamo(function: Callable[..., Any]) -> None:
    """torch.compile will not trace it or what it calls. Unlike a wrapper, this costs nothing."""
    frames = _C._dynamo.eval_frame
    skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    frames.set_code_exec_strategy(function.__code__, skip)
