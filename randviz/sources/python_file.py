"""A function, or an operation, in a Python file: `file.py:name`."""

import contextlib
import importlib.util
import linecache
import re
import sys
import zlib
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from randviz.errors import InputError, unknown, users_code
from randviz.operations.operation import Function, Operation
from randviz.paths import existing, typed_path
from randviz.privacy import without_home
from randviz.sources.local_imports import beside, is_current
from randviz.sources.source import Source
from randviz.sources.versions import local_files

_MOST_SUGGESTED = 40
_TEXT = "__randviz_text__"  # where a module that was run here keeps the bytes that it ran


@dataclass(frozen=True)
class FileSource(Source):
    """`name` is also the name within the file."""

    path: str
    own_process: bool = False  # its folder's modules would clash with others of the same names

    def load(self, operation: Operation) -> Function:
        function: Function = self.find("function", callable)
        return function

    def find(self, noun: str, fits: Any) -> Any:
        path = Path(self.path)
        if self.own_process:  # first for imports inside calls too, as it would be for a script
            sys.path.insert(0, str(path.parent))
        return attribute_of(_module_of(path), self.name, path.name, noun, fits)

    def describe(self) -> str:
        return f"{self.name} in {Path(self.path).name}"

    def spelling(self) -> str:
        return f"{without_home(self.path)}:{self.name}"

    def files(self) -> list[Path]:
        return local_files(Path(self.path))

    @property
    def process(self) -> str:
        return str(Path(self.path).parent) if self.own_process else ""


def attribute_of(module: ModuleType, name: str, where: str, noun: str, fits: Any) -> Any:
    """`fits` tells whether a value is a `noun`."""
    with contextlib.suppress(AttributeError):
        if fits(found := attrgetter(name)(module)):
            return found
    if names := [key for key, value in vars(module).items() if fits(value)]:
        raise unknown(f"{noun} in {where}:", name, names[:_MOST_SUGGESTED])
    raise InputError(f"{where} defines no {noun}s, so {name} is not one")


def split_python(text: str, noun: str) -> tuple[Path, str] | None:
    """None if the text names no Python file. `noun` is what should follow the colon."""
    if found := re.fullmatch(r"(.+\.py)::?([\w.]+)", text, re.IGNORECASE):
        return typed_path(found[1]), found[2]
    if found := re.fullmatch(r"(.+\.py)(?:[:@].*)?", text, re.IGNORECASE):
        raise InputError(f"{text!r} names no {noun}; write {found[1]}:{noun}")
    return None


def read_file_source(text: str, noun: str) -> FileSource | None:
    if not (found := split_python(text, noun)):
        return None
    return FileSource(found[1], str(existing(found[0], text, found[1])))


def _module_of(path: Path) -> ModuleType:
    """Runs the file, unless it has run here just as it now is: it may register operators."""
    name, text = _module_name(path), path.read_bytes()
    module = sys.modules.get(name)
    if module and getattr(module, _TEXT) == (path, text) and is_current(path.parent):
        return module
    module = importlib.util.module_from_spec(ModuleSpec(name, None, origin=str(path)))
    vars(module).update({"__file__": str(path), _TEXT: (path, text)})
    linecache.checkcache(str(path))
    try:
        with users_code(f"{path.name} failed to load:"), beside(path.parent):
            sys.modules[name] = module
            exec(compile(text, path, "exec"), vars(module))
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return module


def _module_name(path: Path) -> str:
    """The name that `import` would give the file, unless another module has it.

    Numba writes this name into its cache, and any later process that reads the cache imports it.
    """
    name = path.stem
    if name in sys.modules:
        if hasattr(sys.modules[name], _TEXT):
            return name
    elif name.isidentifier():
        spec = importlib.util.find_spec(name)
        if not spec or Path(spec.origin or "").resolve() == path.resolve():
            return name
    return f"randviz_user_{zlib.crc32(bytes(path.resolve())):x}"
