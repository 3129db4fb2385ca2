"""How a reduction is shared between tasks: a tile's shape, and the chunks of an output.

The order of an output's additions depends on the shape alone, so the result is the same at any
thread count.
"""

from typing import NamedTuple

from ...reducers.problem import Problem
from .cache import has

MOST_LANES = 1024
# A core's prefetcher follows each page on its own, so reading several places side by side keeps
# more loads in flight: on an Ice Lake Xeon, eight streams gave a third more bandwidth than one.
STREAMS = 8
# A task is a 64th of the work, within these sizes.
TASKS, LEAST_TASK_BYTES, MOST_TASK_BYTES = 64, 2**15, 2**18
# Bounds the memory for the summaries of chunks, whatever the size of the tensor.
MOST_PARTIALS = 2**16
# The fewest inputs of each output in a chunk: its summary must be small beside it.
LEAST_CHUNK = 128


class Tiling(NamedTuple):
    """A tile is `width` outputs along kept axis `axis`, and a task is `batch` chunks of tiles.

    `along` puts one output's inputs in a vector's lanes. Otherwise the lanes hold the outputs,
    `fold` times over, and lie `lane_stride` elements apart.
    """

    along: bool
    axis: int
    width: int
    fold: int
    lane_stride: int
    chunk: int
    splits: int
    batch: int


def register_lanes() -> int:
    return 8 if has("avx512f") else 4


def vector_lanes() -> int:
    """Four registers of float64, to hide the latency of an addition."""
    return 4 * register_lanes()


def tiling(problem: Problem, threads: int) -> Tiling:
    count, run, lanes = problem.count, problem.reduced[-1].size, vector_lanes()
    share_bytes = problem.outputs * count * problem.dtype.itemsize // TASKS
    task = min(max(share_bytes, LEAST_TASK_BYTES), MOST_TASK_BYTES) // problem.dtype.itemsize
    along, axis, width, fold, lane_stride = _tile(problem, task)
    splits = min(count // max(LEAST_CHUNK, task // width), MOST_PARTIALS // problem.outputs)
    chunk = -(-count // max(1, splits))
    chunk += -chunk % (run if run < chunk else fold)
    splits = -(-count // chunk)
    # Here the width cannot change a result, so it narrows until each thread has two tasks.
    if not along and fold == 1:
        columns = problem.kept[axis].size
        wanted = (2 * threads - 1) * columns // (problem.outputs * splits)
        width = min(width, -(-columns // (max(1, wanted) * lanes)) * lanes)
    batch = max(1, task // (chunk * width))
    return Tiling(along, axis, width, fold, lane_stride, chunk, splits, batch)


def _tile(problem: Problem, task: int) -> tuple[bool, int, int, int, int]:
    """The first five fields of a `Tiling`."""
    (columns, (column_stride, _)), (rows, (row_stride,)) = problem.kept[2], problem.reduced[2]
    lanes, register = vector_lanes(), register_lanes()
    end_to_end = row_stride == columns * column_stride
    # Narrow rows that lie end to end are read as fewer and longer ones.
    for fold, most_columns in (lanes, MOST_LANES // lanes), (register, register - 1):
        if end_to_end and 1 < columns <= most_columns and rows >= 4 * fold:
            return False, 2, columns, fold, column_stride
    if columns >= register and column_stride < row_stride:
        return False, 2, min(columns, MOST_LANES), 1, column_stride
    # Few columns would leave the lanes empty, so the next axis stands in for them.
    axis = 1 if columns < register and problem.kept[1].size > columns else 2
    columns, (stride, _) = problem.kept[axis]
    if rows < min(register, columns) or (axis == 1 and row_stride > 1 and rows < 4 * lanes):
        # Lanes that are far apart are kept few, so that their cache lines last until the next row.
        return False, axis, min(columns, 4 * lanes), 1, stride
    if rows * problem.dtype.itemsize >= LEAST_TASK_BYTES:
        return True, 2, 1, 1, row_stride
    width = -(-task // (min(problem.count, max(rows, LEAST_CHUNK)) * STREAMS)) * STREAMS
    return True, axis, min(columns, width, MOST_LANES), 1, row_stride
