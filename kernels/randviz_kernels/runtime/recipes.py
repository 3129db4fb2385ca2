"""From a sampler's parameters to what a backend runs: a kernel, and a word for each argument."""

import math
import sys
from array import array
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import torch

from ..dtypes import dtype_name, largest, least_positive, require_dtype, working
from ..language.kernel import Kernel, Parameter, trace_kernel
from ..language.lanes import FormulaError, Lanes
from ..language.rng import Rng
from ..language.rules import Rule, require
from .guards import Validate
from .plans import Bounded

# The backends have room for this many arguments, and tensors among them.
MOST_ARGUMENTS, MOST_TENSORS = 24, 7
_PACKING = {torch.float32: "f", torch.float64: "d"}


@dataclass(frozen=True)
class TensorParameter:
    """What `prepare` sees of a parameter that is a tensor."""

    name: str
    dtype: torch.dtype


class Typed(NamedTuple):
    """A number or a tensor that the formula reads in this dtype, rather than in `rng.real`."""

    value: float | TensorParameter
    dtype: torch.dtype


class Fixed(NamedTuple):
    """A value that the formula gets as it is. Each distinct one compiles its own kernel."""

    value: Hashable


class TensorRule(NamedTuple):
    """A rule that the kernel checks, and the dtype in which it reads the rule's parameters."""

    rule: Rule
    dtype: torch.dtype


class Recipe(NamedTuple):
    """`words` has a number's bits for each of the kernel's parameters, or 0 for a tensor.

    `places` says which of the call's parameters each of those tensors is.
    """

    kernel: Kernel
    words: tuple[int, ...]
    places: tuple[int, ...]
    rules: tuple[TensorRule, ...]


@dataclass(eq=False)
class Declaration:
    """All that `sampler` is told of a law. `names` are the parameters of a call."""

    name: str
    formula: Callable[..., Any]
    names: tuple[str, ...]
    dtypes: tuple[torch.dtype, ...]
    rules: tuple[Rule, ...]
    tensors: Mapping[str, tuple[torch.dtype, ...]]
    prepare: Callable[..., Sequence[Any]] | None
    always_marks: bool
    kernels: Bounded = field(default_factory=lambda: Bounded(256))

    def recipe(
        self, dtype: torch.dtype, params: Sequence[Any], validate: Validate = True
    ) -> Recipe:
        """Each parameter is a number or a tensor. The numbers are checked here."""
        require_dtype(self.name, dtype, self.dtypes)
        given = {name: _as_seen(name, p) for name, p in zip(self.names, params, strict=True)}
        in_kernel = []
        for rule in self.rules:
            if any(isinstance(given[name], TensorParameter) for name in rule.reads):
                in_kernel.append(rule)
            elif not rule.holds(given):
                raise rule.error(given)

        real_dtype = dtype.to_real()
        if self.prepare:
            prepared = self.prepare(dtype, *given.values())
        else:
            prepared = [
                real(name, value, real_dtype, infinite=True) for name, value in given.items()
            ]
        arguments = [_normalised(argument, working(real_dtype)) for argument in prepared]
        typed = [argument for argument in arguments if isinstance(argument, Typed)]
        rules = tuple(TensorRule(rule, _dtype_for(rule, typed, real_dtype)) for rule in in_kernel)
        checks = tuple((rule, _inputs(rule, kind, given, typed)) for rule, kind in rules)

        tensors = [value for value, _ in typed if isinstance(value, TensorParameter)]
        parameters = tuple(
            Parameter(kind, value.dtype.to_real() if isinstance(value, TensorParameter) else None)
            for value, kind in typed
        )
        fixed = tuple(argument if isinstance(argument, Fixed) else None for argument in arguments)
        variant = real_dtype, parameters, fixed, checks, self.always_marks or not validate
        kernel = self.kernels.get(variant) or self.kernels.keep(variant, self._trace(*variant))
        places = tuple(self.names.index(tensor.name) for tensor in tensors)
        return Recipe(kernel, tuple(map(_word, typed)), places, rules)

    def _trace(
        self,
        dtype: torch.dtype,
        parameters: tuple[Parameter, ...],
        fixed: Sequence[Fixed | None],
        checks: Sequence[tuple[Rule, Sequence[int]]],
        marks: bool,
    ) -> Kernel:
        tensors = sum(parameter.stored is not None for parameter in parameters)
        if len(parameters) > MOST_ARGUMENTS or tensors > MOST_TENSORS:
            raise FormulaError(
                f"{self.name} has {len(parameters)} arguments, {tensors} of them tensors; "
                f"a formula takes at most {MOST_ARGUMENTS} and {MOST_TENSORS}"
            )

        def formula(rng: Rng, values: Sequence[Lanes]) -> Any:
            rest = iter(values)
            return self.formula(rng, *(next(rest) if f is None else f.value for f in fixed))

        tests = [partial(_check, rule, places) for rule, places in checks]
        return trace_kernel(self.name, formula, dtype, parameters, tests, marks)


