"""Samplers inside torch.compile. With its key as an input, a call is a pure function."""

import itertools
from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from . import general, keys
from .recipes import Declaration

# An operator takes no Python objects, so a graph names its sampler by a handle.
_LAWS: WeakValueDictionary[str, Declaration] = WeakValueDictionary()
_numbers = itertools.count()


def register(law: Declaration) -> str:
    handle = f"{law.name}#{next(_numbers)}"
    _LAWS[handle] = law
    return handle


def record(
    handle: str, x: Tensor, params: Sequence[Any], seed: int | None, validate: bool, key: Any
) -> None:
    """Put a call in the graph that is being compiled."""
    if seed is not None or key is None:
        seed, key = seed_or_key(seed, x.device)
    torch.ops.randviz.fill_(x, handle, *apart(params), seed, key, validate)


def apart(values: Sequence[Any]) -> tuple[list[float], list[Tensor | None]]:
    """An operator's list holds numbers or tensors, so a mixture takes two. See `together`."""
    numbers = [0 if isinstance(v, Tensor) else v for v in values]
    return numbers, [v.detach() if isinstance(v, Tensor) else None for v in values]


def together(numbers: Sequence[float], tensors: Sequence[Tensor | None]) -> list[Any]:
    return [n if tensor is None else tensor for n, tensor in zip(numbers, tensors, strict=True)]


def seed_or_key(seed: int | None, device: torch.device) -> tuple[int | None, Tensor | None]:
    """An operator's two arguments for its randomness, of which one is None."""
    if seed is None:
        return None, keys.in_compiled_graph(device)
    seed = keys.checked_seed(seed)
    return seed - 2**64 if seed >= 2**63 else seed, None


def _fill(
    x: Tensor,
    handle: str,
    numbers: list[float],
    tensors: list[Tensor | None],
    seed: int | None,
    key: Tensor | None,
    validate: bool,
) -> None:
    general.run(_LAWS[handle], x, together(numbers, tensors), None, seed, validate, key)


torch.library.define(
    "randviz::fill_",
    "(Tensor(a!) x, str law, Scalar[] numbers, Tensor?[] tensors, SymInt? seed, Tensor? key, "
    "bool validate) -> ()",
)
torch.library.impl("randviz::fill_", ("cpu", "cuda"), _fill)
torch.library.register_fake("randviz::fill_", lambda *arguments: None)
