"""An object of the caller's on its way to a worker, with the state of the modules that it uses."""

import importlib.util
import linecache
import pickle
import sys
from dataclasses import dataclass, field
from typing import Any

from randviz.errors import InputError, users_code
from randviz.sources.module_state import Setting, restore
from randviz.sources.torch_settings import restore_torch_settings


@dataclass(frozen=True)
class Parcel:
    what: str
    digest: str  # of its code, and of the values that the code uses
    body: bytes = field(repr=False)
    cells: dict[str, list[str]] = field(repr=False)  # the lines of each source file or cell
    settings: tuple[Setting, ...] = field(repr=False)
    torch_settings: dict[str, Any] = field(repr=False)
    python: tuple[int, int]
    cloudpickle_file: str

    def open(self) -> Any:
        if self.python != sys.version_info[:2] and b"cloudpickle" in self.body:
            raise InputError(
                f"{self.what} was defined in Python {self.python[0]}.{self.python[1]}, and cannot "
                "be sent to another version; put it in a file and pass 'file.py:name'"
            )
        self._import_cloudpickle()
        # Triton reads a kernel's source text. A time of None tells linecache never to drop it.
        linecache.cache.update({file: (0, None, lines, file) for file, lines in self.cells.items()})
        with users_code(f"{self.what} failed to load in the worker:"):
            restore_torch_settings(self.torch_settings)
            restore(self.settings)
            return pickle.loads(self.body)

    def _import_cloudpickle(self) -> None:
        """The caller's own copy: another interpreter may have none, or one that reads otherwise."""
        if "cloudpickle" not in sys.modules:
            spec = importlib.util.spec_from_file_location("cloudpickle", self.cloudpickle_file)
            assert spec and spec.loader
            sys.modules["cloudpickle"] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules["cloudpickle"])
