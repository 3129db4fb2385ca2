"""Which parameters each of the user's functions is passed."""

from functools import partial
from typing import Any

from randviz.errors import InputError
from randviz.operations.catalogue import is_builtin
from randviz.operations.dtypes import DType
from randviz.operations.operation import Function, Operation, named_arguments
from randviz.operations.parameters import Params


def keywords(
    function: Function, operation: Operation, params: Params, dtype: DType
) -> dict[str, Any]:
    """A function may leave out the parameters that stay at their defaults."""
    changed = operation.changed(params, dtype)
    bound = function.keywords if isinstance(function, partial) else {}
    params = {name: v for name, v in params.items() if name in changed or name not in bound}
    if (accepted := named_arguments(function)) is None:
        # It is written in C. torch's own functions have the built-in operations' defaults.
        return changed if is_builtin(operation) else dict(params)
    if any(argument.kind is argument.VAR_KEYWORD for argument in accepted.values()):
        return dict(params)
    if refused := [name for name in changed if name not in accepted]:
        raise InputError(
            f"{getattr(function, '__name__', 'the function')} takes no {', '.join(refused)}; "
            f"declare it as {operation.signature}, or with **params"
        )
    return {name: value for name, value in params.items() if name in accepted}


def asked_for(function: Function, params: Params, **extras: Any) -> dict[str, Any]:
    """For `law` and `observe`, which get only what they name: parameters, or one of `extras`."""
    accepted = named_arguments(function) or {}
    takes_all = any(argument.kind is argument.VAR_KEYWORD for argument in accepted.values())
    named = {name: value for name, value in extras.items() if name in accepted}
    return named | {name: v for name, v in params.items() if takes_all or name in accepted}
