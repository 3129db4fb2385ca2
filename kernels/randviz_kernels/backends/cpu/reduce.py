"""Launching the reductions on the CPU."""

import math
import struct
from array import array
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from ...reducers.catalogue import REDUCTIONS
from ...reducers.declaration import Reduction
from ...reducers.problem import Problem
from ...runtime import layout
from ...runtime.internals import empty_strided_cpu
from ...runtime.layout import Axis
from . import jobs, threads
from .cache import Native, load
from .tiling import Tiling, tiling

# The first words of a job, which change from call to call.
_pack_addresses = struct.Struct(f"{jobs.DIVISOR}Q").pack


class Variant(NamedTuple):
    """What a kernel is compiled for."""

    op: str
    dtype: torch.dtype
    result_dtype: torch.dtype
    along: bool
    contiguous: bool
    split: bool

    @property
    def reduction(self) -> Reduction:
        return REDUCTIONS[self.op]

    @property
    def start(self) -> tuple[float, ...]:
        return self.reduction.start(self.dtype)

    @property
    def guarded(self) -> bool:
        return self.reduction.is_guarded(self.dtype)

    @property
    def fields(self) -> int:
        """How many of a summary's rows are in use: its state's, then the pivot and the scale."""
        return len(self.start) + self.reduction.centred + self.guarded


def allocator(size: tuple[int, ...], dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    """A function that makes a new tensor on its argument's device."""
    strides = layout.dense_strides(size)
    return lambda _: empty_strided_cpu(size, strides, dtype)


def launcher(problem: Problem) -> Callable[[Tensor, int, int], None]:
    @cache
    def prepare(thread_count: int) -> tuple[Native, bytes, int, int]:
        cut = tiling(problem, thread_count)
        types = problem.op, problem.dtype, problem.result_dtype
        variant = Variant(*types, cut.along, cut.lane_stride == 1, cut.splits > 1)
        kernel = load(f"randviz_{problem.op}", "reduce_loop.build", variant)
        job = array("Q", _words(problem, cut))
        partial_words = variant.split * job[jobs.CHUNKS] * cut.width * variant.fields
        tasks = -(-job[jobs.CHUNKS] // cut.batch)
        return kernel, job[jobs.DIVISOR :].tobytes(), tasks, partial_words

    def launch(x: Tensor, result: int, mean: int) -> None:
        thread_count = torch.get_num_threads()
        kernel, rest, tasks, partial_words = prepare(thread_count)
        packed = _pack_addresses(x.data_ptr(), result, mean, 0) + rest
        if not partial_words and (tasks == 1 or thread_count == 1):
            kernel.call_on_bytes(packed)
            return
        job = array("Q", packed)
        if partial_words:
            partials = empty_strided_cpu((partial_words,), (1,), torch.float64)
            job[jobs.PARTIALS] = partials.data_ptr()
        threads.run(kernel, job.buffer_info()[0], tasks)

    return launch


def _words(problem: Problem, cut: Tiling) -> list[int]:
    """The job, in the order that `jobs` gives, with zeros for the addresses."""
    size, result_size = problem.dtype.itemsize, problem.result_dtype.itemsize
    # The steps of a grid's axis are in the source, in the result and along the columns.
    grid = [Axis(n, (step * size, out * result_size, 0)) for n, (step, out) in problem.kept]
    columns, (column_step, result_step, _) = grid[cut.axis]
    steps = column_step * cut.width, result_step * cut.width, cut.width
    grid[cut.axis] = Axis(-(-columns // cut.width), steps)
    grid.sort(key=lambda axis: axis.size > 1)  # an index into the last axis needs no division
    tiles = math.prod(axis.size for axis in grid)

    words = [0] * jobs.DIVISOR
    words += problem.divisor_bits, columns, cut.width, problem.count
    words += cut.splits, cut.chunk, cut.batch, tiles * cut.splits
    words += cut.fold, column_step, result_step
    words += (axis.size for axis in grid)
    words += (axis.strides[i] for i in range(len(steps)) for axis in grid)
    words += (axis.size for axis in problem.reduced)
    words += (axis.strides[0] * size for axis in problem.reduced)
    return words + [0] * (jobs.FINISHED + tiles - len(words) if cut.splits > 1 else 0)
