"""An implementation that runs in another Python, with that one's build of torch."""

from dataclasses import dataclass
from pathlib import Path

from randviz.errors import InputError
from randviz.operations.catalogue import is_builtin
from randviz.operations.operation import Function, Operation
from randviz.operations.parameters import Params
from randviz.paths import find_program
from randviz.privacy import without_home
from randviz.sources.libraries.torch_calls import TORCH
from randviz.sources.source import Source
from randviz.sources.trusted import TrustedSource
from randviz.sources.versions import CodeVersion


@dataclass(frozen=True)
class InterpreterSource(Source):
    python: str
    inner: Source | None = None  # None is torch's own call, or a user's trusted function

    per_operation = True

    def _source(self, operation: Operation) -> Source:
        return self.inner or (TORCH if is_builtin(operation) else TrustedSource("trusted"))

    def load(self, operation: Operation) -> Function:
        return self._source(operation).load(operation)

    def describe(self) -> str:
        return f"{(self.inner or TORCH).describe()}, run by {without_home(self.python)}"

    def spelling(self) -> str:
        return f"{(self.inner or TORCH).spelling()}@{without_home(self.python)}"

    def lacks(
        self, operation: Operation, dtype: str, device: str, params: Params, layout: str
    ) -> str | None:
        return self._source(operation).lacks(operation, dtype, device, params, layout)

    def files(self) -> list[Path]:
        return self.inner.files() if self.inner else []

    def version(self) -> CodeVersion | None:
        return self.inner.version() if self.inner else None

    @property
    def interpreter(self) -> str:
        return self.python

    @property
    def process(self) -> str:
        return f"{self.python}\0{self.inner.process if self.inner else ''}"


def find_python(text: str) -> str:
    if found := find_program(f"{text}/bin/python") or find_program(text):
        return found
    raise InputError(f"{text!r} is neither a Python interpreter nor an environment's folder")


def torch_of(python: str) -> InterpreterSource:
    """Named for its environment, or for the project that holds a .venv."""
    environment = Path(python).parent.parent
    hidden = environment.name.lstrip(".") in ("venv", "env")
    named_by_parent = hidden and environment.parent != Path.home()
    name = environment.parent.name if named_by_parent else environment.name
    return InterpreterSource(f"torch@{name}", python)
