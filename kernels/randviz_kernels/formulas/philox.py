"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and how its words are dealt to elements."""

from dataclasses import dataclass

import torch
from torch import uint32, uint64

from .lanes import Lanes, halves, interleave

Words = tuple[Lanes, Lanes, Lanes, Lanes]

MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
KEY_STEPS = 0x9E3779B9, 0xBB67AE85
ROUNDS = 10
# The fewest rounds with which the paper found that Philox4x32 passes BigCrush.
SPARE_ROUNDS = 7


@dataclass(frozen=True)
class Draw:
    """The random bits of each element, and the dtype that they are about to become.

    `bits` is a uniform uint32 or uint64. `spare` extends it below its last place. It comes from
    an earlier round of the same Philox block, so it costs nothing and serves only to settle what
    `bits` leaves open.
    """

    bits: Lanes
    spare: Lanes | None
    dtype: torch.dtype


def philox(counter: Words, key: tuple[Lanes, Lanes]) -> list[Words]:
    """The state after each round. In lanes wider than 32 bits, the upper bits mean nothing."""
    states = [counter]
    k0, k1 = key
    for _ in range(ROUNDS):
        c0, c1, c2, c3 = states[-1]
        high0, low0 = _multiply(c0, MULTIPLIERS[0])
        high1, low1 = _multiply(c2, MULTIPLIERS[1])
        states.append((high1 ^ (c1 ^ k0), low1, high0 ^ (c3 ^ k1), low0))
        k0, k1 = k0 + KEY_STEPS[0], k1 + KEY_STEPS[1]
    return states


def deal(
    first: Lanes, steps: Lanes, key: Lanes, stream: Lanes, width: int, dtype: torch.dtype
) -> Draw:
    """Give `width` bits of the blocks numbered `first + steps` to each element, in order.

    `first` is a multiple of the number of steps, so the sum never carries out of the low word.
    """

    def words(x: Lanes) -> tuple[Lanes, Lanes]:
        return x.to(steps.dtype), (x >> 32).to(steps.dtype)

    low, high = words(first)
    states = philox((low + steps, high, *words(stream)), words(key))
    bits, spare = _in_order(states[ROUNDS]), _in_order(states[SPARE_ROUNDS])
    if width == 64:
        return Draw(bits, spare, dtype)
    bits, spare = halves(bits), halves(spare)
    if width == 32:
        return Draw(bits, spare, dtype)
    # Sixteen bits alone would cut the tails short, so spare bits fill the lower half.
    widened = interleave((bits << 16) | (spare >> 16), (bits & 0xFFFF0000) | (spare & 0xFFFF))
    return Draw(widened, None, dtype)


def _multiply(x: Lanes, multiplier: int) -> tuple[Lanes, Lanes]:
    product = (x.to(uint64) & 0xFFFFFFFF) * multiplier
    return (product >> 32).to(x.dtype), product.to(x.dtype)


def _in_order(state: Words) -> Lanes:
    c0, c1, c2, c3 = (word.to(uint32).to(uint64) for word in state)
    return interleave(c0 | (c1 << 32), c2 | (c3 << 32))
