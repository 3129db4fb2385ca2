"""`randviz.Operation`: the operands of a call, and the oracle that says whether it was right."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias

from randviz.errors import InputError, unknown
from randviz.lists import listed
from randviz.operations.dtypes import DTYPES, FLOATS, DType, find_dtype
from randviz.operations.parameters import (
    Parameter,
    Params,
    Required,
    Rule,
    TensorForm,
    show,
    show_params,
)

Function: TypeAlias = Callable[..., Any]
Oracle: TypeAlias = Literal["law", "like", "reference"]


class Operation:
    """Something to time and check. Give exactly one of `law`, `like` and `reference`.

    Args:
        name: What results call it.
        params: Names and defaults. A default may be a `Parameter`.
        inputs: `inputs(shape, dtype, device)` gives a tensor or a tuple of them. Implementations
            are then `f(*inputs, **params)`, and return their result. Without it, a random
            operation is `f(out, **params)` and a deterministic one is `f(x, **params)`.
        law: The exact distribution, from SciPy or `torch.distributions`, or a function
            `law(*inputs, **params)` that gives it. It gets the inputs in float64 on the CPU.
        like: A trusted random function, with the implementations' signature.
        reference: A deterministic function with that signature. It is run in float64.
        observe: `observe(result, *inputs)` gives the values to judge, in place of the result.
        dtypes: The only dtypes that it has. By default it takes any, and "all" is the four floats.
        summary: One line for `randviz list` and the dashboard.
        rules: Conditions on the parameters.
        check_size: `check_size(device, **params)` gives the shape for the deep check of a `law`,
            where the shapes that are timed would give too few results.
    """

    def __init__(
        self,
        name: str,
        *,
        params: Mapping[str, Any] | None = None,
        inputs: Function | None = None,
        law: Any = None,
        like: Function | None = None,
        reference: Function | None = None,
        observe: Function | None = None,
        dtypes: Any = None,
        summary: str = "",
        rules: Iterable[Rule] = (),
        check_size: Function | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise InputError(f"name={name!r} will not do; give the operation a name, as text")
        oracles: dict[Oracle, Any] = {"law": law, "like": like, "reference": reference}
        given = [oracle for oracle, value in oracles.items() if value is not None]
        if len(given) != 1:
            raise InputError(
                f"{name} needs exactly one of law, like and reference; got "
                f"{' and '.join(given) or 'none'}"
            )
        functions = {"inputs": inputs, "like": like, "reference": reference, "observe": observe}
        for role, function in (functions | {"check_size": check_size}).items():
            if function is not None and not callable(function):
                raise InputError(f"{name}: {role} is a {type(function).__name__}; give a function")
        if not isinstance(params, Mapping | None) or not all(map(_is_name, params or ())):
            raise InputError(f"{name}: params={params!r} will not do; give {{'name': default}}")
        if lists := [key for key, default in (params or {}).items() if isinstance(default, list)]:
            raise InputError(
                f"{name}: the default of {lists[0]} is a list; give one value or a tuple, and give "
                "the list to sweep or check"
            )
        self.name, self.summary, self.rules, self.oracle = name, summary, tuple(rules), given[0]
        self.inputs, self.observe, self.check_size = inputs, observe, check_size
        self.law, self.like, self.reference = law, like, reference
        self.params = {
            key: default if isinstance(default, Parameter) else Parameter(default)
            for key, default in (params or {}).items()
        }
        self.any_dtype = dtypes is None
        self.dtypes = (
            FLOATS if dtypes is None else tuple(find_dtype(d).name for d in listed(dtypes))
        )
        if not self.dtypes:
            raise InputError(f"{name}: dtypes is empty; leave it out, or name some")

    def __repr__(self) -> str:
        return f"<Operation {self.name}: {self.signature}, judged by its {self.oracle}>"

    @property
    def random(self) -> bool:
        return self.reference is None

    @property
    def fills(self) -> bool:
        """Whether implementations are given a destination to fill."""
        return self.random and self.inputs is None

    @property
    def trusted(self) -> Function | None:
        """The oracle as an implementation, where it is one."""
        return self.reference if self.like is None else self.like

    @property
    def signature(self) -> str:
        first = "*inputs" if self.inputs else "out" if self.fills else "x"
        return f"f({', '.join([first, *self.params])})"

    @property
    def default_dtype(self) -> DType:
        return DTYPES["float32" if "float32" in self.dtypes else self.dtypes[0]]

    def has_dtype(self, name: str) -> bool:
        return self.any_dtype or name in self.dtypes

    def find_dtype(self, spelling: object) -> DType:
        dtype = self.default_dtype if spelling is None else find_dtype(spelling)
        if not self.has_dtype(dtype.name):
            raise InputError(
                f"{self.name} has no dtype {dtype.name}; choose from {', '.join(self.dtypes)}"
            )
        return dtype

    def parameter(self, name: str) -> Parameter:
        if not self.params:
            raise InputError(f"{self.name} has no parameters; got {name}")
        if name not in self.params:
            raise unknown(f"{self.name} parameter", name, self.params)
        return self.params[name]

    def defaults(self, dtype: DType) -> dict[str, Any]:
        return {name: parameter.default_for(dtype) for name, parameter in self.params.items()}

    def resolve(self, given: Params | None, dtype: DType) -> dict[str, Any]:
        """Every parameter, checked, with defaults for those not given."""
        params = self.defaults(dtype)
        params |= {name: self.parameter(name).read(name, v) for name, v in (given or {}).items()}
        if missing := [name for name, value in params.items() if value is Required.REQUIRED]:
            raise InputError(f"{self.name} needs a value for {', '.join(missing)}")
        for rule in self.rules:
            values = {name: params[name] for name in rule.names}
            if not tensor_forms(values) and not rule.holds(dtype, *values.values()):
                raise InputError(
                    f"{self.name} in {dtype.name} needs {rule.text}; got {show_params(values)}"
                )
        return params

    def changed(self, params: Params, dtype: DType) -> dict[str, Any]:
        """The parameters that differ from their defaults. A tensor always does."""
        defaults = self.defaults(dtype)
        return {
            name: value
            for name, value in params.items()
            if hasattr(value, "shape") or value != defaults[name]
        }

    def show_defaults(self) -> dict[str, str]:
        defaults = self.defaults(self.default_dtype)
        return {name: "" if v is Required.REQUIRED else show(v) for name, v in defaults.items()}


def _is_name(key: object) -> bool:
    return isinstance(key, str) and key.isidentifier()


def tensor_forms(params: Params) -> dict[str, TensorForm]:
    return {name: value for name, value in params.items() if isinstance(value, TensorForm)}


def parameter_dtype(dtype: DType) -> DType:
    """The dtype of a tensor parameter, for a destination of this dtype."""
    if dtype.name in FLOATS:
        return dtype
    return DTYPES["float64" if dtype.name == "complex128" else "float32"]


def named_arguments(function: Function) -> Mapping[str, inspect.Parameter] | None:
    """None for a function that is written in C, as torch's are."""
    try:
        return inspect.signature(getattr(function, "forward", function)).parameters
    except (TypeError, ValueError):
        return None
