"""Vectors whose operators record instructions, so that a plain function is a kernel's source."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from numbers import Real
from typing import Any, Concatenate, NoReturn, ParamSpec, Protocol

import torch

from ..dtypes import dtype_name

P = ParamSpec("P")


class FormulaError(TypeError):
    """A formula does something that cannot be traced."""


class Target(Protocol):
    """What records operations on lanes: as a trace, as Triton source or as LLVM instructions."""

    def constant(self, value: float, dtype: torch.dtype) -> Any:
        """The same value in every lane."""

    def emit(self, op: str, dtype: torch.dtype, *operands: Lanes) -> Any:
        """Record one operation whose result has this dtype."""

    def shortcut(self, function: Callable[..., Lanes], x: Lanes, *args: Any) -> Lanes | None:
        """The target's own way to compute a `portable` function, if it has one."""


def _operator(op: str, *, reflected: bool = False) -> Callable[[Lanes, Lanes | float], Lanes]:
    def method(self: Lanes, other: Lanes | float) -> Lanes:
        pair = (self.like(other), self) if reflected else (self, self.like(other))
        return self.apply(op, torch.bool if op in ("lt", "le", "eq") else self.dtype, *pair)

    return method


def _refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise FormulaError(message)

    return refuse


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
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __xor__ = __rxor__ = _operator("xor")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("shr")
    __lt__ = _operator("lt")
    __le__ = _operator("le")
    __gt__ = _operator("lt", reflected=True)
    __ge__ = _operator("le", reflected=True)
    __eq__ = equals = _operator("eq")  # type: ignore[assignment]
    __hash__ = object.__hash__
    # Where these lanes are NaN, both give the other operand.
    at_least = _operator("max")
    at_most = _operator("min")

    __bool__ = _refusal(
        "a formula's values are not known while it is traced, so `if`, `while`, `and`, `or`, `min` "
        "and `max` cannot test them; use rk.math.where, rng.loop, rng.reject, &, |, "
        "rk.math.minimum or rk.math.maximum"
    )
    __float__ = __int__ = __index__ = __round__ = _refusal(
        "a formula's values are not Python numbers, so `math`, `float`, `int`, `round` and `range` "
        "cannot take them; use the functions of rk.math, .to(dtype) or rng.loop"
    )
    __array__ = _refusal("NumPy cannot take a formula's values; use the functions of rk.math")
    __array_priority__ = 1  # so that `numpy_number * lanes` comes to `__rmul__`
    __mod__ = __rmod__ = __floordiv__ = __rfloordiv__ = _refusal(
        "a formula has no // or %; use rk.math.floor(a / b)"
    )
    __getitem__ = _refusal("a formula sees one element at a time, so it cannot index its values")

    @classmethod
    def __torch_function__(cls, *_: object, **__: object) -> NoReturn:
        raise FormulaError(
            "torch cannot take a formula's values; use the functions of rk.math, and pass each "
            "tensor as a parameter"
        )

    def __ne__(self, other: Lanes | float) -> Lanes:  # type: ignore[override]
        return ~self.equals(other)

    def __neg__(self) -> Lanes:
        return self.apply("neg", self.dtype, self)

    def __abs__(self) -> Lanes:
        if not self.dtype.is_floating_point:
            return self.at_least(-self) if self.dtype.is_signed else self
        return self.apply("abs", self.dtype, self)

    def __invert__(self) -> Lanes:
        ones = -1 if self.dtype.is_signed else (1 << self.width) - 1
        return self ^ (True if self.dtype == torch.bool else ones)

    def __pow__(self, exponent: Lanes | float) -> Lanes:
        from .math import pow  # which is built on this class

        return pow(self, exponent)

    def __rpow__(self, base: float) -> Lanes:
        return self.like(base) ** self

    @property
    def width(self) -> int:
        """Bits per lane."""
        return 8 * self.dtype.itemsize

    def to(self, dtype: torch.dtype) -> Lanes:
        """Convert: to the nearest float, or towards zero to an integer."""
        if dtype == self.dtype:
            return self
        return self != 0 if dtype == torch.bool else self.apply("convert", dtype, self)

    def view(self, dtype: torch.dtype) -> Lanes:
        """Reinterpret the bits of each lane."""
        return self if dtype == self.dtype else self.apply("view", dtype, self)

    def signed(self) -> Lanes:
        """Reinterpret the bits as a signed integer."""
        return self.view({16: torch.int16, 32: torch.int32, 64: torch.int64}[self.width])

    def like(self, other: Lanes | float) -> Lanes:
        """An operand to go with this one: a number takes this dtype."""
        if not isinstance(other, Lanes):
            return constant(self.target, other, self.dtype)
        if other.dtype != self.dtype:
            raise FormulaError(
                f"a formula mixes {dtype_name(self.dtype)} with {dtype_name(other.dtype)}; "
                "convert one with .to(dtype)"
            )
        return other

    def apply(self, op: str, dtype: torch.dtype, *operands: Lanes) -> Lanes:
        return Lanes(self.target, self.target.emit(op, dtype, *operands), dtype)


def constant(target: Target, value: Any, dtype: torch.dtype) -> Lanes:
    if not isinstance(value, Real):
        raise FormulaError(
            f"a formula computes with numbers and its own values, not {type(value).__name__}; "
            "pass a tensor as a parameter"
        )
    number: Any = value
    if not dtype.is_floating_point and number % 1:
        raise FormulaError(
            f"a formula mixes {dtype_name(dtype)} with {value}; convert it with .to(rng.real)"
        )
    if dtype in (torch.float16, torch.bfloat16):  # the targets have no constants of these
        return constant(target, value, torch.float32).to(dtype)
    exact = float(number) if dtype.is_floating_point else int(number)
    return Lanes(target, target.constant(exact, dtype), dtype)


def fma(a: Lanes, b: Lanes | float, c: Lanes | float) -> Lanes:
    """a * b + c, rounded once."""
    return a.apply("fma", a.dtype, a, a.like(b), a.like(c))


def sqrt(x: Lanes) -> Lanes:
    return x.apply("sqrt", x.dtype, x)


def floor(x: Lanes) -> Lanes:
    return x.apply("floor", x.dtype, x)


def ceil(x: Lanes) -> Lanes:
    return x.apply("ceil", x.dtype, x)


def where(condition: Lanes, a: Lanes | float, b: Lanes | float) -> Lanes:
    """At least one of a and b must be lanes, which give the result its dtype."""
    model = a if isinstance(a, Lanes) else b
    assert isinstance(model, Lanes)
    return model.apply("where", model.dtype, condition, model.like(a), model.like(b))


def interleave(a: Lanes, b: Lanes) -> Lanes:
    """a0, b0, a1, b1, ...: twice as many lanes."""
    return a.apply("interleave", a.dtype, a, a.like(b))


def pairs(x: Lanes) -> tuple[Lanes, Lanes]:
    """The even lanes and the odd lanes."""
    return x.apply("even", x.dtype, x), x.apply("odd", x.dtype, x)


def halves(x: Lanes) -> Lanes:
    """The low and then the high 32 bits of each 64-bit lane: twice as many lanes."""
    return x.apply("halves", torch.uint32, x)


def lookup(address: Lanes, dtype: torch.dtype) -> Lanes:
    """The value at each lane's address. Every lane is read, whether or not it is in use."""
    return address.apply("lookup", dtype, address)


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
        result = x.target.shortcut(function, x, *args, **kwargs)
        return function(x, *args, **kwargs) if result is None else result

    return choose
