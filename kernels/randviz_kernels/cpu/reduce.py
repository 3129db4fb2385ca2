"""Launching the reductions on the CPU.

How the work is cut depends on the shape alone, so the result is the same at any thread count.
"""

from array import array
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from ..plans import Problem
from . import jobs, threads
from .cache import has, load

TASK_ELEMENTS = 2**15
# Bounds the memory for the summaries of chunks, whatever the size of the tensor.
MOST_PARTIALS = 2**16
# The fewest inputs of each output in a chunk: its summary must be small beside it.
LEAST_CHUNK = 256


class Variant(NamedTuple):
    """What a kernel is compiled for. `along` puts one output's inputs in the lanes."""

    op: str
    dtype: torch.dtype
    result_dtype: torch.dtype
    along: bool = False
    contiguous: bool = False

    @property
    def spread(self) -> bool:
        return self.op not in ("sum", "mean")

    @property
    def guarded(self) -> bool:
        """float64 has no wider type behind it, so it needs a good pivot and a safe scale."""
        return self.spread and self.dtype == torch.float64


def vector_lanes() -> int:
    """Four registers of float64, to hide the latency of an addition."""
    return 32 if has("avx512f") else 16


def launcher(problem: Problem) -> Callable[[Tensor, int, int], None]:
    width, fold, lane_stride = _tile(problem)
    outputs, count, columns = problem.outputs, problem.count, problem.kept[-1].size
    splits = max(
        1, min(count // max(LEAST_CHUNK, TASK_ELEMENTS // width), MOST_PARTIALS // outputs)
    )
    chunk = -(-count // (splits * vector_lanes())) * vector_lanes()
    splits = -(-count // chunk)
    batch = max(1, TASK_ELEMENTS // (chunk * width))
    tasks = outputs // columns * -(-columns // width) * splits // batch

    size, result_size = problem.dtype.itemsize, problem.result_dtype.itemsize
    template = array("Q", [0] * jobs.DIVISOR)
    template.extend((problem.divisor_bits, width, fold, lane_stride * size, chunk, splits, batch))
    template.extend(axis.size for axis in problem.kept)
    template.extend(axis.strides[0] * size for axis in problem.kept)
    template.extend(axis.strides[1] * result_size for axis in problem.kept)
    template.extend(axis.size for axis in problem.reduced)
    template.extend(axis.strides[0] * size for axis in problem.reduced)

    variant = Variant(problem.op, problem.dtype, problem.result_dtype)
    summarise = _load(
        f"randviz_{problem.op}",
        "reduce_loop.build",
        variant._replace(along=width == 1, contiguous=lane_stride == 1),
    )
    merge = _load("randviz_merge", "merge_loop.build", variant) if splits > 1 else None

    def launch(x: Tensor, result: int, mean: int) -> None:
        job = template[:]
        job[jobs.SOURCE], job[jobs.RESULT], job[jobs.MEAN] = x.data_ptr(), result, mean
        address = job.buffer_info()[0]
        if merge is None:
            threads.run(summarise, address, tasks)
            return
        partials = torch.empty(
            outputs * splits * jobs.PARTIAL_WORDS, dtype=torch.float64, device="cpu"
        )
        job[jobs.PARTIALS] = partials.data_ptr()
        threads.run(summarise, address, tasks)
        job[0] = 0
        threads.run(merge, address, min(outputs // jobs.MERGED_TOGETHER, outputs * splits // 1024))

    return launch


def _tile(problem: Problem) -> tuple[int, int, int]:
    """How many outputs and how many inputs of each the lanes span, and the stride between lanes."""
    (columns, (column_stride, _)), (rows, (row_stride,)) = problem.kept[-1], problem.reduced[-1]
    lanes = vector_lanes()
    if (
        1 < columns <= jobs.MOST_LANES // lanes
        and row_stride == columns * column_stride
        and rows >= 4 * lanes
    ):
        return columns, lanes, column_stride  # narrow rows, end to end
    across = columns >= lanes and column_stride < row_stride
    if across or (rows < lanes and columns > rows):
        # Lanes that are far apart are kept few, so that their cache lines last until the next row.
        return min(columns, jobs.MOST_LANES if across else 4 * lanes), 1, column_stride
    return 1, 1, row_stride


_load = cache(load)
