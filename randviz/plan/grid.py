"""Expands one selection into cases: the product of its axes, less what cannot run."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from randviz.errors import InputError, unknown
from randviz.lists import axis, listed
from randviz.operations.catalogue import OPERATIONS, find_operation
from randviz.operations.dtypes import DTYPES, DType, find_dtype
from randviz.operations.operation import Operation
from randviz.operations.parameters import Value, show
from randviz.plan.case import LAYOUTS, Case
from randviz.plan.devices import read_threads
from randviz.plan.plan import MAX_POINTS
from randviz.plan.selection import Selection
from randviz.plan.sizes import read_sizes, show_shape
from randviz.sources.libraries.library import IMPLEMENTATIONS
from randviz.sources.source import Source

DEFAULT_SIZES = {"cpu": "2**10..2**22:4", "cuda": "2**10..2**28:4"}


@dataclass(frozen=True)
class Skip:
    impl: str | None
    reason: str


def expand(
    selection: Selection, device: str, sources: Mapping[str, Source]
) -> Iterator[Case | Skip]:
    operations = _operations(selection.ops)
    dtypes = _dtypes(selection.dtypes, operations)
    sizes = DEFAULT_SIZES[device.partition(":")[0]] if selection.sizes is None else selection.sizes
    shapes = read_sizes(sizes)
    layouts = [_layout(name) for name in listed(selection.layouts or "contiguous")]
    threads = read_threads(selection.threads)
    axes = _parameter_axes(selection.params, operations)
    if "transposed" in layouts and (flat := [shape for shape in shapes if len(shape) == 1]):
        raise InputError(f"size {show_shape(flat[0])} cannot be transposed; try 1000x1000")
    for operation, dtype, layout in product(operations, dtypes, layouts):
        if dtype.name not in operation.dtypes:
            yield Skip(None, f"{operation.name} has no dtype {dtype.name}")
            continue
        for params in _settings(operation, dtype, axes):
            words = [f"{k}={show(v)}" for k, v in operation.changed(params, dtype).items()]
            variant = ", ".join(words + ([] if layout == "contiguous" else [layout]))
            for count, shape in product(threads if device == "cpu" else [1], shapes):
                operation.bytes_moved(params, dtype, shape)  # refuses a dim that the shape lacks
                for label, source in sources.items():
                    entry = IMPLEMENTATIONS.get(source.builtin)
                    why = entry and entry.lacks(operation.name, dtype.name, device, params, layout)
                    place = operation.name, label, device, dtype.name
                    yield (
                        Skip(label, why)
                        if why
                        else Case(*place, shape, count, layout, params, variant)
                    )


def _operations(given: object) -> list[Operation]:
    names = listed("normal" if given is None else given)
    if not names:
        raise InputError(f"no operation given; choose from {', '.join(OPERATIONS)}")
    return [find_operation(name) for name in (OPERATIONS if names == ["all"] else names)]


def _dtypes(given: object, operations: list[Operation]) -> list[DType]:
    offered = [name for name in DTYPES if any(name in op.dtypes for op in operations)]
    names = listed("float32" if given is None else given)
    if not names:
        raise InputError(f"no dtype given; choose from {', '.join(offered)}")
    dtypes = [find_dtype(name) for name in (offered if names == ["all"] else names)]
    # A gap in a grid is skipped. A dtype or an operation that would get no case is a mistake.
    for dtype in dtypes:
        if dtype.name not in offered:
            operations[0].find_dtype(dtype.name)
    for operation in operations:
        if not any(dtype.name in operation.dtypes for dtype in dtypes):
            operation.find_dtype(dtypes[0].name)
    return dtypes


def _layout(spelling: object) -> str:
    if (name := str(spelling).lower()) not in LAYOUTS:
        raise unknown("layout", spelling, LAYOUTS)
    return name


def _parameter_axes(given: object, operations: list[Operation]) -> dict[str, list[object]]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"params={given!r} will not do; give a dictionary such as {{'std': 2}}")
    axes = {name: axis(values) for name, values in (given or {}).items()}
    known = dict.fromkeys(p.name for operation in operations for p in operation.parameters)
    for name, values in axes.items():
        if name not in known:
            raise unknown("parameter", name, known)
        if not values:
            raise InputError(f"parameter {name} has an empty list of values")
    if math.prod(map(len, axes.values())) > MAX_POINTS:
        raise InputError(f"the parameters alone make more than the limit of {MAX_POINTS:,} points")
    return axes


def _settings(
    operation: Operation, dtype: DType, axes: dict[str, list[object]]
) -> Iterator[dict[str, Value]]:
    names = [parameter.name for parameter in operation.parameters if parameter.name in axes]
    for values in product(*(axes[name] for name in names)):
        yield operation.resolve(dict(zip(names, values, strict=True)), dtype)
