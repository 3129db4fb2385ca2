"""A law as it is typed: normal, normal(0, 2) or gamma(2, scale=3)."""

import ast
from typing import Any

from randviz.errors import InputError
from randviz.operations.catalogue import find_operation
from randviz.operations.parameters import Parameter


def read_law(text: str, params: dict[str, str]) -> tuple[Any, dict[str, str]]:
    """An operation's name with its parameters, or a frozen law that has taken them as its own."""
    head, bracket, rest = text.strip().partition("(")
    name = head.strip().removeprefix("scipy.").removeprefix("stats.")
    positional, named = _arguments(f"law({rest}", text) if bracket else ([], {})
    try:
        operation = find_operation(head)
    except InputError as error:
        return _scipy_law(name, positional, named, params, error), {}
    names = [parameter.name for parameter in operation.parameters]
    if len(positional) > len(names):
        raise InputError(
            f"too many arguments in {text!r}; {operation.name} takes {', '.join(names)}"
        )
    return operation.name, dict(zip(names, positional, strict=False)) | named | params


def _arguments(call: str, text: str) -> tuple[list[str], dict[str, str]]:
    """The text of each argument. Nothing is evaluated."""
    try:
        tree = ast.parse(call, mode="eval").body
    except (SyntaxError, ValueError):
        tree = None
    if not (isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name)):
        raise InputError(
            f"bad law {text!r}; write NAME or NAME(NUMBERS), as in 'gamma(2, scale=3)'"
        )
    return list(map(ast.unparse, tree.args)), {
        str(k.arg): ast.unparse(k.value) for k in tree.keywords
    }


def _scipy_law(
    name: str,
    positional: list[str],
    named: dict[str, str],
    params: dict[str, str],
    error: InputError,
) -> Any:
    from scipy import stats

    family = getattr(stats, name, None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise InputError(f"{error}, or a scipy.stats law such as 'gamma(2)'")
    names = [*(family.shapes or "").replace(",", " ").split(), "loc"]
    names += ["scale"] * isinstance(family, stats.rv_continuous)
    given = dict(zip(names, positional, strict=False)) | named | params
    if len(positional) > len(names) or not {*names[: family.numargs]} <= {*given} <= {*names}:
        raise InputError(f"wrong arguments for {name}; it takes {name}({', '.join(names)})")
    numbers: dict[str, Any] = {key: Parameter(key, None).read(text) for key, text in given.items()}
    return family(
        **{key: int(x) if x % 1 == 0 and abs(x) < 2**53 else x for key, x in numbers.items()}
    )
