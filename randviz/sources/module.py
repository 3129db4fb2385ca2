"""A function in a module that can be imported: `package.module:function`."""

import importlib
import importlib.util
import re
import sys
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from randviz.errors import InputError, is_installed, users_code
from randviz.operations.operation import Function, Operation
from randviz.sources.python_file import attribute_of
from randviz.sources.source import Source
from randviz.sources.versions import local_files


@dataclass(frozen=True)
class ModuleSource(Source):
    """`name` is also the name within the module."""

    module: str
    folder: str  # that holds its top package; empty for one that is built into Python

    def load(self, operation: Operation) -> Function:
        return self.function()

    def function(self) -> Function:
        if self.folder and self.folder not in sys.path:
            sys.path.append(self.folder)
        with users_code(f"{self.module} failed to load:"):
            module = importlib.import_module(self.module)
        function: Function = attribute_of(module, self.name, self.module, "function", callable)
        return function

    def describe(self) -> str:
        return f"{self.name} in {self.module}"

    def spelling(self) -> str:
        return f"{self.module}:{self.name}"

    def files(self) -> list[Path]:
        place = Path(self.folder, *self.module.split("."))
        for file in (place.with_suffix(".py"), place / "__init__.py"):
            if file.is_file():
                return [file] if is_installed(str(file)) else local_files(file, Path(self.folder))
        return []


def read_module_source(text: str) -> ModuleSource | None:
    """None if the text is not of that form. The working folder is searched too."""
    if not (found := re.fullmatch(r"(\w+(?:\.\w+)*)::?([\w.]+)", text)):
        return None
    module, name = found.groups()
    top = module.partition(".")[0]
    importlib.invalidate_caches()
    try:
        spec = importlib.util.find_spec(top) or PathFinder.find_spec(top, [str(Path.cwd())])
    except ValueError:  # it was made by hand, as a notebook's __main__ is
        raise InputError(f"{text!r}: {top} has no file; pass the function itself") from None
    if spec is None:
        raise InputError(f"{text!r}: there is no module {top}; for a file, write FILE.py:{name}")
    places = [*(spec.submodule_search_locations or ()), *[spec.origin] * spec.has_location]
    return ModuleSource(name, module, str(Path(str(places[0])).parent) if places else "")
