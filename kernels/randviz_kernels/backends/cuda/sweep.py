"""The inner loop of the reductions, which adds tiles of inputs to the sums of their outputs."""
# mypy: ignore-errors
# (Triton evaluates annotations, and its functions take no Python types.)

import triton
import triton.language as tl


@triton.jit
def locate(index, size1, size2, stride0, stride1, stride2, RANK: tl.constexpr):
    """The offset of a flat index into the last RANK of three axes."""
    if RANK == 1:
        offset = index * stride2
    elif RANK == 2:
        offset = index % size2 * stride2 + index // size2 * stride1
    else:
        outer = index // size2
        offset = index % size2 * stride2 + outer % size1 * stride1 + outer // size1 * stride0
    return offset


@triton.jit
def add(x, mask, pivot, scale, total, squares, ACCUMULATE: tl.constexpr):
    """Add a tile to the sums. An element outside the mask, if there is one, counts as the pivot."""
    if x.dtype != tl.float64:
        x = x.to(tl.float32).to(tl.float64)
    elif ACCUMULATE is not None:
        x *= scale
    if ACCUMULATE is None:
        total += x
    else:
        if mask is not None:
            x = tl.where(mask, x, pivot)
        total, squares = ACCUMULATE(x, pivot, total, squares)
    return total, squares


@triton.jit
def sweep(
    rows, live, first, length, pivot, scale, size1, size2, stride0, stride1, stride2,
    ACCUMULATE: tl.constexpr, RANK: tl.constexpr, KEPT: tl.constexpr, REDUCED: tl.constexpr,
    UNROLL: tl.constexpr, PEEL: tl.constexpr,
):  # fmt: skip
    """The sums over `length` inputs of each output, from the `first`."""
    live, pivot, scale = live[:, None], pivot[:, None], scale[:, None]
    total = tl.zeros([KEPT, REDUCED], tl.float64)
    squares = total
    along = tl.arange(0, REDUCED)[None, :]
    if PEEL > 1:
        # Vector loads need alignment, so the few elements before and after it are read singly.
        rows += first
        first = 0
        head = (-(rows.to(tl.int64) // (16 // PEEL)) & (PEEL - 1)).to(length.dtype)
        head = tl.minimum(head, length)
        limit = ((length - head) // PEEL * PEEL)[:, None]
        edge = tl.arange(0, 2 * PEEL)[None, :]
        at = tl.where(edge < head[:, None], edge, edge + limit)
        inside = live & (at < length)
        ends, none = tl.load(rows[:, None] + at, inside, 0), tl.zeros([KEPT, 2 * PEEL], tl.float64)
        edge_total, edge_squares = add(ends, inside, pivot, scale, none, none, ACCUMULATE)
        rows = tl.multiple_of(rows + head, 16)
    else:
        limit = length
    rows, whole = rows[:, None], 0
    STEP: tl.constexpr = UNROLL * REDUCED
    if UNROLL == 4:
        whole = (length - (PEEL - 1)) // STEP * STEP
        for start in range(0, whole, STEP):
            # Four loads are in flight before the first is used.
            i = first + tl.multiple_of(start, REDUCED) + along
            a = tl.load(rows + locate(i, size1, size2, stride0, stride1, stride2, RANK), live)
            i += REDUCED
            b = tl.load(rows + locate(i, size1, size2, stride0, stride1, stride2, RANK), live)
            i += REDUCED
            c = tl.load(rows + locate(i, size1, size2, stride0, stride1, stride2, RANK), live)
            i += REDUCED
            d = tl.load(rows + locate(i, size1, size2, stride0, stride1, stride2, RANK), live)
            total, squares = add(a, None, pivot, scale, total, squares, ACCUMULATE)
            total, squares = add(b, None, pivot, scale, total, squares, ACCUMULATE)
            total, squares = add(c, None, pivot, scale, total, squares, ACCUMULATE)
            total, squares = add(d, None, pivot, scale, total, squares, ACCUMULATE)
    for start in range(whole, length, STEP):
        for turn in tl.static_range(UNROLL):
            index = tl.multiple_of(start, REDUCED) + turn * REDUCED + along
            mask = live & (index < limit)
            offset = locate(first + index, size1, size2, stride0, stride1, stride2, RANK)
            x = tl.load(rows + offset, mask, 0)
            total, squares = add(x, mask, pivot, scale, total, squares, ACCUMULATE)
    row_total, row_squares = tl.sum(total, 1), tl.sum(squares, 1)
    if PEEL > 1:
        row_total += tl.sum(edge_total, 1)
        row_squares += tl.sum(edge_squares, 1)
    return row_total, row_squares
