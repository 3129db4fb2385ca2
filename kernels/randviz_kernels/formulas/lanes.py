"""Vectors whose operators record instructions, so that a plain function is a kernel's source."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol

import torch

P = ParamSpec("P")


class Target(Protocol):
    """What turns operations on lanes into Triton source or LLVM instructions."""

    def constant(self, value: float, dtype: torch.dtype) -> Any:
        """The same value in every lane."""

    def emit(self, op: str, dtype: torch.dtype, *operands: Lanes) -> Any:
        """Record one operation whose result has this dtype."""

    def shortcut(self, name: str, x: Lanes, *args: Any) -> Lanes | None:
        """The hardware's own way to compute a `portable` function, if it has one."""


def _operator(op: str, *, reflected: bool = False) -> Callable[[Lanes, Lanes | float], Lanes]:
    def method(self: Lanes, other: Lanes | float) -> Lanes:
        pair = (self.like(other), self) if reflected else (self, self.like(other))
        return self.apply(op, torch.bool if op in ("lt", "le", "eq") else self.dtype, *pair)

    return method


@dataclass(frozen=True, eq=False)
class Lanes:
    """One value per element. Integers wrap, and nothing is promoted or fused implicitly."""

    target: Target
    value: Any
    dtype: torch.dtype

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("mul")
    __sub__ = _operator("sub")
    __rsub__ = _operator("sub", reflected=True)
    __truediv__ = _operator("div")
    __rtruediv__ = _operator("div", reflected=True)
    __and__ = _operator("and")
    __or__ = _operator("or")
    __xor__ = _operator("xor")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("shr")
    __lt__ = _operator("lt")
    __le__ = _operator("le")
    __gt__ = _operator("lt", reflected=True)
    __ge__ = _operator("le", reflected=True)
    equals = _operator("eq")
    at_least = _operator("max")
    at_most = _operator("min")

    def __neg__(self) -> Lanes:
        return self.apply("neg", self.dtype, self)

    def __abs__(self) -> Lanes:
        return self.apply("abs", self.dtype, self)

    def __invert__(self) -> Lanes:
        return self ^ ((1 << self.width) - 1)

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on lanes; use where(condition, a, b)")

    @property
    def width(self) -> int:
        """Bits per lane."""
        return 8 * self.dtype.itemsize

    def to(self, dtype: torch.dtype) -> Lanes:
        """Convert: to the nearest float, or towards zero to an integer."""
        return self if dtype == self.dtype else self.apply("convert", dtype, self)

    def view(self, dtype: torch.dtype) -> Lanes:
        """Reinterpret the bits of each lane."""
        return self if dtype == self.dtype else self.apply("view", dtype, self)

    def signed(self) -> Lanes:
        """Reinterpret the bits as a signed integer."""
        return self.view({16: torch.int16, 32: torch.int32, 64: torch.int64}[self.width])

    def like(self, other: Lanes | float) -> Lanes:
        """An operand to go with this one: a number takes this dtype."""
        if not isinstance(other, Lanes):
            return Lanes(self.target, self.target.constant(other, self.dtype), self.dtype)
        if other.dtype != self.dtype:
            raise TypeError(f"a formula mixes {self.dtype} with {other.dtype}; convert with to()")
        return other

    def apply(self, op: str, dtype: torch.dtype, *operands: Lanes) -> Lanes:
        return Lanes(self.target, self.target.emit(op, dtype, *operands), dtype)


def fma(a: Lanes, b: Lanes | float, c: Lanes | float) -> Lanes:
    """a * b + c, rounded once."""
    return a.apply("fma", a.dtype, a, a.like(b), a.like(c))


def sqrt(x: Lanes) -> Lanes:
    return x.apply("sqrt", x.dtype, x)


def ceil(x: Lanes) -> Lanes:
    return x.apply("ceil", x.dtype, x)


def where(condition: Lanes, a: Lanes, b: Lanes | float) -> Lanes:
    return a.apply("where", a.dtype, condition, a, a.like(b))


def interleave(a: Lanes, b: Lanes) -> Lanes:
    """a0, b0, a1, b1, ...: twice as many lanes."""
    return a.apply("interleave", a.dtype, a, a.like(b))


def pairs(x: Lanes) -> tuple[Lanes, Lanes]:
    """The even lanes and the odd lanes."""
    return x.apply("even", x.dtype, x), x.apply("odd", x.dtype, x)


def halves(x: Lanes) -> Lanes:
    """The low and then the high 32 bits of each 64-bit lane: twice as many lanes."""
    return x.apply("halves", torch.uint32, x)


def polynomial(x: Lanes, coefficients: Sequence[float]) -> Lanes:
    """Horner's rule, with the constant term first."""
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def portable(
    function: Callable[Concatenate[Lanes, P], Lanes],
) -> Callable[Concatenate[Lanes, P], Lanes]:
    """Let a target replace this function by a shortcut of the same name."""

    @wraps(function)
    def choose(x: Lanes, /, *args: P.args, **kwargs: P.kwargs) -> Lanes:
        result = x.target.shortcut(function.__name__, x, *args, **kwargs)
        return function(x, *args, **kwargs) if result is None else result

    return choose
