"""Where every sampler's call arrives: it is recognised, or else checked."""

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Generator, Tensor
from torch.compiler import is_compiling

from . import compiling, general, guards, keys, parameters, targets
from .guards import Validate
from .internals import increment_version, is_plainly_eager, is_sharded
from .keys import Key
from .plans import PLANS
from .repeats import is_ordinary, recall, remember

if TYPE_CHECKING:
    from .sampler import Sampler

# Only these may be in a plan's key: 1 + 0j equals 1, and is refused.
_NUMBERS = frozenset((int, float))


def fill(
    law: "Sampler",
    x: Tensor,
    params: tuple[Any, ...],
    generator: Generator | None,
    seed: int | None,
    validate: Validate = True,
    key: Key | None = None,
) -> Tensor:
    """Fill x from a law. A `key` that was drawn earlier stands in for the generator."""
    call: Any = None
    tensors: tuple[Tensor, ...] = (x,)
    if type(x) is Tensor and not is_compiling():
        if _NUMBERS.issuperset(map(type, params)) and (
            launch := recall((law, x.numel(), params), tensors) or _dense(law, x, params)
        ):
            launch(x.data_ptr(), keys.draw(x, generator, seed) if key is None else key)
            increment_version(tensors)
            return x
        call, tensors = _key_and_tensors(law, x, params, seed, validate)
        plan = call and recall(call, tensors)
        if plan and (addresses := plan.addresses(x, params)):
            key = keys.draw(x, generator, seed) if key is None else key
            plan.run(x, params, addresses, key, validate)
            return x

    if is_sharded(x):
        return _fill_shard(law, x, params, generator, seed, validate, key)
    guards.require_tensor("x", x)
    guards.require_no_grad("x", x)
    values = [parameters.read(law, n, value, x) for n, value in zip(law.names, params, strict=True)]
    if not is_compiling():
        plan = general.run(law, x, values, generator, seed, validate, key)
        # A tensor that was read as a number may hold another one next time.
        if call and plan and all(map(operator.is_, values, params)):
            remember(call, tensors, plan)
    elif generator is not None or type(key) is tuple or _too_large_for_an_operator(values):
        torch.compiler.disable(general.run)(law, x, values, generator, seed, validate, key)
    else:
        compiling.record(law.handle, x, values, seed, bool(validate), key)
    return x


def _fill_shard(*arguments: Any) -> Tensor:
    from . import sharded  # it imports torch's DTensor, which is slow to load

    run = torch.compiler.disable(sharded.fill) if is_compiling() else sharded.fill
    filled: Tensor = run(*arguments)
    return filled


def _key_and_tensors(
    law: "Sampler", x: Tensor, params: Sequence[Any], seed: int | None, validate: Validate
) -> tuple[Hashable, tuple[Tensor, ...]]:
    """For `recall`. The key is None if the call can have none."""
    numbers: list[float | None] = []
    tensors = [x]
    for value in params:
        if type(value) is Tensor:
            tensors.append(value)
            numbers.append(None)
        elif type(value) in _NUMBERS:
            numbers.append(value)
        else:
            return None, ()
    return (law, x.numel(), tuple(numbers), seed is None, validate), tuple(tensors)


def _dense(law: "Sampler", x: Tensor, params: Sequence[float]) -> Callable[..., None] | None:
    """A launcher for x, if it is contiguous and needs no further checks. All sizes share a plan."""
    if x.layout != torch.strided or x.is_nested or not x.is_contiguous():
        return None
    if not (is_plainly_eager() and is_ordinary(x)) or guards.is_locked(x):
        return None
    if not ((x.is_cuda or x.is_cpu) and (count := x.numel()) and guards.address(x, count)):
        return None
    variant = law, x.dtype, x.is_cuda, params
    for_size = PLANS.get(variant) or PLANS.keep(
        variant, targets.load(x.is_cuda, "sample").dense(law.recipe(x.dtype, params))
    )
    launch: Callable[..., None] = for_size(2 * count if x.is_complex() else count, x.get_device())
    remember((law, count, params), (x,), launch)
    return launch


def _too_large_for_an_operator(values: Sequence[Any]) -> bool:
    return any(type(value) is int and value >= 2**63 for value in values)
