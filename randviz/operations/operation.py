"""What an entry in the catalogue declares, and what follows from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from randviz.errors import InputError, unknown
from randviz.operations.dtypes import DTYPES, DType, find_dtype
from randviz.operations.parameters import TENSOR_FORMS, Parameter, Params, Value, show


@dataclass(frozen=True)
class Rule:
    """A condition on scalar parameters; it is skipped where one of them is a tensor."""

    names: tuple[str, ...]
    holds: Callable[..., bool]  # takes the dtype, then the named parameters
    text: str


@dataclass(frozen=True)
class Operation:
    name: str
    summary: str
    dtypes: tuple[str, ...]
    parameters: tuple[Parameter, ...]
    rules: tuple[Rule, ...] = ()
    # A sampler's law, from (scipy.stats, dtype, **params). SciPy is passed in so that the
    # catalogue imports with the standard library alone.
    law: Callable[..., Any] | None = None
    half_open: tuple[str, str] | None = None  # the parameters that bound it to [low, high)
    positive: bool = False  # its lower end, 0, is reached only by underflow
    # A reduction's value, from (NumPy array in higher precision, axis, **other params).
    reference: Callable[..., Any] | None = None
    # Where terms cancel: the size of a typical result, from (inputs' root mean square, count).
    # An error is measured against this when the result itself is smaller.
    typical: Callable[..., Any] | None = None

    @property
    def kind(self) -> Literal["sampler", "reduction"]:
        return "sampler" if self.law else "reduction"

    def find_dtype(self, spelling: object) -> DType:
        dtype = find_dtype(spelling)
        if dtype.name not in self.dtypes:
            raise InputError(
                f"{self.name} has no dtype {dtype.name}; choose from {', '.join(self.dtypes)}"
            )
        return dtype

    def parameter(self, name: str) -> Parameter:
        known = {parameter.name: parameter for parameter in self.parameters}
        if name not in known:
            raise unknown(f"{self.name} parameter", name, known)
        return known[name]

    def resolve(self, given: Params | None, dtype: DType) -> dict[str, Value]:
        """Every parameter, checked, with defaults for those not given."""
        params = {parameter.name: parameter.default_for(dtype) for parameter in self.parameters}
        params |= {name: self.parameter(name).read(value) for name, value in (given or {}).items()}
        for rule in self.rules:
            values = [params[name] for name in rule.names]
            if not any(v in TENSOR_FORMS for v in values) and not rule.holds(dtype, *values):
                got = ", ".join(f"{name}={show(params[name])}" for name in rule.names)
                raise InputError(f"{self.name} in {dtype.name} needs {rule.text}; got {got}")
        return params

    def changed(self, params: Params, dtype: DType) -> dict[str, Any]:
        """The parameters that differ from their defaults. A tensor always does."""
        defaults = self.resolve(None, dtype)
        return {
            name: value
            for name, value in params.items()
            if hasattr(value, "shape") or value != defaults[name]
        }

    def bytes_moved(self, params: Params, dtype: DType, shape: tuple[int, ...]) -> int:
        """The least memory traffic that one call needs: each input read and output written once."""
        size = math.prod(shape)
        if self.kind == "reduction":
            kept = size // math.prod(shape[dim] for dim in reduced_dims(params, len(shape)))
            return (size + kept) * dtype.itemsize
        tensors = sum(value == "tensor" for value in params.values())
        return size * (dtype.itemsize + tensors * parameter_dtype(dtype).itemsize)

    def traffic(self, params: Params) -> Literal["write", "read", "copy"]:
        """Which of the device's ceilings bounds it."""
        if self.kind == "reduction":
            return "read"
        return "copy" if "tensor" in params.values() else "write"


def parameter_dtype(dtype: DType) -> DType:
    """The dtype of a tensor parameter, for a destination of this dtype."""
    if dtype.kind == "float":
        return dtype
    return DTYPES["float64" if dtype.name == "complex128" else "float32"]


def reduced_dims(params: Params, rank: int) -> tuple[int, ...]:
    dim = params.get("dim")
    dims = tuple(range(rank)) if dim is None else dim if isinstance(dim, tuple) else (dim,)
    if not all(-rank <= d < rank for d in dims) or len({d % rank for d in dims}) < len(dims):
        raise InputError(
            f"dim={show(dim)} does not suit a {rank}-D tensor; give distinct dimensions from "
            f"{-rank} to {rank - 1}, or sizes with more dimensions, such as 1000x1000"
        )
    return tuple(d % rank for d in dims)
