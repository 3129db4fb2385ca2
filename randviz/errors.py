"""The one exception for anything that the user can put right."""

from collections.abc import Iterable
from typing import Any, get_args


class InputError(ValueError):
    """Bad input or a missing tool. The message is one line, and says what would work."""


def unknown(what: str, value: object, choices: Iterable[object]) -> InputError:
    return InputError(f"unknown {what} {value!r}; choose from {', '.join(map(str, choices))}")


def one_of(what: str, given: str, choices: Any) -> Any:
    """`given`, if it is one of the values of the Literal type `choices`."""
    if str(given).lower() not in get_args(choices):
        raise unknown(what, given, get_args(choices))
    return given.lower()
