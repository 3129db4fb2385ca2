"""How a reduction is shared between programs: a tile's shape, and the chunks of an output."""

from typing import NamedTuple

from ...reducers.problem import Problem
from .arrivals import MOST_COUNTERS

WARPS = 4
UNROLL = 4
# A turn is one load by each thread. Up to this many, a second launch would cost more than
# cutting an output into chunks saves.
LEAST_TURNS = 16
# Enough turns to spread the cost of adding across threads at the end.
LONG_TURNS = 64
# Enough to fill a GPU once.
FEW_PROGRAMS = 1024
# Chunks multiply the programs up to this, which bounds the memory and the time for merging them.
MOST_PROGRAMS = MOST_COUNTERS
# A tile of so few outputs fits in the registers that leave room for eight programs on an SM. Told
# that it has them, ptxas keeps more loads in flight, and spills only in the merge.
FEW_KEPT, REGISTERS = 16, 64
# Where elements are loaded one by one, each takes registers for its address. More than this many
# for each thread would spill.
SINGLE_LOADS = 4
# The most words of summaries that a tile's last program merges. More take a second kernel.
FUSED_WORDS = 4096


class Tiling(NamedTuple):
    """A tile spans `kept` outputs and `reduced` inputs of each; `across` if outputs are nearer.

    `fused` says that one kernel does everything, and `registers` is a thread's limit. `sharing`
    neighbouring inputs go into one state.
    """

    across: bool
    kept: int
    reduced: int
    unroll: int
    tiles: int
    chunk: int
    splits: int
    fused: bool
    registers: int | None
    sharing: int


def tiling(problem: Problem) -> Tiling:
    column, row = problem.kept[-1], problem.reduced[-1]
    across = column.size > 1 and (row.size == 1 or column.strides[0] < row.strides[0])
    kept, reduced = _tile(problem, across)
    tiles, turns = -(-problem.outputs // kept), -(-problem.count // reduced)
    unroll = min(UNROLL, turns)
    wanted = max(turns // LONG_TURNS, min(turns // UNROLL, FEW_PROGRAMS // tiles))
    # Across, a program has many outputs to add up at its end, so fewer programs do better.
    most = round(MOST_PROGRAMS / tiles / ((4 if problem.reduction.centred else 2) if across else 1))
    vectors = not across and row.strides[0] == 1 and kept <= FEW_KEPT
    if vectors and tiles <= FEW_PROGRAMS // 4:  # one wave, which is then nearly full
        most = FEW_PROGRAMS // tiles
    splits = max(1, min(most, wanted)) if turns > LEAST_TURNS else 1
    chunk = -(-turns // (splits * unroll)) * unroll * reduced
    splits = -(-problem.count // chunk)

    words = (
        kept
        * power_of_two(splits)
        * (len(problem.reduction.start(problem.dtype)) + problem.reduction.centred)
    )
    lean = vectors or (across and kept <= FEW_KEPT)
    fused = splits == 1 or (kept <= FEW_KEPT and words <= FUSED_WORDS // (1 if lean else 4))
    # A long 16-bit variance is short of registers already: the limit cost it 5% on an H100.
    if (
        vectors
        and problem.reduction.centred
        and problem.dtype.itemsize == 2
        and words > FUSED_WORDS // 2
    ):
        lean = False
    registers = REGISTERS if lean else None
    # A step with a fixed cost gets all of a thread's vector at once.
    spreads = vectors and problem.reduction.at_once > 1
    sharing = min(reduced, 16 // problem.dtype.itemsize) if spreads else 1
    return Tiling(across, kept, reduced, unroll, tiles, chunk, splits, fused, registers, sharing)


def power_of_two(n: int) -> int:
    return 1 << (n - 1).bit_length()


def _tile(problem: Problem, across: bool) -> tuple[int, int]:
    """A vector for each thread, laid along memory."""
    vector = 16 // problem.dtype.itemsize
    if across and problem.reduction.centred:  # each output's pivot and sums take six registers
        vector = min(vector, 4)
    inner = problem.kept[-1] if across else problem.reduced[-1]
    if inner.strides[0] != 1 or (across and inner.size % vector):
        vector = min(vector, SINGLE_LOADS)
    if across and problem.count <= LEAST_TURNS:  # mostly waiting for loads, so more threads help
        vector = min(vector, power_of_two(problem.outputs // (FEW_PROGRAMS * 32 * WARPS) + 1))
    elements, inputs = 32 * WARPS * vector, power_of_two(problem.count)
    # Adding across threads costs more than along one, so an output gets few threads where there
    # are outputs enough to fill the GPU, or where it has few inputs.
    outputs, plenty = power_of_two(problem.outputs), problem.outputs // FEW_PROGRAMS
    if across:
        kept = max(16 * vector, elements * 4 * UNROLL // inputs, power_of_two(plenty + 1))
        kept = min(kept, elements, outputs)
        return kept, min(elements // kept, inputs)
    reduced = min(elements, inputs, max(2 * vector, inputs // UNROLL))
    if plenty >= WARPS:
        reduced = min(reduced, max(32 * vector, 4 * inputs // LONG_TURNS))
    return min(elements // reduced, outputs), reduced
