"""An operation's parameters, and how typed values become checked ones."""

import ast
import math
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

from randviz.errors import InputError
from randviz.operations.dtypes import DType, find_dtype

Value: TypeAlias = bool | int | float | str | tuple[int | float, ...] | None
Params: TypeAlias = Mapping[str, Any]
Kind: TypeAlias = Literal["any", "real", "bound", "integer", "flag", "dims", "dtype"]


class TensorForm(str, Enum):  # workers may run on Python 3.10, which has no StrEnum
    """What a parameter may be in place of a number."""

    DENSE = "tensor"  # each element has its own value
    EXPANDED = "expanded"  # one value, broadcast

    def __str__(self) -> str:
        return self.value

    def __repr__(self) -> str:
        return repr(self.value)


class Required(Enum):
    """The default of a parameter that has none."""

    REQUIRED = "required"


_WORDS = {"none": None, "true": True, "false": False}
_EXPECTED = {
    "real": "a finite number",
    "bound": "a number, inf or -inf",
    "integer": "an integer",
    "flag": "true or false",
    "dims": "a dimension such as 0, a tuple such as (0, 2), or none",
}


@dataclass(frozen=True)
class Parameter:
    """A default, with what a plain default cannot say.

    Args:
        default: A value, or a function from the dtype to one.
        kind: What is accepted. "any" takes whatever is given, in the default's type if it can.
        tensor_range: If set, it may be "tensor" or "expanded", with values in this range.
    """

    default: Any = Required.REQUIRED
    kind: Kind = "any"
    tensor_range: tuple[float, float] | None = None

    def default_for(self, dtype: DType) -> Any:
        return self.default(dtype) if callable(self.default) else self.default

    def read(self, name: str, given: object) -> Any:
        """The value in its canonical type, from a Python object or from command-line text."""
        text = given.strip().lower() if isinstance(given, str) else None
        if self.tensor_range and text in {form.value for form in TensorForm}:
            return TensorForm(text)
        if self.kind == "any":
            return self._like_the_default(name, given)
        if self.kind == "dtype":
            return find_dtype(given).name
        if self.kind == "integer" and text and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text):
            raise InputError(f"{name}={given} is ambiguous; write it without the point")
        value: Any = given if text is None else None if text == "all" else from_text(text)
        if self.kind == "bound" and isinstance(value, Real) and not math.isnan(value):
            return float(value)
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
        raise InputError(f"{name}={given!r} will not do; give {_EXPECTED[self.kind]}{forms}")

    def _like_the_default(self, name: str, given: Any) -> Any:
        if isinstance(self.default, str) or self.default is Required.REQUIRED:
            return given
        value = from_text(given) if isinstance(given, str) else given
        if isinstance(self.default, bool):
            return Parameter(kind="flag").read(name, given)
        if isinstance(self.default, Real) and isinstance(value, str):
            raise InputError(f"{name}={given!r} will not do; give a number")
        if _is_finite(value) and not isinstance(value, bool):
            whole = value == math.floor(value) and isinstance(self.default, int)
            stays_whole = isinstance(value, Integral) and not isinstance(self.default, float)
            return int(value) if whole or stays_whole else float(value)
        return value


@dataclass(frozen=True)
class Rule:
    """A condition on parameters. It is skipped where one of them is a tensor."""

    names: tuple[str, ...]
    holds: Callable[..., bool]  # takes the dtype, then the named parameters
    text: str


def _is_finite(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) <= sys.float_info.max
    return isinstance(value, Real) and math.isfinite(value)


def _are_dims(value: object) -> bool:
    return isinstance(value, tuple | list) and bool(value) and all(type(d) is int for d in value)


def as_params(given: object) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"params={given!r} will not do; give a dictionary such as {{'std': 2}}")
    return dict(given or {})


def is_plain(value: object) -> bool:
    """Whether a run file can hold it."""
    if isinstance(value, tuple):
        return all(isinstance(item, int | float) for item in value)
    return value is None or isinstance(value, int | float | str)


def from_text(text: str) -> Any:
    """A number, flag or tuple as it is typed. Anything else stays text; nothing is evaluated."""
    text = text.strip()
    if power := re.fullmatch(r"(-?)(\d{1,3}) *(?:\*\*|\^) *(-?\d{1,3})", text):
        return int(f"{power[1]}1") * (int(power[2]) ** int(power[3]) if int(power[2]) else 0)
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"[-+]?inf", text, re.IGNORECASE):
        return float(text)
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def show(value: object) -> str:
    """The shortest text that `Parameter.read` turns back into this value."""
    if isinstance(value, str):
        return str(value)
    return str(value).lower().replace(" ", "").removesuffix(".0")


def show_params(params: Params) -> str:
    return ", ".join(f"{name}={show(value)}" for name, value in params.items())


def with_infinities(params: Params) -> dict[str, Any]:
    """A run file holds them as text, which is not read back as a number where text would do too."""
    numbers = {"Infinity": math.inf, "-Infinity": -math.inf}
    return {k: numbers.get(v, v) if isinstance(v, str) else v for k, v in params.items()}
