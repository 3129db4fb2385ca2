"""Expands one selection into cases: the product of its axes, less what cannot run."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from randviz.errors import InputError, unknown
from randviz.lists import axis, listed
from randviz.operations.dims import named_dims, reduced_dims
from randviz.operations.dtypes import DTYPES, DType, find_dtype
from randviz.operations.operation import Operation
from randviz.operations.parameters import Value, as_params, is_plain, show_params
from randviz.plan.case import LAYOUTS, Case, series_key
from randviz.plan.devices import read_threads
from randviz.plan.plan import HAS_NO_DTYPE, MAX_POINTS
from randviz.plan.selection import Selection
from randviz.plan.sizes import Shape, read_sizes, show_shape
from randviz.sources.source import Source

DEFAULT_SIZES = {"cpu": "2**10..2**22:4", "cuda": "2**10..2**28:4"}


@dataclass(frozen=True)
class Skip:
    impl: str | None
    reason: str


def expand(
    selection: Selection, operations: list[Operation], device: str, sources: Mapping[str, Source]
) -> Iterator[Case | Skip]:
    dtypes = read_dtypes(selection.dtypes, operations)
    sizes = DEFAULT_SIZES[device.partition(":")[0]] if selection.sizes is None else selection.sizes
    shapes = read_sizes(sizes)
    layouts = [_layout(name) for name in listed(selection.layouts or "contiguous")]
    threads = read_threads(selection.threads)
    axes = parameter_axes(selection.params, operations)
    if "transposed" in layouts and (flat := [shape for shape in shapes if len(shape) == 1]):
        raise InputError(f"size {show_shape(flat[0])} cannot be transposed; try 1000x1000")
    for operation, layout in product(operations, layouts):
        for dtype in dtypes or [operation.default_dtype]:
            if not operation.has_dtype(dtype.name):
                yield Skip(None, f"{operation.name}{HAS_NO_DTYPE}{dtype.name}")
                continue
            for params in settings(operation, dtype, axes):
                series = series_of(operation, device, dtype, layout, params)
                for count, shape in product(threads if device == "cpu" else [1], shapes):
                    if operation.inputs is None and named_dims(params):
                        reduced_dims(params, len(shape))  # refuses a dim that the shape lacks
                    for label, source in sources.items():
                        why = source.lacks(operation, dtype.name, device, params, layout)
                        yield Skip(label, why) if why else series(label, shape, count)


def series_of(
    operation: Operation, device: str, dtype: DType, layout: str, params: dict[str, Value]
) -> Callable[[str, Shape, int], Case]:
    """Gives the series' case for a label, a shape and a thread count."""
    words = [show_params(operation.changed(params, dtype)), layout * (layout != "contiguous")]
    variant = ", ".join(filter(None, words))
    key = series_key(operation.name, device, dtype.name, layout, params)
    return lambda label, shape, threads: Case(
        operation.name, label, device, dtype.name, shape, threads, layout, params, variant, key
    )


def read_dtypes(given: object, operations: list[Operation]) -> list[DType]:
    """Empty if none is given: each operation then has its default."""
    if given is None:
        return []
    offered = [name for name in DTYPES if any(name in op.dtypes for op in operations)]
    if not (names := listed(given)):
        raise InputError(f"no dtype given; choose from {', '.join(offered)}")
    dtypes = [find_dtype(name) for name in (offered if names == ["all"] else names)]
    # A gap in a grid is skipped. A dtype or an operation that would get no case is a mistake.
    for dtype in dtypes:
        if not any(operation.has_dtype(dtype.name) for operation in operations):
            operations[0].find_dtype(dtype.name)
    for operation in operations:
        if not any(operation.has_dtype(dtype.name) for dtype in dtypes):
            operation.find_dtype(dtypes[0].name)
    return dtypes


def _layout(spelling: object) -> str:
    if (name := str(spelling).lower()) not in LAYOUTS:
        raise unknown("layout", spelling, LAYOUTS)
    return name


def parameter_axes(given: object, operations: list[Operation]) -> dict[str, list[object]]:
    axes = {name: axis(values) for name, values in as_params(given).items()}
    known = dict.fromkeys(name for operation in operations for name in operation.params)
    for name, values in axes.items():
        if not known:
            operations[0].parameter(name)
        if name not in known:
            raise unknown("parameter", name, known)
        if not values:
            raise InputError(f"parameter {name} has an empty list of values")
    if math.prod(map(len, axes.values())) > MAX_POINTS:
        raise InputError(f"the parameters alone make more than the limit of {MAX_POINTS:,} points")
    return axes


def settings(
    operation: Operation, dtype: DType, axes: dict[str, list[object]]
) -> Iterator[dict[str, Value]]:
    names = [name for name in operation.params if name in axes]
    for values in product(*(axes[name] for name in names)):
        params = operation.resolve(dict(zip(names, values, strict=True)), dtype)
        for name, value in params.items():
            if not is_plain(value):
                raise InputError(
                    f"parameter {name} is a {type(value).__name__}, which a run file cannot hold; "
                    "give a number, a flag, text, None or a tuple of numbers"
                )
        yield params
