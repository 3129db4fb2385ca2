"""`rk.sampler`: from a plain function to a sampler for both devices."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, overload

import torch
from torch import Generator, Tensor

from ..dtypes import COMPLEX, FLOAT8, FLOATS, REALS, WIDE_UNSIGNED, require_dtype
from ..language.lanes import FormulaError
from ..language.rules import Rule
from . import compiling
from .filling import fill
from .recipes import Declaration

_OUTPUTS = (*REALS, *COMPLEX, *WIDE_UNSIGNED, *FLOAT8)
_OPTIONS = ("generator", "seed", "validate")


class Sampler(Declaration):
    """`sampler(x, *parameters, generator=None, seed=None, validate=True)` fills x in place."""

    def __init__(
        self,
        formula: Callable[..., Any],
        *,
        name: str | None = None,
        dtypes: Sequence[torch.dtype] = FLOATS,
        rules: Sequence[Rule] = (),
        tensors: Mapping[str, Sequence[torch.dtype]] | None = None,
        prepare: Callable[..., Sequence[Any]] | None = None,
        always_marks: bool = True,
    ) -> None:
        if not callable(formula):
            raise TypeError(f"rk.sampler takes a function, not {formula!r}; name its options")
        # It becomes part of a symbol and of a file's name.
        name = re.sub(r"\W", "", name or getattr(formula, "__name__", "formula"), flags=re.ASCII)[
            :64
        ]
        parameters = _parameters(name, prepare or formula)
        names = tuple(parameter.name for parameter in parameters)
        for dtype in dtypes:
            require_dtype("rk.sampler", dtype, _OUTPUTS)
        for used in *(tensors or ()), *(read for rule in rules for read in rule.reads):
            if used not in names:
                raise ValueError(f"{name} has no parameter {used!r}; it has {', '.join(names)}")
        kinds = dict.fromkeys(names, REALS) if tensors is None else tensors
        allowed = {name: tuple(kinds[name]) for name in kinds}
        super().__init__(
            name, formula, names, (*dtypes,), (*rules,), allowed, prepare, always_marks
        )
        self.defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        self.__name__, self.__doc__ = name, formula.__doc__
        self.handle = compiling.register(self)

    def __call__(
        self,
        x: Tensor,
        /,
        *params: Any,
        generator: Generator | None = None,
        seed: int | None = None,
        validate: bool = True,
        **named: Any,
    ) -> Tensor:
        if named or len(params) != len(self.names):
            rest, given = self.names[len(params) :], {**self.defaults, **named}
            stray = [name for name in named if name not in rest]
            if stray or len(params) > len(self.names) or [n for n in rest if n not in given]:
                raise TypeError(
                    f"{self.name} takes a tensor and then ({', '.join(self.names)}), "
                    f"not {len(params)} by position and {list(named)} by name"
                )
            params = (*params, *[given[name] for name in rest])
        return fill(self, x, params, generator, seed, validate)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the declaration, and traces it for itself."""
        options = "name", "dtypes", "rules", "tensors", "prepare", "always_marks"
        return partial(Sampler, **{name: getattr(self, name) for name in options}), (self.formula,)

    def __repr__(self) -> str:
        return f"<sampler {self.name}({', '.join(('x', *self.names))})>"


@overload
def sampler(formula: Callable[..., Any], /, **options: Any) -> Sampler: ...
@overload
def sampler(**options: Any) -> Callable[[Callable[..., Any]], Sampler]: ...
def sampler(formula: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Turn `formula(rng, *parameters)`, which computes one element, into a `Sampler`.

    Options:
        name: What errors and traces call it. The default is the function's name.
        dtypes: Those that it can fill. The default is the four float types.
        rules: A `Rule` for each thing that the parameters must satisfy.
        tensors: The parameters that may be tensors, each with its dtypes. The default is all.
        prepare: `prepare(dtype, *parameters)` returns the formula's arguments. It runs in Python,
            once for each new set of numbers, and the sampler then takes its parameters.
        always_marks: If False, an element with a bad parameter gets NaN only with
            `validate=False`, and under graph capture gets whatever the formula gives.
    """
    return partial(Sampler, **options) if formula is None else Sampler(formula, **options)


def _parameters(name: str, function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Those after the first, which is `rng` or `dtype`."""
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters:
        raise FormulaError(f"{name} must take `rng` as its first argument")
    for parameter in parameters:
        if parameter.kind > parameter.POSITIONAL_OR_KEYWORD:
            raise FormulaError(f"{name} takes `{parameter}`; use plain positional parameters")
        if parameter.name in _OPTIONS:
            raise FormulaError(f"every sampler already takes `{parameter.name}`; rename {name}'s")
    return parameters[1:]
