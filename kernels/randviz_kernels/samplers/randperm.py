"""Random permutations. Each element finds its own value, so nothing is sorted or moved."""

import operator
from typing import Any

import torch
from torch import Generator, Tensor, uint32, uint64

from ..dtypes import FLOATS, INTEGERS, dtype_name, require_dtype, whole_numbers
from ..language.elementary import multiply_high, scaled_down
from ..language.lanes import Lanes, where
from ..language.rng import Rng
from ..language.rules import require
from ..language.tracing import Variable
from ..runtime.filling import fill
from ..runtime.recipes import Fixed, Typed
from ..runtime.sampler import sampler

# Up to here every order is equally likely. Beyond 34, there are more orders than 128-bit keys.
MOST_SHUFFLED = 64
LARGEST = 2**40
# Two values stay related through a pair of rounds about once in sqrt(n), so a small n needs more.
_ROUNDS = (2**20, 8), (2**12, 12), (0, 24)
# Odd, with well-mixed bits: the first 32 of the fractions of the golden ratio and of sqrt(3).
_MULTIPLIERS = 0x9E3779B9, 0xBB67AE85


def randperm(
    n: int,
    dtype: torch.dtype = torch.int64,
    device: str | torch.device | None = None,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
) -> Tensor:
    """The integers from 0 to n - 1 in random order."""
    if type(n) is not int:
        if isinstance(n, bool) or not hasattr(n, "__index__"):
            raise TypeError(f"n must be an integer, not {n!r}")
        n = operator.index(n)
    require_dtype("randperm", dtype, FLOATS + INTEGERS)
    most = min(whole_numbers(dtype)[1] + 1, LARGEST)
    if not 0 <= n <= most:
        require(False, "n", n, f"from 0 to {most} for {dtype_name(dtype)}")
    return fill(law, torch.empty(n, dtype=dtype, device=device), (n,), generator, seed)


def _prepare(dtype: torch.dtype, n: int) -> tuple[Any, ...]:
    if n <= MOST_SHUFFLED:
        return Fixed(_shuffled), Typed(n, uint32)
    shift = n.bit_length() // 2
    rounds = next(rounds for least, rounds in _ROUNDS if n >= least)
    sizes = Typed(shift, uint32), Typed(-(-n >> shift), uint32)
    return Fixed(_enciphered), Typed(n, uint32 if n < 2**31 else uint64), *sizes, Fixed(rounds)


@sampler(name="randperm", dtypes=FLOATS + INTEGERS, tensors={}, prepare=_prepare)
def law(rng: Rng, method: Any, *arguments: Any) -> Any:
    return method(rng, *arguments)


def _shuffled(rng: Rng, n: Lanes) -> Lanes:
    """Where the element ends up in Durstenfeld's shuffle ("Random permutation", 1964)."""
    place = Variable(rng.trace, rng.index().to(uint32))
    last = Variable(rng.trace, n.like(0), by_element=False)

    def swap() -> Lanes:
        here, i = place.read(), last.read() + 1
        j = scaled_down(i + 1, *rng.common_words(i)[:2])
        place.write(where(here.equals(i), j, where(here.equals(j), i, here)))
        last.write(i)
        return i + 1 < n

    with rng.trace.only_if(n > 1):
        rng.trace.repeat(swap)
    return place.read()


def _enciphered(rng: Rng, n: Lanes, shift: Lanes, rows: Lanes, rounds: int) -> Lanes:
    """A Feistel network permutes a grid of `rows` x 2^shift cells, which holds n and a few more.

    A result beyond n goes through it again. Both ideas are from Black and Rogaway, "Ciphers with
    arbitrary finite domains", 2002.
    """
    keys = [word for block in range(rounds // 4) for word in rng.common_words(block)]
    mask, wide_shift = (shift.like(1) << shift) - 1, shift.to(n.dtype)
    index = rng.index().to(n.dtype)
    # Lanes past the end might never come back below n.
    value = Variable(rng.trace, index.at_most(n - 1))
    pending = Variable(rng.trace, rng.constant(True))

    def encipher() -> Lanes:
        x = value.read()
        row, column = (x >> wide_shift).to(uint32), x.to(uint32) & mask
        for column_key, row_key in zip(keys[::2], keys[1::2], strict=True):
            column = (column + (_mixed(row, column_key) >> 32 - shift)) & mask
            row = row + multiply_high(_mixed(column, row_key), rows)
            row = row.at_most(row - rows)  # unsigned, so this is the remainder
        value.write(where(pending.read(), row.to(n.dtype) << wide_shift | column.to(n.dtype), x))
        pending.write(value.read() >= n)
        return pending.read()

    rng.trace.repeat(encipher)
    return value.read()


def _mixed(x: Lanes, key: Lanes) -> Lanes:
    """A word whose upper bits depend on all the bits of both."""
    x = x * _MULTIPLIERS[0] + key
    return (x ^ x >> 15) * _MULTIPLIERS[1]
