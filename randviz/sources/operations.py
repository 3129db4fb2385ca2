"""Where an operation comes from: the catalogue, a file, SciPy's name for a law, or the caller."""

import copy
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from randviz.errors import InputError
from randviz.lists import each
from randviz.operations.bare_laws import is_distribution, law_operation, scipy_operation
from randviz.operations.catalogue import OPERATIONS, find_builtin, is_builtin
from randviz.operations.operation import Operation
from randviz.privacy import without_home
from randviz.sources.function import home_of
from randviz.sources.parcel import Parcel
from randviz.sources.python_file import FileSource, read_file_source
from randviz.sources.versions import CodeVersion, in_checkout, local_files

_WORD = re.compile(r"(?:\([^)]*\)?|[^,;\s(])+")  # commas and spaces separate, outside brackets


@dataclass(frozen=True)
class Chosen:
    """An operation in the caller, and how it was named."""

    operation: Operation
    spelling: str  # on the command line
    file: FileSource | None = None

    def pack(self) -> "OperationSource":
        operation = self.operation
        if self.file or is_builtin(operation):
            return OperationSource(operation.name, self.file)
        from randviz.sources.packing import pack

        for_timing = copy.copy(operation)
        for_timing.law = for_timing.observe = None
        code = (operation.name, _functions(operation), operation.show_defaults())
        what = f"operation {operation.name}"
        parcels = pack(operation, what, code), pack(for_timing, what)
        return OperationSource(operation.name, None, *parcels, _home(operation))


@dataclass(frozen=True)
class OperationSource:
    """What a worker gets. With neither a file nor a parcel, the operation is built in."""

    name: str
    file: FileSource | None = None
    parcel: Parcel | None = field(default=None, repr=False)
    timing_parcel: Parcel | None = field(default=None, repr=False)  # opens without SciPy
    home: str = ""  # the file that defines its functions, if there is one

    @property
    def users_code(self) -> bool:
        return bool(self.file or self.parcel)

    def load(self, for_timing: bool = False) -> Operation:
        operation: Operation
        if self.file:
            operation = _from_file(self.file)
        elif parcel := self.timing_parcel if for_timing else self.parcel:
            operation = parcel.open()
        else:
            operation = OPERATIONS[self.name]
        return operation

    def files(self) -> list[Path]:
        if self.file:
            return self.file.files()
        return local_files(Path(self.home)) if self.home else []

    def version(self) -> CodeVersion | None:
        if self.parcel:
            return in_checkout(self.parcel.digest, [Path(self.home)] if self.home else [])
        return self.file.version() if self.file else None


def read_operations(given: object, param_names: Collection[str] = ()) -> list[Chosen]:
    """From names, "all", "ops.py:name", SciPy's spellings, Operations or distributions."""
    items = [given] if is_distribution(given) else each("normal" if given is None else given)
    words = [word for item in items for word in _words(item)]
    if not words:
        raise InputError(f"no operation given; choose from {', '.join(OPERATIONS)}")
    alone = len(words) == 1
    found: dict[str, Chosen] = {}
    for word in OPERATIONS if words == ["all"] else words:
        chosen = read_operation(word, param_names, alone)
        if found.setdefault(chosen.operation.name, chosen).spelling != chosen.spelling:
            raise InputError(f"two operations are called {chosen.operation.name}; rename one")
    return list(found.values())


def _words(item: object) -> list[Any]:
    if not isinstance(item, str):
        return [item]
    file, colon, _ = item.strip().rpartition(":")
    is_one_file = colon and Path(file).expanduser().is_file()  # its path may hold spaces
    return [item] if is_one_file else _WORD.findall(re.sub(r"\s+\(", "(", item))


def read_operation(given: object, param_names: Collection[str] = (), alone: bool = True) -> Chosen:
    """A bare law declares no parameters, so it takes those named, and hands them on."""
    if isinstance(given, Chosen):
        return given
    if isinstance(given, Operation):
        return Chosen(given, given.name if is_builtin(given) else _spelling_of(given))
    if is_distribution(given):
        operation = law_operation(given, param_names)
        return Chosen(operation, operation.name)
    if not isinstance(given, str):
        raise InputError(
            f"an operation cannot be a {type(given).__name__}; give a randviz.Operation, a frozen "
            f"scipy.stats distribution such as scipy.stats.gamma(2), or one of "
            f"{', '.join(OPERATIONS)}"
        )
    if file := read_file_source(given.strip(), "operation"):
        return Chosen(_from_file(file), file.spelling(), file)
    builtin = find_builtin(given)
    # gamma with SciPy's `a` is SciPy's, though there is a built-in gamma.
    if builtin and not (alone and _named_as_in_scipy(given, builtin, param_names)):
        return Chosen(builtin, builtin.name)
    if law := scipy_operation(given, param_names):
        return Chosen(law, law.name)
    if builtin := find_builtin(given.partition("(")[0]):
        raise InputError(
            f"a spelling with brackets is SciPy's, and SciPy has no {given.partition('(')[0]}; "
            f"write {builtin.name} and give its parameters by name: {', '.join(builtin.params)}"
        )
    raise InputError(
        f"unknown operation {given!r}; choose from {', '.join(OPERATIONS)}, ops.py:name, or a "
        "scipy.stats law such as 'gamma(2)'"
    )


def _named_as_in_scipy(name: str, builtin: Operation, param_names: Collection[str]) -> bool:
    if not (foreign := {*param_names} - {*builtin.params}):
        return False
    from scipy import stats

    shapes = getattr(getattr(stats, name.strip(), None), "shapes", None) or ""
    return bool(foreign & {*shapes.replace(",", " ").split()})


def _from_file(file: FileSource) -> Operation:
    operation: Operation = file.find("operation", lambda value: isinstance(value, Operation))
    return operation


def _functions(operation: Operation) -> tuple[Any, ...]:
    return operation.inputs, operation.law, operation.trusted, operation.observe


def _home(operation: Operation) -> str:
    return next(filter(None, map(home_of, _functions(operation))), "")


def _spelling_of(operation: Operation) -> str:
    return f"{without_home(_home(operation)) or 'FILE.py'}:{operation.name}"
