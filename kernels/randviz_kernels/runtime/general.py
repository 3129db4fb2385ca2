"""Filling a tensor with any strides, from parameters that may be tensors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Generator, Tensor

from ..dtypes import dtype_name
from . import guards, keys, layout, parameters, targets
from .guards import ON_DEVICE, Validate
from .internals import increment_version
from .keys import Key
from .plans import PLANS
from .recipes import Declaration, Recipe


class Plan(NamedTuple):
    """For all calls that look alike.

    `launch(x, addresses, key, validate)` returns False if it found a bad parameter. `sources` has
    each tensor parameter's place in the call, and the elements and bytes that it spans.
    """

    law: Declaration
    recipe: Recipe
    launch: Callable[..., bool]
    out_bytes: int
    sources: tuple[tuple[int, int, int], ...]

    def addresses(self, x: Tensor, params: Sequence[Any]) -> list[int] | None:
        """None if a parameter has lost its memory, or may share the output's."""
        start = x.data_ptr()
        addresses, end = [start], start + self.out_bytes
        for place, span, size in self.sources:
            address = guards.address(params[place], span)
            if not address or start - size < address < end:
                return None
            addresses.append(address)
        return addresses

    def run(
        self,
        x: Tensor,
        params: Sequence[Any],
        addresses: Sequence[int],
        key: Key,
        validate: Validate,
    ) -> None:
        valid = self.launch(x, addresses, key, validate)
        increment_version((x,))
        if not valid:
            parameters.require_rules(self.law, self.recipe.rules, params)


def run(
    law: Declaration,
    x: Tensor,
    params: Sequence[Any],
    generator: Generator | None,
    seed: int | None,
    validate: Validate,
    key: Key | None = None,
) -> Plan | None:
    """Fill x from parameters that `parameters.read` has passed.

    Returns the plan, if it serves a repeat of the call as it is.
    """
    if x.is_meta or not x.numel():
        law.recipe(x.dtype, params, validate)
        return None
    guards.require_memory("x", x)
    if guards.is_locked(x):
        raise RuntimeError(
            "x is an inference tensor, which cannot be changed outside inference mode; "
            "use torch.inference_mode() or fill x.clone()"
        )
    params = list(params)
    for place, value in enumerate(params):
        if isinstance(value, Tensor):
            guards.require_memory(law.names[place], value)
            params[place] = value.resolve_conj().resolve_neg()
    if x.is_neg() or x.is_conj():
        _refuse_overlap(x)
        plain = torch.empty_like(x)
        run(law, plain, params, generator, seed, validate, key)
        x.copy_(plain)
        return None

    # A seed promises the same values at any strides. Otherwise memory order is faster.
    facts = [
        (v.device, v.dtype, v.shape, v.stride()) if isinstance(v, Tensor) else v
        for v in (x, *params)
    ]
    call = law, seed is not None, validate, *facts
    plan: Plan = PLANS.get(call) or PLANS.keep(
        call, _plan(law, x, params, seed is not None, validate)
    )
    kernel, _, places, rules = plan.recipe
    shared = [place for place in places if layout.may_share_memory(x, params[place])]
    # A retry reads its parameters again, after the first attempt has been written.
    if unsafe := [p for p in shared if kernel.retry or not parameters.is_in_place(params[p], x)]:
        copies = [value.clone() if p in unsafe else value for p, value in enumerate(params)]
        run(law, x, copies, generator, seed, validate, key)
        return None
    if shared and validate and validate != ON_DEVICE:
        # The kernel's own check would come after the input is lost.
        parameters.require_rules(law, rules, params)
        validate = False
    addresses = [x.data_ptr(), *(params[place].data_ptr() for place in places)]
    key = keys.draw(x, generator, seed) if key is None else key
    plan.run(x, params, addresses, key, validate)
    return None if shared else plan


def _plan(
    law: Declaration, x: Tensor, params: Sequence[Any], in_index_order: bool, validate: Validate
) -> Plan:
    recipe = law.recipe(x.dtype, params, validate)
    if recipe.rules and not validate and x.dtype in (torch.bool, torch.uint8):
        raise ValueError(
            f"validate=False marks a bad parameter with an impossible value, and "
            f"{dtype_name(x.dtype)} has none; fill a signed or float type"
        )
    _refuse_overlap(x)
    tensors = [x, *(params[place] for place in recipe.places)]
    shape = (*x.shape, 2) if x.is_complex() else x.shape
    strides = [parameters.strides(tensor, x) for tensor in tensors]
    axes = layout.common_axes(shape, strides, reorder=not in_index_order)
    launch = targets.load(x.is_cuda, "sample").strided(recipe, axes)
    spans = [(layout.span(t), layout.span(t) * t.element_size()) for t in tensors]
    sources = tuple((place, *span) for place, span in zip(recipe.places, spans[1:], strict=True))
    return Plan(law, recipe, launch, spans[0][1], sources)


def _refuse_overlap(x: Tensor) -> None:
    if not x.is_contiguous() and layout.overlaps_itself(x):
        raise ValueError(
            f"x overlaps itself (shape {tuple(x.shape)}, strides {x.stride()}); fill x.clone()"
        )
