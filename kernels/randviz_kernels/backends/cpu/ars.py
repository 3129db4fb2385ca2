"""ARS-7, a counter generator made of AES rounds (Salmon, Moraes, Dror and Shaw, 2011).

With AES instructions it costs less than Philox. A GPU has none, so it serves only the
calls on a CPU's generator, which no other device has to repeat.
"""

from typing import Any

from llvmlite import ir
from torch import uint64

from ...language.lanes import Lanes, interleave
from ...language.philox import Stream
from .cache import has
from .vectors import I64

ROUNDS = 7
# The fewest rounds with which the paper found that ARS passes BigCrush.
SPARE_ROUNDS = 5
KEY_STEPS = 0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B


class AesStream(Stream):
    """The key is (key, stream), and a block's counter (index, number).

    Only the blocks that neighbours share are ARS. An element's own blocks stay Philox.
    """

    def blocks(
        self, first: Lanes, steps: Lanes, number: int, unit_bits: int
    ) -> tuple[Lanes, Lanes]:
        index = self.window.place(first + steps, unit_bits) if self.window else first + steps
        states = ars(interleave(index, index.like(number)), self.key, self.stream, ROUNDS)
        return states[ROUNDS], states[SPARE_ROUNDS]


def ars(counters: Lanes, low: Lanes, high: Lanes, rounds: int) -> list[Lanes]:
    """The state after each round. A counter is two neighbouring uint64 lanes, as is the key."""
    vectors: Any = counters.target
    count = counters.value.type.count

    def key(turn: int) -> Lanes:
        halves = (
            half + turn * step % 2**64 for half, step in zip((low, high), KEY_STEPS, strict=True)
        )
        a, b = (vectors.splat(half.value, 1) for half in halves)
        return Lanes(vectors, vectors.shuffle(a, b, [0, 1] * (count // 2)), uint64)

    states = [counters ^ key(0)]
    for turn in range(1, rounds + 1):
        states.append(_round("aesenclast" if turn == rounds else "aesenc", states[-1], key(turn)))
    return states


def _round(name: str, state: Lanes, key: Lanes) -> Lanes:
    """In the widest registers that have the instruction. The numbers are the same in any."""
    vectors: Any = state.target
    lanes = (8 if has("avx512f") else 4) if has("vaes") else 2
    intrinsic = f"llvm.x86.aesni.{name}{f'.{64 * lanes}' * (lanes > 2)}"
    parts = []
    for start in range(0, state.value.type.count, lanes):
        picks = list(range(start, start + lanes))
        operands = (vectors.shuffle(x.value, x.value, picks) for x in (state, key))
        parts.append(vectors.call(intrinsic, ir.VectorType(I64, lanes), *operands))
    while len(parts) > 1:
        both = list(range(2 * parts[0].type.count))
        parts = [vectors.shuffle(a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return Lanes(vectors, parts[0], uint64)
