"""Carries the state of the caller's modules to a worker, which imports them afresh.

After `mylib.USE_NEW = True`, a worker that only imported mylib would time the old path. So each
attribute travels with its digest. Where the worker's differs, the caller's value takes its place;
where that cannot be done, the sweep is refused.
"""

import importlib
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from randviz.errors import InputError
from randviz.sources.digests import SCALARS, code_objects, digest, is_users

# Their attributes are their own business, and they are too large to look through.
_FRAMEWORKS = {"torch", "triton", "numpy", "scipy", "numba", "jax", "jaxlib", "cupy", "pandas"}
_FRAMEWORKS |= {"randviz", "randviz_kernels", "cloudpickle", "pytest", "_pytest", "__main__"}
_MISSING = object()


@dataclass(frozen=True)
class Setting:
    module: str
    path: tuple[str, ...]  # an attribute of the module, or of a class in it
    digest: str
    pickled: bytes | None  # None if it cannot be copied


def reachable(names: Iterable[str]) -> list[ModuleType]:
    """These modules, and all that the user's own among them refer to."""
    found: dict[str, ModuleType] = {}
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        module = sys.modules.get(name)
        if name in found or package in _FRAMEWORKS or package in sys.stdlib_module_names:
            continue
        if module is None or not getattr(vars(module).get("__spec__"), "loader", None):
            continue  # the worker could not import it either
        found[name] = module
        inner = [other for value in list(vars(module).values()) for other in _homes(value)]
        waiting += [n for n in inner if is_users(name) or n.partition(".")[0] == package]
    return [found[name] for name in sorted(found)]


def _homes(value: object) -> Iterator[str]:
    """The module that a value is, or came from, and any that a function imports as it runs."""
    if isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, FunctionType | type):
        yield str(value.__module__)
    else:
        yield type(value).__module__
    if isinstance(value, FunctionType):
        yield from imported_by(value.__code__)


def imported_by(code: Any) -> Iterator[str]:
    return (name for inner in code_objects(code) for name in inner.co_names if name in sys.modules)


def capture(modules: list[ModuleType], dump: Callable[[Any], bytes | None]) -> Iterator[Setting]:
    """Of an installed package, only the public switches: the rest is its own bookkeeping."""
    for module in modules:
        own = is_users(module.__name__)
        if own:
            _refuse_if_edited(module)
        for path, value in _attributes(module):
            if own or (isinstance(value, SCALARS) and not path[-1].startswith("_")):
                yield Setting(module.__name__, path, digest(value), dump(value))


def _attributes(module: ModuleType) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in list(vars(module).items()):
        if name.isidentifier() and not name.startswith("__") and not _is_submodule(module, value):
            yield (name,), value
            if isinstance(value, type) and value.__module__ == module.__name__:
                inside = list(vars(value).items())  # reading annotations adds to a class
                yield from (((name, key), v) for key, v in inside if not key.startswith("_"))


def _is_submodule(module: ModuleType, value: object) -> bool:
    return isinstance(value, ModuleType) and value.__name__.startswith(f"{module.__name__}.")


def _refuse_if_edited(module: ModuleType) -> None:
    """The worker would import the new text, and the caller is running the old."""
    loader = module.__spec__.loader if module.__spec__ else None
    if type(loader) is not SourceFileLoader or not Path(loader.path).exists():
        return  # another loader, such as pytest's, rewrites the code
    loaded = [
        function.__code__
        for _, value in _attributes(module)
        if isinstance(function := getattr(value, "__dict__", {}).get("fn", value), FunctionType)
        and function.__code__.co_filename == loader.path
    ]
    try:
        text = compile(Path(loader.path).read_bytes(), loader.path, "exec", dont_inherit=True)
        on_disk = {digest(code) for code in code_objects(text)}
    except SyntaxError:
        on_disk = set()
    if stale := [code.co_name for code in loaded if digest(code) not in on_disk]:
        raise InputError(
            f"{Path(loader.path).name} has changed since it was imported ({stale[0]} differs); "
            f"call importlib.reload({module.__name__}), or pass the function as 'file.py:name'"
        )


def restore(settings: Iterable[Setting]) -> None:
    for setting in settings:
        *parents, name = setting.path
        try:
            owner: Any = importlib.import_module(setting.module)
        except ModuleNotFoundError:  # the caller loaded it by its path, so no code here can use it
            continue
        for parent in parents:
            owner = getattr(owner, parent, None)
        if owner is None or digest(vars(owner).get(name, _MISSING)) == setting.digest:
            continue
        try:
            value = _MISSING if setting.pickled is None else pickle.loads(setting.pickled)
        except (AttributeError, ImportError):  # it was sent by a name that only the caller has
            value = _MISSING
        if value is not _MISSING and digest(value) == setting.digest:
            setattr(owner, name, value)
        elif not name.startswith("_"):  # a private handle or cache is made again on first use
            raise InputError(
                f"{'.'.join([setting.module, *setting.path])} has changed since its module was "
                "imported, and cannot be copied to the worker process; set it in a file, and pass "
                "the function as 'file.py:name'"
            )
