"""Finds the user's code as it is now, rather than as it was when the dashboard was made."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

from randviz.lists import each
from randviz.operations.operation import Operation
from randviz.sources.function import FunctionSource, pack_function
from randviz.sources.labels import read_impls, read_source
from randviz.sources.native.source import NativeSource
from randviz.sources.operations import Chosen, read_operation, read_operations
from randviz.sources.revision import RevisionSource
from randviz.sources.source import Source

ReadSource: TypeAlias = Callable[[], Source]
ReadOperation: TypeAlias = Callable[[], Chosen]


def implementation_readers(given: Any) -> dict[str, ReadSource]:
    """By label. `given` is whatever `sweep` takes as `impls`."""
    labels = read_impls(given)
    by_label = isinstance(given, Mapping)
    items = [{label: spec} for label, spec in given.items()] if by_label else each(given)
    parts = [(item, *part) for item in items for part in enumerate(read_impls(item).values())]
    return {
        label: _implementation_reader(label, *part)
        for label, part in zip(labels, parts, strict=True)
    }


def operation_readers(given: Any) -> list[ReadOperation]:
    return [_operation_reader(chosen) for chosen in read_operations(given)]


def _implementation_reader(label: str, item: Any, index: int, source: Source) -> ReadSource:
    """Text with commas names several sources; this is the one at `index`."""
    spec = next(iter(item.values())) if isinstance(item, Mapping) else item
    if callable(spec):
        return partial(_packed, _latest(spec, label))
    if isinstance(source, NativeSource):  # an edit can turn the file into a torch extension
        return partial(read_source, f"{source.path}:{source.name}")
    if isinstance(source, RevisionSource | FunctionSource):  # HEAD moves; a module is reloaded
        return lambda: list(read_impls(item).values())[index]
    return partial(_same, source)  # it finds its present code when it is loaded


def _operation_reader(chosen: Chosen) -> ReadOperation:
    if file := chosen.file:
        return partial(read_operation, f"{file.path}:{file.name}")
    latest = _latest(chosen.operation, chosen.operation.name)
    return lambda: chosen if latest() is chosen.operation else read_operation(latest())


def _same(value: Any) -> Any:
    return value


def _packed(latest: Callable[[], Any]) -> Source:
    return pack_function(latest())


def _latest(value: Any, label: str) -> Callable[[], Any]:
    """Gives what the value's name is bound to. A value with no name stays as it is."""
    main = vars(sys.modules["__main__"])
    own_name = getattr(value, "__name__", "")
    places = [(main, label), (getattr(value, "__globals__", main), own_name), (main, own_name)]
    places += [(main, name) for name in list(main) if not name.startswith("_")]
    for scope, name in places:
        if scope.get(name) is value:
            return partial(_bound, scope, name, value)
    if isinstance(value, partial):
        inner = _latest(value.func, "")
        return lambda: partial(inner(), *value.args, **value.keywords)
    return partial(_same, value)


def _bound(scope: dict[str, Any], name: str, first: Any) -> Any:
    """A name that has been deleted, or reused for another kind of thing, is not followed."""
    now = scope.get(name)
    fits = isinstance(now, Operation) if isinstance(first, Operation) else callable(now)
    return now if fits else first
