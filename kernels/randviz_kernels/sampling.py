"""From a law and a tensor to a kernel launch: the checks, the key and the layout."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from . import guards, keys, layout, targets
from .dtypes import FLOATS, INTEGERS, require_dtype
from .keys import Key
from .laws import LAWS
from .recipes import Domain, Recipe

# Launchers for calls that have been checked before, by law, dtype, parameters and device type.
_known: dict[tuple[Any, ...], Callable[..., None]] = {}
MOST_KNOWN = 1024
_increment_version = torch._C._increment_version


def fill(
    law: str,
    x: Tensor,
    params: tuple[Any, ...],
    generator: torch.Generator | None,
    seed: int | None,
) -> Tensor:
    """Fill x from a law."""
    # Small calls are all overhead, so the usual case is recognised in as few steps as possible.
    if not is_compiling() and type(x) is Tensor and forward_ad._current_level < 0:
        dtype, cuda = x.dtype, x.is_cuda
        try:
            launch = _known.get((law, dtype, params, cuda))
            address = (cuda or x.is_cpu) and x.is_contiguous() and x.data_ptr()
        except (TypeError, RuntimeError):  # unhashable, or without memory: the checks below say so
            address = 0
        if (
            address
            and not (x.requires_grad or x.is_neg() or (dtype.is_complex and x.is_conj()))
            and (launch := launch or _learn(law, dtype, params, cuda))
        ):
            launch(x, address, x.numel() << dtype.is_complex, generator, seed)
            _increment_version((x,))
            return x

    guards.require_tensor("x", x)
    guards.require_no_grad("x", x)
    values = [
        _parameter(law, name, value, x)
        for name, value in zip(LAWS[law].parameters, params, strict=True)
    ]
    if not is_compiling():
        run(law, x, values, generator, seed)
    elif generator is not None or any(type(v) is int and v >= 2**63 for v in values):
        torch.compiler.disable(run)(law, x, values, generator, seed)  # type: ignore[no-untyped-call]
    else:
        _record(law, x, values, seed)
    return x


def _learn(
    law: str, dtype: torch.dtype, params: tuple[Any, ...], cuda: bool
) -> Callable[..., None] | None:
    if not {float, int}.issuperset(map(type, params)):
        return None
    if len(_known) >= MOST_KNOWN:
        _known.clear()
    launch: Callable[..., None] = targets.load(cuda, "sample").dense(prepare(law, dtype, *params))
    _known[law, dtype, params, cuda] = launch
    return launch


@lru_cache(maxsize=1024)
def prepare(law: str, dtype: torch.dtype, *params: float | torch.dtype) -> Recipe:
    declaration, allowed, *_ = LAWS[law]
    require_dtype(law, dtype, allowed)
    return declaration(dtype, *params)


def run(
    law: str,
    x: Tensor,
    params: Sequence[Any],
    generator: torch.Generator | None,
    seed: int | None,
    key: Key | None = None,
) -> None:
    """The general case: any strides, and tensors as parameters."""
    named = zip(LAWS[law].parameters, params, strict=True)
    tensors = {name: v for name, v in named if isinstance(v, Tensor)}
    kinds = (v.dtype.to_real() if isinstance(v, Tensor) else v for v in params)
    recipe = prepare(law, x.dtype, *kinds)
    if x.is_meta or not x.numel():
        return
    for name, tensor in {"x": x, **tensors}.items():
        guards.require_memory(name, tensor)
    if not x.is_contiguous() and layout.overlaps_itself(x):
        raise ValueError(
            f"x overlaps itself (shape {tuple(x.shape)}, strides {x.stride()}); fill x.clone()"
        )
    if x.is_neg() or x.is_conj():
        plain = torch.empty_like(x)
        run(law, plain, params, generator, seed, key)
        x.copy_(plain)
        return

    checked = [(p.domain, tensors[p.domain.name]) for p in recipe.kernel.parameters if p.domain]
    if any(layout.may_share_memory(x, tensor) for tensor in tensors.values()):
        _require_domains(checked)  # the kernel's own check would come after the input is lost
    out = torch.view_as_real(x) if x.is_complex() else x
    operands = [out, *(_operand(tensor, x) for tensor in tensors.values())]
    axes = layout.axes_of(out.shape, *(operand.stride() for operand in operands))
    # A seed promises the same values at any strides. Otherwise memory order is faster.
    axes = layout.merged(layout.memory_order(axes) if seed is None else axes)
    axes = axes or [layout.Axis(1, (1,) * len(operands))]
    valid = targets.load(x.is_cuda, "sample").strided(recipe, operands, axes, generator, seed, key)
    _increment_version((x,))
    if not valid:
        _require_domains(checked)


def _parameter(law: str, name: str, value: Any, x: Tensor) -> Any:
    """A plain number, or a tensor that broadcasts to x."""
    if isinstance(value, (float, Real)):
        return int(value) if isinstance(value, Integral) else float(value)
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    guards.require_tensor(name, value)
    guards.require_no_grad(name, value)
    takes_tensors = LAWS[law].takes_tensors
    if value.dim() == 0 and (not takes_tensors or (value.is_cpu and not x.is_cpu)):
        return _parameter(law, name, value.item(), x)
    if not takes_tensors:
        raise TypeError(f"{name} must be a number, not a tensor of shape {tuple(value.shape)}")
    if value.device != x.device:
        raise ValueError(f"{name} is on {value.device}; move it to the output's device {x.device}")
    sizes = zip(reversed(value.shape), reversed(x.shape), strict=False)
    if value.dim() > x.dim() or any(have != 1 and have != need for have, need in sizes):
        raise ValueError(
            f"{name} has shape {tuple(value.shape)}; it must expand to {tuple(x.shape)}"
        )
    if name == "mean" and x.is_complex():
        return value.to(x.dtype)
    require_dtype(name, value.dtype, (*FLOATS, *INTEGERS, torch.bool))
    return value


def _operand(tensor: Tensor, x: Tensor) -> Tensor:
    """A parameter with the shape of x's real view, safe to read while x is written."""
    tensor = tensor.resolve_conj().resolve_neg()
    if layout.may_share_memory(x, tensor) and not (
        layout.same_elements(x, tensor.expand(x.shape)) and tensor.is_complex() == x.is_complex()
    ):
        tensor = tensor.clone()
    if not x.is_complex():
        return tensor if tensor.shape == x.shape else tensor.expand(x.shape)
    return (torch.view_as_real(tensor) if tensor.is_complex() else tensor[..., None]).expand(
        *x.shape, 2
    )


