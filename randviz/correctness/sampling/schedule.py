"""The sizes of the calls. Kernels change path with size, so there are several, most of them odd."""

from collections.abc import Iterator

from randviz.operations.dtypes import DType

# (size, calls): around a vector's width, a warp's and a block's, and where threads take over.
_SMALL = (
    *((1, 64), (3, 64), (7, 64), (15, 64), (16, 32), (33, 32), (255, 32)),
    *((1021, 16), (4096, 4), (4099, 4), (65_537, 4), (262_147, 2)),
)
_ODD = 3  # every other large call is this much short of a power of two


def parts(dtype: DType) -> int:
    return 2 if dtype.kind == "complex" else 1


def largest_call(dtype: DType, on_gpu: bool, tensor_params: bool = False) -> int:
    """Elements. Binning a GPU's call takes up to 16 bytes a value beside the values themselves."""
    values = min(2**26, 2**28 * parts(dtype) // dtype.itemsize) if on_gpu else 2**22
    return (values >> (on_gpu and tensor_params)) // parts(dtype)


def window_length(on_gpu: bool) -> int:
    """Of each of the two windows that are tested for correlation and resolution."""
    return 2**22 if on_gpu else 2**19


def small_calls(samples: int) -> list[tuple[int, int]]:
    """As many as fit in a quarter of the samples."""
    chosen, left = [], samples // 4
    for size, calls in _SMALL:
        if size * calls <= left:
            chosen.append((size, calls))
            left -= size * calls
    return chosen


def large_calls(samples: int, largest: int) -> Iterator[int]:
    """Sizes that add up to `samples`."""
    size, turn = min(largest, 2 ** max(0, samples.bit_length() - 2)), 0
    while samples:
        next_size = min(samples, size - _ODD * (turn % 2 and size > 2 * _ODD))
        yield next_size
        samples, turn = samples - next_size, turn + 1
