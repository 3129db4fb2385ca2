"""The one exception for anything that the user can put right, and how their errors are told."""

import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args


class InputError(ValueError):
    """Bad input or a missing tool. The message names the cause, and says what would work."""


def unknown(what: str, value: object, choices: Iterable[object]) -> InputError:
    return InputError(f"unknown {what} {value!r}; choose from {', '.join(map(str, choices))}")


def one_of(what: str, given: str, choices: Any) -> Any:
    """`given`, if it is one of the values of the Literal type `choices`."""
    if str(given).lower() not in get_args(choices):
        raise unknown(what, given, get_args(choices))
    return given.lower()


def is_ours(file: str) -> bool:
    return Path(file).is_relative_to(Path(__file__).parent)


def is_installed(file: str) -> bool:
    """Whether a file belongs to the standard library or to an installed package."""
    path = Path(file)
    in_packages = {"site-packages", "dist-packages"} & {*path.parts}
    return bool(in_packages) or path.is_relative_to(sysconfig.get_path("stdlib"))


def explain(error: BaseException) -> str:
    """The error's type and whole message, and the last line of the user's code that it passed."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not is_ours(f.filename)]
    frames = [f for f in frames if not f.filename.startswith("<frozen")]
    theirs = [f for f in frames if not is_installed(f.filename)] or frames[-1:]
    place = f" ({Path(theirs[-1].filename).name}:{theirs[-1].lineno})" if theirs else ""
    if isinstance(error, SyntaxError):  # its message holds its place
        place = ""
    return f"{type(error).__name__}: {str(error).strip()}".removesuffix(": ") + place


class RaisedError(InputError):
    """The user's own code raised."""


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """Turns whatever the user's code raises into an InputError that starts with `what`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if is_out_of_memory(error):
            raise
        raise RaisedError(f"{what} {explain(error)}") from error


def is_out_of_memory(error: BaseException) -> bool:
    # torch's CPU allocator raises a plain RuntimeError that says "can't", and mmap says "Cannot".
    named = type(error).__name__ == "OutOfMemoryError"
    return named or isinstance(error, MemoryError) or "t allocate mem" in str(error)
