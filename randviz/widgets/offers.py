"""Which choices go with the others, and the reason where one does not."""

from collections.abc import Mapping, Sequence
from itertools import product

from randviz.errors import InputError
from randviz.operations.catalogue import OPERATIONS
from randviz.operations.dtypes import DTYPES
from randviz.operations.parameters import Params
from randviz.plan.devices import core_count, why_no_cuda
from randviz.plan.sizes import read_sizes
from randviz.sources.libraries.library import IMPLEMENTATIONS
from randviz.sources.source import Source


def thread_counts() -> list[int]:
    cores = core_count()
    return sorted({2**power for power in range(cores.bit_length())} | {cores})


def device_reasons() -> dict[str, str]:
    reason = why_no_cuda()
    return {"cuda": f"cuda is not available: {reason}"} if reason else {}


def dtype_reasons(ops: Sequence[str]) -> dict[str, str]:
    return {
        dtype: f"{' and '.join(ops)} {'has' if len(ops) == 1 else 'have'} no dtype {dtype}"
        for dtype in DTYPES
        if ops and not any(dtype in OPERATIONS[op].dtypes for op in ops)
    }


def layout_reasons(sizes: str) -> dict[str, str]:
    try:
        flat = not sizes or any(len(shape) == 1 for shape in read_sizes(sizes))
    except InputError:
        flat = True
    return {"transposed": "transposed needs shapes, such as 1000x1000, in Sizes"} if flat else {}


def impl_reasons(
    sources: Mapping[str, Source],
    ops: Sequence[str],
    dtypes: Sequence[str],
    devices: Sequence[str],
    params: Sequence[Params],
    layouts: Sequence[str],
) -> dict[str, str]:
    """The built-in implementations that can run none of the selection's cases."""
    cases = [
        case
        for case in product(ops, dtypes, devices, params, layouts)
        if case[1] in OPERATIONS[case[0]].dtypes
    ]
    return {
        label: str(entry.lacks(*cases[0]))
        for label, source in sources.items()
        if (entry := IMPLEMENTATIONS.get(source.builtin))
        and cases
        and all(entry.lacks(*case) for case in cases)
    }
