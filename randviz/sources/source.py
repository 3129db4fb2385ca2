"""What every kind of implementation can tell, and do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from randviz.operations.operation import Function, Operation
from randviz.operations.parameters import Params
from randviz.sources.versions import CodeVersion, files_version


@dataclass(frozen=True)
class Source(ABC):
    """It is sent to the worker as it is, so it holds no live code."""

    name: str  # the label, unless the user gives one

    users_code: ClassVar[bool] = True
    per_operation: ClassVar[bool] = False  # it loads another function for each operation

    @abstractmethod
    def load(self, operation: Operation) -> Function: ...

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def spelling(self) -> str:
        """What follows --impl."""

    def lacks(
        self, operation: Operation, dtype: str, device: str, params: Params, layout: str
    ) -> str | None:
        """Why it cannot run this case, if it cannot."""
        return None

    def files(self) -> list[Path]:
        """Those of the user's whose editing may change it."""
        return []

    def version(self) -> CodeVersion | None:
        return files_version(files) if (files := self.files()) else None

    @property
    def interpreter(self) -> str:
        """Another Python to run it in; empty for this one."""
        return ""

    @property
    def process(self) -> str:
        """Sources with the same value share a worker. The main worker's is empty."""
        return ""
