"""Where every sampler's call arrives: it is recognised, or else checked."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Generator, Tensor
from torch.compiler import is_compiling

from . import compiling, general, guards, keys, parameters, targets
from .guards import Validate
from .internals import increment_version, is_plainly_eager, is_sharded
from .keys import Key
from .plans import PLANS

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
    # Small calls are all overhead, so the usual cases are recognised in as few steps as possible.
    if is_plainly_eager() and _is_ordinary(x) and not (x.is_inference() and guards.is_locked(x)):
        try:
            dense = _NUMBERS.issuperset(map(type, params)) and x.is_contiguous()
            plan = None if dense else _known_plan(law, x, params, seed, validate)
        except RuntimeError:  # a sparse or nested tensor, which has no strides
            dense, plan = False, None
        if dense:
            dtype, cuda, count = x.dtype, x.is_cuda, x.numel()
            if (cuda or x.is_cpu) and (address := guards.address(x, count)):
                call = law, dtype, cuda, params
                launch = PLANS.get(call) or PLANS.keep(call, _dense(*call))
                parts = 2 * count if dtype.is_complex else count
                launch(x, address, parts, keys.draw(x, generator, seed) if key is None else key)
                increment_version((x,))
                return x
        elif plan and (addresses := plan.addresses(x, params)):
            key = keys.draw(x, generator, seed) if key is None else key
            plan.run(x, params, addresses, key, validate)
            return x

    if is_sharded(x):
        return _fill_shard(law, x, params, generator, seed, validate, key)
    guards.require_tensor("x", x)
    guards.require_no_grad("x", x)
    values = [parameters.read(law, n, value, x) for n, value in zip(law.names, params, strict=True)]
    if not is_compiling():
        general.run(law, x, values, generator, seed, validate, key)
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


def _is_ordinary(x: Any) -> bool:
    """A plain tensor whose memory holds its values, and that autograd does not follow."""
    return type(x) is Tensor and not (x.requires_grad or x.is_neg() or x.is_conj())


def _known_plan(
    law: "Sampler", x: Tensor, params: Sequence[Any], seed: int | None, validate: Validate
) -> general.Plan | None:
    for value in params:
        if type(value) not in _NUMBERS and not _is_ordinary(value):
            return None
    return PLANS.get(general.likeness(law, (x, *params), seed is not None, validate))


def _dense(
    law: "Sampler", dtype: torch.dtype, cuda: bool, params: Sequence[float]
) -> Callable[..., None]:
    """A launcher for any contiguous output with these numbers."""
    launch: Callable[..., None] = targets.load(cuda, "sample").dense(law.recipe(dtype, params))
    return launch


def _too_large_for_an_operator(values: Sequence[Any]) -> bool:
    return any(type(value) is int and value >= 2**63 for value in values)
