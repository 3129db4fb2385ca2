"""An operation's parameters, and how typed values become checked ones."""

import ast
import math
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

from randviz.errors import InputError
from randviz.operations.dtypes import DType

Value: TypeAlias = bool | int | float | str | tuple[int, ...] | None
Params: TypeAlias = Mapping[str, Any]

# In place of a number: "tensor" gives each element its own value, "expanded" broadcasts one value.
TENSOR_FORMS = ("tensor", "expanded")

_WORDS = {"none": None, "all": None, "true": True, "false": False}
_EXPECTED = {
    "real": "a finite number",
    "integer": "an integer",
    "flag": "true or false",
    "dims": "a dimension such as 0, a tuple such as (0, 2), or none",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Value | Callable[[DType], Value]
    kind: Literal["real", "integer", "flag", "dims"] = "real"
    tensor_range: tuple[float, float] | None = None  # set where it may be a tensor: its values

    def default_for(self, dtype: DType) -> Value:
        return self.default(dtype) if callable(self.default) else self.default

    def read(self, given: object) -> Value:
        """The value in its canonical type, from a Python object or from command-line text."""
        value: Any = _from_text(given) if isinstance(given, str) else given
        if isinstance(value, str) and value in TENSOR_FORMS and self.tensor_range:
            return value
        if self.kind == "flag" and isinstance(value, int) and value in (0, 1):
            return bool(value)
        if self.kind == "dims" and (value is None or _are_dims(value)):
            return value if value is None else tuple(map(int, value))
        if self.kind != "flag" and _is_finite(value):
            number = int(value) if isinstance(value, Integral) else float(value)
            if number == math.floor(number) and (self.kind != "real" or float(number) != number):
                return int(number)  # "real" keeps only those integers that a float would round
            if self.kind == "real":
                return float(number)
        forms = ', "tensor" or "expanded"' if self.tensor_range else ""
        raise InputError(f"{self.name}={given!r} will not do; give {_EXPECTED[self.kind]}{forms}")


def _is_finite(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) <= sys.float_info.max
    return isinstance(value, Real) and math.isfinite(value)


def _are_dims(value: object) -> bool:
    return isinstance(value, tuple | list) and bool(value) and all(type(d) is int for d in value)


def _from_text(text: str) -> Any:
    text = text.strip().lower()
    if power := re.fullmatch(r"(-?)(\d{1,3}) *(?:\*\*|\^) *(-?\d{1,3})", text):
        return int(f"{power[1]}1") * (int(power[2]) ** int(power[3]) if int(power[2]) else 0)
    try:
        return _WORDS[text] if text in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def show(value: Value) -> str:
    """The shortest text that `Parameter.read` turns back into this value."""
    return str(value).lower().replace(" ", "").removesuffix(".0")
