"""A built-in implementation: a library, with a routine for each operation that it has."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import metadata

from randviz.operations.catalogue import is_builtin
from randviz.operations.operation import Function, Operation, tensor_forms
from randviz.operations.parameters import Params, show_params
from randviz.sources.source import Source


@dataclass(frozen=True)
class Routine:
    load: Callable[[], Function]  # imports the library, and gives `f(*operands, **params)`
    dtypes: tuple[str, ...] | None = None  # None is all of the operation's
    cpu_dtypes: tuple[str, ...] | None = None  # where a CPU has fewer
    scalars_only: bool = False  # takes no tensor parameters
    only: Params = field(default_factory=dict)  # parameters that it has at one value alone


@dataclass(frozen=True)
class Library(Source):
    summary: str
    routines: Mapping[str, Routine]
    devices: tuple[str, ...] = ("cpu", "cuda")
    contiguous_only: bool = False
    packages: tuple[str, ...] = ()  # any one of these distributions provides it
    remedy: str = ""

    users_code, per_operation = False, True

    def __reduce__(self) -> tuple[object, ...]:
        from randviz.sources.libraries.registry import find_library

        return find_library, (self.name,)

    def load(self, operation: Operation) -> Function:
        return self.routines[operation.name].load()

    def describe(self) -> str:
        return self.summary

    def spelling(self) -> str:
        return self.name

    def has(self, operation: Operation) -> bool:
        return is_builtin(operation) and operation.name in self.routines

    def missing(self) -> str | None:
        """How to get it, if it is not installed."""
        if self.packages and not any(any(metadata.distributions(name=p)) for p in self.packages):
            return f"{self.name} is not installed; {self.remedy}"
        return None

    def lacks(
        self, operation: Operation, dtype: str, device: str, params: Params, layout: str
    ) -> str | None:
        if device.partition(":")[0] not in self.devices:
            return f"{self.name} runs only on {' and '.join(self.devices)}"
        if not is_builtin(operation):
            return f"{self.name} has no {operation.name}: it has only built-in operations"
        if not self.has(operation):
            return f"{self.name} has only {', '.join(self.routines)}"
        routine = self.routines[operation.name]
        if routine.dtypes and dtype not in routine.dtypes:
            return f"{self.name} has {operation.name} only in {', '.join(routine.dtypes)}"
        if device == "cpu" and (few := routine.cpu_dtypes) and dtype not in few:
            return f"on a CPU, {self.name} has {operation.name} only in {', '.join(few)}"
        if routine.scalars_only and tensor_forms(params):
            return f"{self.name} has {operation.name} only with scalar parameters"
        if any(params.get(name, value) != value for name, value in routine.only.items()):
            return f"{self.name} has {operation.name} only with {show_params(routine.only)}"
        if self.contiguous_only and layout != "contiguous":
            return f"{self.name} takes only contiguous tensors"
        return self.missing()
