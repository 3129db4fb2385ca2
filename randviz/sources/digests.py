"""A hash of what a value is and does, which is the same in every process that holds its equal."""

import contextlib
import enum
import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from randviz.errors import is_installed

SCALARS = (bool, int, float, complex, str, bytes, type(None), enum.Enum)
_DEEPEST = 40
_ARRAY_SAMPLE = 4096  # elements of a large array that are hashed
_OURS = ("torch", "triton", "randviz", "randviz_kernels")  # wherever they are installed


def is_users(module_name: object) -> bool:
    """Whether a module is the user's own: a script, a notebook, or a file outside the libraries."""
    if not isinstance(module_name, str) or module_name.partition(".")[0] in _OURS:
        return False
    file = getattr(sys.modules.get(module_name), "__dict__", {}).get("__file__")
    return module_name == "__main__" or (isinstance(file, str) and not is_installed(file))


def digest(value: object, with_code: bool = False) -> str:
    """Without `with_code`, a function that can be imported counts as its name alone."""
    text = "\0".join(_parts(value, with_code, _DEEPEST, {}))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_objects(constant)


def _parts(value: Any, with_code: bool, depth: int, seen: dict[int, object]) -> Iterator[str]:
    if isinstance(value, SCALARS):
        yield repr(value)
        return
    yield type(value).__qualname__
    if not depth or id(value) in seen:
        return
    seen[id(value)] = value  # held, so that no other object gets its id
    if isinstance(value, set | frozenset):
        yield from sorted(digest(item) for item in value)
        return
    for item in _contents(value, with_code):
        yield from _parts(item, with_code, depth - 1, seen)


def _contents(value: Any, with_code: bool) -> list[Any]:
    """Nothing for a handle, such as a lock or a loaded library: only its type counts."""
    home = type(value).__module__
    if isinstance(value, list | tuple):
        return [*value]
    if isinstance(value, Mapping):
        return [item for pair in value.items() for item in pair]
    if isinstance(value, CodeType):  # without its file and line numbers
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        return _function_contents(value, with_code)
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, type) or home == "builtins":
        return [getattr(value, "__qualname__", None)]
    if home.startswith("triton.") and hasattr(value, "fn"):
        return [getattr(value, "src", None) or value.fn]
    if home in ("torch", "numpy", "torch.nn.parameter", "pathlib", "pathlib._local"):
        return _array_contents(value) if hasattr(value, "reshape") else [_without_address(value)]
    if is_users(home) or home.startswith(("types", "argparse", "torch.nn.modules")):
        calls = [vars(type(value)).get(name) for name in ("__call__", "forward")]
        return [getattr(value, "__dict__", None), *calls]
    return [getattr(value, "__dict__", {}).get(name) for name in ("__wrapped__", "args", "kwds")]


def _function_contents(function: FunctionType, with_code: bool) -> list[Any]:
    contents: list[Any] = [function.__qualname__]
    if not is_users(function.__module__):
        return [function.__module__, *contents]
    contents += [function.__defaults__, function.__kwdefaults__, _closure_of(function)]
    if with_code or "<" in function.__qualname__:  # a lambda's name says nothing
        contents.append(function.__code__)
    if with_code:
        contents.append(_globals_of(function))
    return contents


def _closure_of(function: FunctionType) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # a variable that is not set yet
            values.append(cell.cell_contents)
    return values


def _globals_of(function: FunctionType) -> dict[str, Any]:
    names = (name for code in code_objects(function.__code__) for name in code.co_names)
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def _array_contents(array: Any) -> list[Any]:
    try:
        flat = array.reshape(-1)
        values = flat[:: len(flat) // _ARRAY_SAMPLE + 1].tolist()
    except (RuntimeError, NotImplementedError):  # sparse, or without data
        values = []
    return [str(array.dtype), str(tuple(array.shape)), repr(values)]


def _without_address(value: object) -> str:
    return re.sub(r"0x[0-9a-f]+", "", repr(value))
