"""A function of the caller's: from a notebook cell, a script or a module that it has imported."""

import inspect
from dataclasses import dataclass
from pathlib import Path

from randviz.operations.operation import Function, Operation
from randviz.privacy import without_home
from randviz.sources.parcel import Parcel
from randviz.sources.source import Source
from randviz.sources.versions import CodeVersion, in_checkout, local_files


@dataclass(frozen=True)
class FunctionSource(Source):
    parcel: Parcel
    path: str  # the file that defines it; empty for a cell

    def load(self, operation: Operation) -> Function:
        function: Function = self.parcel.open()
        return function

    def describe(self) -> str:
        if self.path:
            return f"{self.name} in {Path(self.path).name}"
        return f"{self.name}, a function of the caller's"

    def spelling(self) -> str:
        return f"{without_home(self.path) or 'FILE.py'}:{self.name}"

    def files(self) -> list[Path]:
        return local_files(Path(self.path)) if self.path else []

    def version(self) -> CodeVersion:
        return in_checkout(self.parcel.digest, [Path(self.path)] if self.path else [])


def home_of(function: object) -> str:
    home = inspect.getsourcefile(function) if inspect.isfunction(function) else None
    return home if home and Path(home).is_file() else ""


def pack_function(function: Function) -> FunctionSource:
    from randviz.sources.packing import pack  # needs cloudpickle, which a worker may lack

    name = getattr(function, "__name__", type(function).__name__).strip("<>")
    return FunctionSource(name, pack(function, f"function {name}"), home_of(function))
