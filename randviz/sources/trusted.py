"""An operation's own `like` or `reference` function, as an implementation to time against."""

from dataclasses import dataclass

from randviz.operations.operation import Function, Operation
from randviz.operations.parameters import Params
from randviz.sources.source import Source


@dataclass(frozen=True)
class TrustedSource(Source):
    users_code = False  # the operation's code is accounted for with the operation
    per_operation = True

    def load(self, operation: Operation) -> Function:
        assert operation.trusted is not None
        return operation.trusted

    def describe(self) -> str:
        return "The operation's own trusted function"

    def spelling(self) -> str:
        return self.name

    def lacks(
        self, operation: Operation, dtype: str, device: str, params: Params, layout: str
    ) -> str | None:
        if operation.trusted is None:
            return f"{operation.name} has a law, and no {self.name} function to run"
        return None
