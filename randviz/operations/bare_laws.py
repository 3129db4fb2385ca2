"""A bare distribution is an operation too: an object, or SciPy's spelling of one."""

import ast
from collections.abc import Collection
from functools import partial
from typing import Any

from randviz.errors import InputError
from randviz.operations.operation import Operation
from randviz.operations.parameters import Parameter, Required, from_text, show


def is_distribution(value: object) -> bool:
    """SciPy's, old or new, and torch's all have a CDF."""
    return hasattr(value, "cdf") and not isinstance(value, type)


def law_operation(law: Any, param_names: Collection[str]) -> Operation:
    """The parameters go to the function only: the law has its own already."""
    if hasattr(law, "freeze"):  # a family, such as stats.norm
        if law.numargs:
            raise InputError(f"{law.name} needs its arguments; write {law.name}({law.shapes})")
        law = law()
    return Operation(spelling(law), params=dict.fromkeys(param_names, Parameter()), law=law)


def spelling(law: Any) -> str:
    """As the user would write it: gamma(2, scale=3)."""
    if not hasattr(law, "kwds"):
        return " ".join(repr(law).replace("np.float64", "").split())[:200]

    def brief(value: Any) -> str:
        is_array = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
        return "array" if is_array else show(value)

    given = [*map(brief, law.args), *(f"{name}={brief(v)}" for name, v in law.kwds.items())]
    return f"{law.dist.name}({', '.join(given)})"


def scipy_operation(text: str, param_names: Collection[str]) -> Operation | None:
    """From "gamma(2, scale=3)", or from "gamma" with its arguments among the parameters."""
    from scipy import stats

    head, bracket, rest = text.strip().partition("(")
    name = head.strip().removeprefix("scipy.").removeprefix("stats.")
    family = getattr(stats, name, None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        return None
    names = [*(family.shapes or "").replace(",", " ").split(), "loc"]
    names += ["scale"] * isinstance(family, stats.rv_continuous)
    positional, named = _arguments(f"law({rest}", text) if bracket else ([], {})
    given = [*names[: len(positional)], *named] if bracket else [*{*param_names} & {*names}]
    needed = {*names[: family.numargs]}
    if len(given) != len({*given}) or len(positional) > len(names):
        given = ["too many"]
    if not needed <= {*given} <= {*names}:
        raise InputError(f"wrong arguments for {name}; it takes {name}({', '.join(names)})")
    if bracket:
        values = map(_number, names, positional)
        law = family(*values, **{key: _number(key, value) for key, value in named.items()})
        return law_operation(law, param_names)
    params = {key: Parameter(kind="real" if key in names else "any") for key in param_names}
    return Operation(name, params=params, law=partial(_freeze, family, given))


def _freeze(family: Any, names: list[str], **params: Any) -> Any:
    return family(**{name: _number(name, params[name]) for name in names})


def _number(name: str, given: Any) -> float:
    """Whole numbers become ints, which SciPy's discrete laws ask for."""
    value = from_text(given) if isinstance(given, str) else given
    if value in (float("inf"), float("-inf")):  # a bound that is none
        return float(value)
    number: float = Parameter(Required.REQUIRED, "real").read(name, given)
    return int(number) if number % 1 == 0 and abs(number) < 2**53 else number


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
    named = {str(keyword.arg): ast.unparse(keyword.value) for keyword in tree.keywords}
    return list(map(ast.unparse, tree.args)), named
