"""Fills with strides or tensor parameters, planned once for all calls that look alike."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import guards, parameters
from .recipes import Domain


class Fill(NamedTuple):
    """A checked call. Its tensors are the output, then the parameters at `places`.

    `launch(x, addresses, generator, seed, key)` says whether every element lay in its domain.
    """

    launch: Callable[..., bool]
    places: tuple[int, ...]
    spans: tuple[int, ...]
    domains: tuple[tuple[Domain, int], ...]

    def repeat(
        self, x: Tensor, params: Sequence[Any], generator: torch.Generator | None, seed: int | None
    ) -> bool:
        """Run a call with the same `likeness`, unless its memory needs a closer look."""
        if not (start := guards.address(x, self.spans[0])):
            return False
        addresses, end = [start], start + self.spans[0] * x.element_size()
        for place, span in zip(self.places, self.spans[1:], strict=True):
            address = guards.address(params[place], span)
            if not address or start - span * params[place].element_size() < address < end:
                return False
            addresses.append(address)
        valid = self.launch(x, addresses, generator, seed, None)
        torch._C._increment_version((x,))
        if not valid:
            parameters.require_domains([(domain, params[at]) for domain, at in self.domains])
        return True


def likeness(values: Sequence[Any]) -> tuple[Any, ...] | None:
    """All that the checks and the plan depend on, or None if a value is out of the ordinary."""
    facts: list[Any] = []
    for value in values:
        kind = type(value)
        if kind is float or kind is int:
            facts.append(value)
        elif kind is Tensor and not (value.requires_grad or value.is_neg() or value.is_conj()):
            facts.append((value.device, value.dtype, value.shape, value.stride()))
        else:
            return None
    return tuple(facts)
