"""The reductions' inner loop, which takes tiles of inputs into the states of their outputs."""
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
def sweep(
    rows, live, first, length, pivot, scale, size1, size2, stride0, stride1, stride2,
    START: tl.constexpr, STEP_MASKED: tl.constexpr, STEP_FOUR: tl.constexpr, FOLD: tl.constexpr,
    COMBINE: tl.constexpr, RANK: tl.constexpr, KEPT: tl.constexpr, REDUCED: tl.constexpr,
    UNROLL: tl.constexpr, PEEL: tl.constexpr,
):  # fmt: skip
    """The state of `length` inputs of each output, from the `first`, in float64."""
    live, pivot, scale = live[:, None], pivot[:, None], scale[:, None]
    one, two = START(KEPT, REDUCED)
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
        ends = tl.load(rows[:, None] + at, inside, 0)
        edge_one, edge_two = START(KEPT, 2 * PEEL)
        edge_one, edge_two = STEP_MASKED(edge_one, edge_two, pivot, scale, ends, inside)
        rows = tl.multiple_of(rows + head, 16)
    else:
        limit = length
    rows, whole = rows[:, None], 0
    TURN: tl.constexpr = UNROLL * REDUCED
    if UNROLL == 4:
        whole = (length - (PEEL - 1)) // TURN * TURN
        for start in range(0, whole, TURN):
            # Four loads are in flight before the first is used.
            i = first + tl.multiple_of(start, REDUCED) + along
            a = tl.load(rows + locate(i, size1, size2, stride0, stride1, stride2, RANK), live)
            i += REDUCED
            b = tl.load(rows + locate(i, size1, size2, stride0, stride1, stride2, RANK), live)
            i += REDUCED
            c = tl.load(rows + locate(i, size1, size2, stride0, stride1, stride2, RANK), live)
            i += REDUCED
            d = tl.load(rows + locate(i, size1, size2, stride0, stride1, stride2, RANK), live)
            one, two = STEP_FOUR(one, two, pivot, scale, a, b, c, d)
    for start in range(whole, length, TURN):
        for turn in tl.static_range(UNROLL):
            index = tl.multiple_of(start, REDUCED) + turn * REDUCED + along
            mask = live & (index < limit)
            offset = locate(first + index, size1, size2, stride0, stride1, stride2, RANK)
            x = tl.load(rows + offset, mask, 0)
            one, two = STEP_MASKED(one, two, pivot, scale, x, mask)
    row_one, row_two = FOLD(one, two)
    if PEEL > 1:
        ends_one, ends_two = FOLD(edge_one, edge_two)
        row_one, row_two = COMBINE(row_one, row_two, ends_one, ends_two)
    return row_one, row_two