def real(
    name: str, value: Any, dtype: torch.dtype, share: float = 1, infinite: bool = False
) -> Any:
    """A tensor, or a number within a share of the range in which the dtype is computed."""
    if not isinstance(value, TensorParameter) and not (infinite and abs(value) == math.inf):
        limit = largest(working(dtype)) * share
        if not abs(value) <= limit:
            require(False, name, value, f"a number from {-limit:.4g} to {limit:.4g}")
    return value


def invertible(name: str, value: Any, dtype: torch.dtype) -> Any:
    """A tensor, or a positive number that is a normal float where the dtype is computed."""
    if not isinstance(value, TensorParameter):
        least, most = least_positive(working(dtype)), largest(working(dtype))
        if not least <= value <= most:
            require(False, name, value, f"from {least:.4g} to {most:.4g} for {dtype_name(dtype)}")
    return value


def _as_seen(name: str, value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return TensorParameter(name, value.dtype)
    if abs(value) > sys.float_info.max:  # an int that no float holds
        return math.inf if value > 0 else -math.inf
    # The plan cache cannot tell -0.0 from 0.0, so a recipe must not.
    return value + 0.0 if type(value) is float else value


def _normalised(argument: Any, real_dtype: torch.dtype) -> Typed | Fixed:
    if isinstance(argument, (Typed, Fixed)):
        return argument
    if argument is None or isinstance(argument, (bool, str)):
        return Fixed(argument)
    return Typed(argument, real_dtype)


def _dtype_for(rule: Rule, typed: Sequence[Typed], dtype: torch.dtype) -> torch.dtype:
    """That in which the formula reads the rule's tensors, so that both see the same values."""
    kinds = (k for v, k in typed if isinstance(v, TensorParameter) and v.name in rule.reads)
    return next(kinds, working(dtype))


def _inputs(
    rule: Rule, dtype: torch.dtype, given: Mapping[str, Any], typed: list[Typed]
) -> tuple[int, ...]:
    """Where the rule's parameters are in `typed`, which gains any that the formula lacks."""
    places = []
    for name in rule.reads:
        wanted = Typed(given[name], dtype)
        if isinstance(wanted.value, TensorParameter) and wanted in typed:
            places.append(typed.index(wanted))
        else:
            places.append(len(typed))
            typed.append(wanted)
    return tuple(places)


def _check(rule: Rule, places: Sequence[int], values: Sequence[Lanes]) -> Any:
    return rule.holds({name: values[i] for name, i in zip(rule.reads, places, strict=True)})


def _word(argument: Typed) -> int:
    value, dtype = argument
    if isinstance(value, TensorParameter):
        return 0
    if dtype in _PACKING:
        return int.from_bytes(array(_PACKING[dtype], [value]), "little")
    return int(value) % 2**64
