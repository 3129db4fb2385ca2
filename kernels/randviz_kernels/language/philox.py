"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and how its words are dealt to elements."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import uint32, uint64

from .lanes import Lanes, halves, interleave, portable
from .window import Window

Words = tuple[Lanes, Lanes, Lanes, Lanes]

MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
KEY_STEPS = 0x9E3779B9, 0xBB67AE85
ROUNDS = 10
# The fewest rounds with which the paper found that Philox4x32 passes BigCrush.
SPARE_ROUNDS = 7
# The counter's last word holds the upper 8 bits of a block's index, and then its number.
NUMBER_SHIFT = 8
# The elements that share a word, by the bits each takes from it. See `splice`.
SPLICES = {16: (0x1076, 0x3254), 8: (0x0456, 0x1567, 0x2674, 0x3745)}


class Draw(NamedTuple):
    """The random bits of each element.

    `bits` is a uniform uint32 or uint64. `spare` extends it below its last place. It comes from
    an earlier round of the same Philox block, so it costs nothing and serves only to settle what
    `bits` leaves open.
    """

    bits: Lanes
    spare: Lanes | None

    def widened(self) -> Lanes:
        """32 bits followed by their spare bits."""
        assert self.spare is not None
        return (self.bits.to(uint64) << 32) | self.spare.to(uint64)


@dataclass(frozen=True)
class Stream:
    """A call's random blocks. Each is named by an index below 2^40 and a number below 2^24.

    `key` and `stream` are uint64. The rounds run in lanes of dtype `word`. A kernel that fills a
    shard numbers its own elements, and `window` finds them in the stream.
    """

    key: Lanes
    stream: Lanes
    word: torch.dtype
    window: Window | None = None

    def deal(self, first: Lanes, steps: Lanes, number: int, width: int) -> Draw:
        """Give `width` bits of the blocks `first + steps` to each element, in order.

        `first` is a multiple of the number of steps, so the sum never carries out of the low word.
        """
        bits, spare = self.blocks(first, steps, number, (128 // width).bit_length() - 1)
        if width == 64:
            return Draw(bits, spare)
        bits, spare = halves(bits), halves(spare)
        if width == 32:
            return Draw(bits, spare)
        # So few bits alone would cut the tails short, so spare bits fill the rest of each word.
        parts = [splice(bits, spare, pattern) for pattern in SPLICES[width]]
        if width == 8:
            parts = [interleave(parts[0], parts[2]), interleave(parts[1], parts[3])]
        return Draw(interleave(*parts), None)

    def blocks(
        self, first: Lanes, steps: Lanes, number: int, unit_bits: int
    ) -> tuple[Lanes, Lanes]:
        """Their bits and their spare bits, as uint64 in order. Each serves 2^unit_bits elements."""
        low, high = self._words(first)
        low += steps
        if self.window and self.window.form.is_small:
            low, high = self.window.place(low, unit_bits), high.like(0)
        elif self.window:
            low, high = self._words(self.window.place(first + steps.to(uint64), unit_bits))
        states = self._states(low, high + (number << NUMBER_SHIFT) if number else high)
        return _in_order(states[ROUNDS]), _in_order(states[SPARE_ROUNDS])

    def block(self, index: Lanes, number: Lanes) -> list[Lanes]:
        """A whole block for each lane: its four words, then their four spare words."""
        low, high = self._words(index)
        states = self._states(low, high + (number << NUMBER_SHIFT).to(self.word))
        return [word.to(uint32) for word in (*states[ROUNDS], *states[SPARE_ROUNDS])]

    def _states(self, low: Lanes, high: Lanes) -> list[Words]:
        # The first round does not multiply word 1. Counting there leaves four of the twenty
        # multiplications the same for every block.
        stream_low, stream_high = self._words(self.stream)
        return philox((stream_low, low, stream_high, high), self._words(self.key))

    def _words(self, x: Lanes) -> tuple[Lanes, Lanes]:
        return x.to(self.word), (x >> 32).to(self.word)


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


@portable
def splice(bits: Lanes, spare: Lanes, pattern: int) -> Lanes:
    """A word of chosen bytes: hex digits 0 to 3 name those of `bits`, and 4 to 7 of `spare`."""
    word = bits.like(0)
    for place in range(4):
        digit = pattern >> 4 * place & 7
        word |= (((spare if digit > 3 else bits) >> 8 * (digit % 4)) & 0xFF) << 8 * place
    return word


@portable
def join(low: Lanes, high: Lanes) -> Lanes:
    return low.to(uint32).to(uint64) | (high.to(uint64) << 32)


@portable
def multiply_wide(x: Lanes, multiplier: int) -> Lanes:
    return (x.to(uint64) & 0xFFFFFFFF) * multiplier


def _multiply(x: Lanes, multiplier: int) -> tuple[Lanes, Lanes]:
    product = multiply_wide(x, multiplier)
    return (product >> 32).to(x.dtype), product.to(x.dtype)


def _in_order(state: Words) -> Lanes:
    return interleave(join(*state[:2]), join(*state[2:]))
