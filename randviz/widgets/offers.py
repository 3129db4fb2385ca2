"""Which choices go with the others, and the reason where one does not."""

from collections.abc import Mapping, Sequence
from itertools import product

from randviz.errors import InputError
from randviz.operations.dtypes import DTYPES
from randviz.operations.operation import Operation
from randviz.operations.parameters import Params
from randviz.plan.devices import why_no_cuda
from randviz.plan.limits import core_count
from randviz.plan.sizes import read_sizes
from randviz.sources.source import Source


def thread_counts() -> list[int]:
    cores = core_count()
    return sorted({2**power for power in range(cores.bit_length())} | {cores})


def device_reasons() -> dict[str, str]:
    reason = why_no_cuda()
    return {"cuda": f"cuda is not available: {reason}"} if reason else {}


def dtype_reasons(ops: Sequence[Operation]) -> dict[str, str]:
    names = " and ".join(op.name for op in ops)
    return {
        dtype: f"{names} {'has' if len(ops) == 1 else 'have'} no dtype {dtype}"
        for dtype in DTYPES
        if ops and not any(op.has_dtype(dtype) for op in ops)
    }


def layout_reasons(sizes: str) -> dict[str, str]:
    try:
        flat = not sizes or any(len(shape) == 1 for shape in read_sizes(sizes))
    except InputError:
        flat = True
    return {"transposed": "transposed needs shapes, such as 1000x1000, in Sizes"} if flat else {}


def impl_reasons(
    sources: Mapping[str, Source],
    ops: Sequence[Operation],
    dtypes: Sequence[str],
    devices: Sequence[str],
    params: Sequence[Params],
    layouts: Sequence[str],
) -> dict[str, str]:
    """The implementations that can run none of the selection's cases."""
    cases = [
        (op, dtype, device, _read(op, typed), layout)
        for op, dtype, device, typed, layout in product(ops, dtypes, devices, params, layouts)
        if op.has_dtype(dtype)
    ]
    return {
        label: str(source.lacks(*cases[0]))
        for label, source in sources.items()
        if cases and all(source.lacks(*case) for case in cases)
    }


def _read(operation: Operation, typed: Params) -> Params:
    """A mistake in a value is the plan's to report."""
    try:
        return {
            name: p.read(name, typed[name]) for name, p in operation.params.items() if name in typed
        }
    except InputError:
        return {}
