"""Filling a DTensor. Each rank draws its own shard of what one device would draw."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Generator, Tensor, distributed
from torch.distributed.tensor import DTensor, Replicate, Shard

from . import guards, internals, keys, layout, parameters
from .guards import Validate
from .keys import Key
from .recipes import Declaration
from .shards import Box, fill_box

# What the other ranks hold of a tensor whose parts are still to be added or multiplied.
_NEUTRAL = {"sum": 0, "product": 1}


def fill(
    law: Declaration,
    x: Any,
    params: Sequence[Any],
    generator: Generator | None,
    seed: int | None,
    validate: Validate,
    key: Key | None,
) -> Any:
    """Every rank of x's mesh must make the same call."""
    guards.require_no_grad("x", x)
    local = [_local(law, name, value, x) for name, value in zip(law.names, params, strict=True)]
    # As on one device, a generator's values go in memory order.
    order = layout.dimension_order(x)[0] if seed is None else range(x.dim())
    _fill(law, x, local, order, validate, agreed_key(x, generator, seed) if key is None else key)
    _keep_one_part(x)
    internals.increment_version((x,))
    return x


def scaled(law: Declaration, x: Any, number: float, seed: int | None, key: Key | None) -> Tensor:
    """For a law that multiplies x by a random factor, so that parts of a sum may stay apart."""
    part, strides = internals.local_part(x), layout.dense_strides(x.shape)
    out = DTensor.from_local(
        part.new_empty(part.shape), x.device_mesh, x.placements, shape=x.shape, stride=strides
    )
    key = agreed_key(x, None, seed) if key is None else key
    _fill(law, out, [part, number], range(x.dim()), True, key)
    return out


def fill_from_whole(x: Any, generator: Generator | None, draw: Callable[[Tensor], Any]) -> Any:
    """Each rank calls `draw` on a tensor of x's full size, and keeps its own part."""
    part = internals.local_part(x)
    if part.is_meta or x.device_mesh.get_coordinate() is None:
        return x
    own = generator or (
        torch.cuda.default_generators[part.get_device()]
        if part.is_cuda
        else torch.default_generator
    )
    before, whole = own.get_state(), part.new_empty_strided(x.shape, x.stride())
    agreed = _from_the_first_rank(before.to(part.device, copy=True), x.device_mesh).cpu()
    own.set_state(agreed)
    try:
        draw(whole)
    finally:
        if not agreed.equal(before):  # a rank with a stream of its own keeps it
            own.set_state(before)
    for here, there in _boxes(x):
        part[here] = whole[there]
    _keep_one_part(x)
    return x


def agreed_key(x: Any, generator: Generator | None, seed: int | None) -> Key:
    """That of the mesh's first rank. Each rank draws one, so that equal generators stay equal."""
    part, mesh = internals.local_part(x), x.device_mesh
    if part.is_meta or mesh.get_coordinate() is None:
        return 0, 0
    key = keys.draw(part, generator, seed)
    if mesh.size() == 1:
        return key
    if isinstance(key, tuple):
        words, key = key, part.new_empty(2, dtype=torch.int64)
        for place, word in enumerate(words):  # a copy from the host would wait for the GPU
            key[place].fill_(word - (word >> 63 << 64))
    key = _from_the_first_rank(key, mesh)
    return key if key.is_cuda else (int(key[0]) % 2**64, int(key[1]) % 2**64)


def _from_the_first_rank(values: Tensor, mesh: Any) -> Tensor:
    for axis, size in enumerate(mesh.shape):
        if size > 1:
            distributed.broadcast(values, group=mesh.get_group(axis), group_src=0)
    return values


def _local(law: Declaration, name: str, value: Any, x: Any) -> Any:
    """A number, or this rank's part of a parameter that is sharded as x is."""
    if isinstance(value, DTensor):
        guards.require_no_grad(name, value)
        if value.device_mesh != x.device_mesh:
            raise ValueError(f"{name} is on another device mesh than x")
        if not layout.expands(value.shape, x.shape):
            raise ValueError(
                f"{name} has shape {tuple(value.shape)}; it must expand to {tuple(x.shape)}"
            )
        placements = [Replicate() if p.is_partial() else p for p in x.placements]
        whole: Any = value.detach().expand(x.shape)
        part = internals.local_part(whole.redistribute(placements=placements))
        return parameters.read(law, name, part, internals.local_part(x))
    if isinstance(value, Tensor) and value.dim():
        raise TypeError(f"x is a DTensor, so {name} must be a number or a DTensor too")
    return parameters.number(name, value)


def _fill(
    law: Declaration,
    x: Any,
    params: Sequence[Any],
    order: Sequence[int],
    validate: Validate,
    key: Key,
) -> None:
    part = internals.local_part(x)
    if part.is_meta or not part.numel():  # a rank without elements still checks the call
        law.recipe(x.dtype, params, validate)
    for here, there in _boxes(x):
        out, *given = (
            v[here].permute(tuple(order)) if isinstance(v, Tensor) else v for v in (part, *params)
        )
        box = Box.of([x.shape[d] for d in order], [there[d].start for d in order], out.shape)
        fill_box(law, out, given, box, validate, key)


def _keep_one_part(x: Any) -> None:
    for placement, coordinate in zip(
        x.placements, x.device_mesh.get_coordinate() or (), strict=False
    ):
        if coordinate and placement.is_partial() and placement.reduce_op in _NEUTRAL:
            internals.local_part(x).fill_(_NEUTRAL[placement.reduce_op])


def _boxes(x: Any) -> Iterator[tuple[tuple[slice, ...], tuple[slice, ...]]]:
    """Each box that this rank holds: where it lies in the shard, and where in the whole tensor."""
    mesh, part = x.device_mesh, internals.local_part(x)
    if part.is_meta or not part.numel():
        return
    cuts = tuple(zip(x.placements, mesh.shape, mesh.get_coordinate(), strict=True))
    spans = [_spans(d, size, cuts) for d, size in enumerate(x.shape)]
    if (held := tuple(each[-1][0].stop if each else 0 for each in spans)) != part.shape:
        raise ValueError(
            f"this rank's shard has shape {tuple(part.shape)}, but its placements give it {held}"
        )
    for box in itertools.product(*spans):
        yield tuple(here for here, _ in box), tuple(there for _, there in box)


@lru_cache(maxsize=1024)
def _spans(
    dim: int, size: int, cuts: tuple[tuple[Any, int, int], ...]
) -> list[tuple[slice, slice]]:
    """The stretches of one dimension that a rank holds. `cuts` are (placement, parts, its own)."""
    held: Any = range(size)
    for placement, parts, own in cuts:
        if getattr(placement, "dim", None) != dim:
            continue
        if type(placement) is Shard:
            chunk = -(-len(held) // parts)
            held = held[own * chunk : (own + 1) * chunk]
        else:  # a strided shard, which FSDP makes over tensor parallelism
            line = torch.tensor(held, dtype=torch.int64, device="cpu").view(*[1] * dim, -1)
            held = internals.split_by(placement, line, parts)[own].flatten().tolist()
    breaks = (
        [] if type(held) is range else [i for i in range(1, len(held)) if held[i] > held[i - 1] + 1]
    )
    ends = itertools.pairwise([0, *breaks, len(held)])
    return [(slice(a, b), slice(held[a], held[a] + b - a)) for a, b in ends if a < b]