def _require_domains(checked: Sequence[tuple[Domain, Tensor]]) -> None:
    for (name, low, high), tensor in checked:
        if tensor.is_cuda and keys.capturing(tensor.get_device()):
            continue
        for extreme in torch.stack(torch.aminmax(tensor)).tolist():
            if not low <= extreme <= high:
                raise ValueError(f"{name} must be from {low} to {high} throughout, not {extreme}")


def _record(law: str, x: Tensor, params: Sequence[Any], seed: int | None) -> None:
    """Put the call in torch.compile's graph. With its key as an input it is a pure function."""
    tensors = [v if isinstance(v, Tensor) else None for v in params]
    numbers = [0 if isinstance(v, Tensor) else v for v in params]
    key = None
    if seed is None:
        key = torch.randint(2**63 - 1, (2,), device=x.device)
    else:
        seed = (keys.from_seed(seed, None)[0] + 2**63) % 2**64 - 2**63
    torch.ops.randviz.fill_(x, law, numbers, tensors, seed, key)


torch.library.define(
    "randviz::fill_",
    "(Tensor(a!) x, str law, Scalar[] numbers, Tensor?[] tensors, int? seed, Tensor? key) -> ()",
)


def _fill_op(
    x: Tensor,
    law: str,
    numbers: list[float],
    tensors: list[Tensor | None],
    seed: int | None,
    key: Tensor | None,
) -> None:
    params = [n if tensor is None else tensor for n, tensor in zip(numbers, tensors, strict=True)]
    run(law, x, params, None, seed, key)


torch.library.impl("randviz::fill_", ("cpu", "cuda"), _fill_op)
torch.library.register_fake("randviz::fill_", lambda *arguments: None)
