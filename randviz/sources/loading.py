"""Turns a Source into a function, and decides which parameters that function is passed."""

import importlib.util
import inspect
import linecache
import pickle
import sys
import zlib
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from randviz.errors import InputError, unknown
from randviz.operations.dtypes import DType
from randviz.operations.operation import Operation
from randviz.operations.parameters import Params
from randviz.sources.libraries.library import IMPLEMENTATIONS
from randviz.sources.local_imports import beside
from randviz.sources.source import Source

Function: TypeAlias = Callable[..., Any]

_MARK = "__run_by_randviz__"


def load_function(source: Source, operation: Operation) -> Function:
    """Runs the source's file afresh, or unpickles it: call this once for each source."""
    function: Function
    if source.builtin:
        module, _, finder = IMPLEMENTATIONS[source.builtin].finder.partition(":")
        function = getattr(importlib.import_module(module), finder)(operation)
    elif source.pickled:
        cells, body = pickle.loads(source.pickled)
        linecache.cache.update(cells)  # Triton reads a kernel's source text
        function = pickle.loads(body)
    else:
        if source.folder:  # first for imports inside calls too, as it would be for a script
            sys.path.insert(0, source.folder)
        function = _function_in(_run_file(Path(source.path)), source)
    return function


def _run_file(path: Path) -> ModuleType:
    module = importlib.util.module_from_spec(ModuleSpec(_module_name(path), None, origin=str(path)))
    vars(module).update({"__file__": str(path), _MARK: True})
    linecache.checkcache(str(path))
    try:
        with beside(path.parent):
            sys.modules[module.__name__] = module
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        sys.modules.pop(module.__name__, None)
        reason = " ".join(str(error).split())
        raise InputError(f"{path.name} failed to load: {type(error).__name__}: {reason}") from error
    return module


def _module_name(path: Path) -> str:
    """The name that `import` would give the file, unless another module has it.

    Numba writes this name into its cache, and any later process that reads the cache imports it.
    """
    name = path.stem
    if name in sys.modules:
        if hasattr(sys.modules[name], _MARK):
            return name
    elif name.isidentifier():
        spec = importlib.util.find_spec(name)
        if not spec or Path(spec.origin or "").resolve() == path.resolve():
            return name
    return f"randviz_user_{zlib.crc32(bytes(path.resolve())):x}"


def _function_in(module: ModuleType, source: Source) -> Function:
    try:
        function: Function = attrgetter(source.function)(module)
        if callable(function):
            return function
    except AttributeError:
        pass
    names = [name for name, value in vars(module).items() if callable(value)]
    if not names:
        raise InputError(
            f"{Path(source.path).name} defines no functions; it needs {source.function}"
        )
    raise unknown(f"function in {Path(source.path).name}:", source.function, names)


def keywords(
    function: Function, operation: Operation, params: Params, dtype: DType
) -> dict[str, Any]:
    """The parameters to pass: a function may leave out those that stay at their defaults."""
    changed = operation.changed(params, dtype)
    bound = function.keywords if isinstance(function, partial) else {}
    params = {name: v for name, v in params.items() if name in changed or name not in bound}
    try:
        accepted = inspect.signature(getattr(function, "forward", function)).parameters
    except ValueError:  # written in C, as torch's methods are
        return changed
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        return dict(params)
    if refused := [name for name in changed if name not in accepted]:
        raise InputError(
            f"{getattr(function, '__name__', 'the function')} takes no {', '.join(refused)}; "
            f"declare it as f(tensor, {', '.join(params)}) or f(tensor, **params)"
        )
    return {name: value for name, value in params.items() if name in accepted}
