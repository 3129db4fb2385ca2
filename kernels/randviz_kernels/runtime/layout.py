"""Sizes and strides: merging dimensions, and telling when tensors share memory."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from torch import Tensor


class Axis(NamedTuple):
    """A dimension's size, and its stride in elements in each of several tensors."""

    size: int
    strides: tuple[int, ...]


def axes_of(shape: Sequence[int], *strides: Sequence[int]) -> list[Axis]:
    """The dimensions that have more than one element, outermost first."""
    return [Axis(n, tuple(s)) for n, *s in zip(shape, *strides, strict=True) if n != 1]


def memory_order(axes: Iterable[Axis]) -> list[Axis]:
    """Sorted by the first tensor's strides, with its expanded dimensions outermost."""
    return sorted(axes, key=lambda axis: (axis.strides[0] > 0, -axis.strides[0]))


def merged(axes: Iterable[Axis]) -> list[Axis]:
    """Join neighbours that every tensor steps through as if they were one."""
    result: list[Axis] = []
    for size, strides in axes:
        if result and result[-1].strides == tuple(size * stride for stride in strides):
            size *= result.pop().size
        result.append(Axis(size, strides))
    return result


def common_axes(
    shape: Sequence[int], strides: Sequence[Sequence[int]], reorder: bool
) -> tuple[Axis, ...]:
    """The fewest axes, and at least one, that walk tensors of one shape together."""
    axes = axes_of(shape, *strides)
    return tuple(merged(memory_order(axes) if reorder else axes)) or (Axis(1, (1,) * len(strides)),)


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[d + 1 :]) for d in range(len(shape)))


def dimension_order(x: Tensor) -> tuple[list[int], list[int]]:
    """x's dimensions from the longest stride to the shortest, and the inverse permutation."""
    if 0 in x.stride():  # an expanded tensor has no order of its own
        return list(range(x.dim())), list(range(x.dim()))
    order: list[int] = []
    for d in range(x.dim()):  # torch.compile cannot trace `sorted` on symbolic strides
        order.insert(len([e for e in order if x.stride(e) >= x.stride(d)]), d)
    return order, [order.index(d) for d in range(x.dim())]


def expands(shape: Sequence[int], to: Sequence[int]) -> bool:
    sizes = zip(reversed(shape), reversed(to), strict=False)
    return len(shape) <= len(to) and all(have == 1 or have == need for have, need in sizes)


def overlaps_itself(x: Tensor) -> bool:
    """Whether two indices name the same memory."""
    axes = memory_order(axes_of(x.shape, x.stride()))
    if axes and axes[0].strides[0] == 0:
        return True
    reach, nested = 0, True
    for size, (stride,) in reversed(axes):
        nested &= stride > reach
        reach += (size - 1) * stride
    if nested or x.numel() > reach + 1:
        return not nested
    # Only `as_strided` and `unfold` weave dimensions like this. Mark what they reach, and count.
    marks = x.new_zeros(reach + 1, dtype=bool)  # type: ignore[call-overload]
    marks.as_strided(x.shape, x.stride()).fill_(True)
    return bool(marks.count_nonzero() < x.numel())


def may_share_memory(a: Tensor, b: Tensor) -> bool:
    """Whether the address ranges of two non-empty tensors meet."""
    return a.data_ptr() < _end(b) and b.data_ptr() < _end(a)


def same_elements(a: Tensor, b: Tensor) -> bool:
    """Whether two tensors of one shape keep each element at the same address."""
    if a.data_ptr() != b.data_ptr() or a.element_size() != b.element_size():
        return False
    return all(first == second for _, (first, second) in axes_of(a.shape, a.stride(), b.stride()))


def span(x: Tensor) -> int:
    """How many elements of storage lie from x's first to its last."""
    if x.is_contiguous():
        return x.numel()
    return 1 + sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))


def _end(x: Tensor) -> int:
    return x.data_ptr() + span(x) * x.element_size()
