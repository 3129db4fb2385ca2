"""From a law and a tensor to a kernel launch: the checks, the key and the layout."""

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from . import guards, keys, layout, memo, parameters, targets
from .dtypes import require_dtype
from .fills import Fill, likeness
from .keys import Key
from .laws import LAWS
from .recipes import Recipe

# Launchers for dense calls that have been checked before, by law, dtype, device type and
# parameters. The types of up to two parameters count too: 1 + 0j equals 1, and is refused.
_known: dict[tuple[Any, ...], Callable[..., None]] = {}
# The same for other calls, by law, whether there is a seed, and likeness.
_known_fills: dict[tuple[Any, ...], Fill] = {}
_increment_version = torch._C._increment_version


def fill(
    law: str,
    x: Tensor,
    params: tuple[Any, ...],
    generator: torch.Generator | None,
    seed: int | None,
) -> Tensor:
    """Fill x from a law."""
    alike = None
    # Small calls are all overhead, so the usual cases are recognised in as few steps as possible.
    if guards.is_plainly_eager() and type(x) is Tensor:
        dtype, cuda = x.dtype, x.is_cuda
        try:
            call = law, dtype, cuda, params, type(params[0]), type(params[-1])
            dense = call[4] is not Tensor and call[5] is not Tensor and x.is_contiguous()
            if dense:
                launch, count = _known.get(call), x.numel()
                address = (cuda or x.is_cpu) and guards.address(x, count)
            else:
                address, alike = 0, likeness((x, *params))
        except (TypeError, IndexError, RuntimeError):  # unhashable, no parameters or no memory
            address = 0
        if (
            address
            and not (x.requires_grad or x.is_neg() or (dtype.is_complex and x.is_conj()))
            and (launch := launch or _learn(call))
        ):
            launch(x, address, count << dtype.is_complex, generator, seed)
            _increment_version((x,))
            return x
        known = _known_fills.get((law, seed is None, alike))
        if known and known.repeat(x, params, generator, seed):
            return x

    guards.require_tensor("x", x)
    guards.require_no_grad("x", x)
    values = [
        parameters.read(law, name, value, x)
        for name, value in zip(LAWS[law].parameters, params, strict=True)
    ]
    if not is_compiling():
        planned = run(law, x, values, generator, seed)
        if alike and planned and all(map(operator.eq, map(type, values), map(type, params))):
            memo.remember(_known_fills, (law, seed is None, alike), planned)
    elif generator is not None or any(type(v) is int and v >= 2**63 for v in values):
        torch.compiler.disable(run)(law, x, values, generator, seed)
    else:
        _record(law, x, values, seed)
    return x


def _learn(call: tuple[Any, ...]) -> Callable[..., None] | None:
    law, dtype, cuda, params, *kinds = call
    if len(params) > len(kinds) or not {float, int}.issuperset(kinds):
        return None
    launch: Callable[..., None] = targets.load(cuda, "sample").dense(prepare(law, dtype, *params))
    return memo.remember(_known, call, launch)


@lru_cache(maxsize=memo.MOST)
def prepare(law: str, dtype: torch.dtype, *params: float | torch.dtype) -> Recipe:
    declaration, allowed, *_ = LAWS[law]
    require_dtype(law, dtype, allowed)
    # The caches cannot tell -0.0 from 0.0, so the recipe must not.
    return declaration(dtype, *(p + 0.0 if type(p) is float else p for p in params))


def run(
    law: str,
    x: Tensor,
    params: Sequence[Any],
    generator: torch.Generator | None,
    seed: int | None,
    key: Key | None = None,
) -> Fill | None:
    """The general case: any strides, and tensors as parameters. Returns a plan to reuse, if any."""
    names = LAWS[law].parameters
    places = tuple(i for i, value in enumerate(params) if isinstance(value, Tensor))
    recipe = prepare(law, x.dtype, *(v.dtype if isinstance(v, Tensor) else v for v in params))
    if x.is_meta or not x.numel():
        return None
    guards.require_memory("x", x)
    for place in places:
        guards.require_memory(names[place], params[place])
    if not x.is_contiguous() and layout.overlaps_itself(x):
        raise ValueError(
            f"x overlaps itself (shape {tuple(x.shape)}, strides {x.stride()}); fill x.clone()"
        )
    if x.is_neg() or x.is_conj():
        plain = torch.empty_like(x)
        run(law, plain, params, generator, seed, key)
        x.copy_(plain)
        return None

    tensors = [params[place] for place in places]
    domains = tuple(
        (p.domain, names.index(p.domain.name)) for p in recipe.kernel.parameters if p.domain
    )
    checked = [(domain, params[place]) for domain, place in domains]
    shared = [layout.may_share_memory(x, tensor) for tensor in tensors]
    if any(shared):  # the kernel's own check would come after the input is lost
        parameters.require_domains(checked)
    out = torch.view_as_real(x) if x.is_complex() else x
    operands = [out, *(parameters.operand(*pair, x) for pair in zip(tensors, shared, strict=True))]
    # A seed promises the same values at any strides. Otherwise memory order is faster.
    strides = tuple(t.stride() for t in operands)
    launch = _launcher(x.is_cuda, recipe, out.shape, strides, reorder=seed is None)
    valid = launch(x, [t.data_ptr() for t in operands], generator, seed, key)
    _increment_version((x,))
    if any(shared):
        return None
    if not valid:
        parameters.require_domains(checked)
    return Fill(launch, places, tuple(map(layout.span, (x, *tensors))), domains)


@lru_cache(maxsize=memo.MOST)
def _launcher(
    cuda: bool,
    recipe: Recipe,
    shape: Sequence[int],
    strides: Sequence[Sequence[int]],
    reorder: bool,
) -> Callable[..., bool]:
    """Kept for the calls that are checked every time: parameters, aliases and compiled graphs."""
    axes = layout.common_axes(shape, strides, reorder)
    launch: Callable[..., bool] = targets.load(cuda, "sample").strided(recipe, axes)
    return launch


def _record(law: str, x: Tensor, params: Sequence[Any], seed: int | None) -> None:
    """Put the call in torch.compile's graph. With its key as an input it is a pure function."""
    tensors = [v if isinstance(v, Tensor) else None for v in params]
    numbers = [0 if isinstance(v, Tensor) else v for v in params]
    key = None
    if seed is None:
        key = torch.randint(2**63 - 1, (2,), device=x.device)
    else:
        seed = keys.checked_seed(seed)
        seed = seed - 2**64 if seed >= 2**63 else seed
    torch.ops.randviz.fill_(x, law, numbers, tensors, seed, key)


torch.library.define(
    "randviz::fill_",
    "(Tensor(a!) x, str law, Scalar[] numbers, Tensor?[] tensors, SymInt? seed, Tensor? key) -> ()",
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
