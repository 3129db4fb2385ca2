"""What a kernel that draws indices is compiled for, and what each call tells it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import torch

from ..dtypes import dtype_name, working
from ..language.lanes import Lanes

# A kernel's arguments, each a 64-bit word. `pitch` is the bytes from one row to the next, `count`
# a row's elements and `draws` its results. A group is `batch` rows, which take turns with one
# piece of `scratch`; or it is one row, whose first pass is split into parts of `chunk` blocks. Each
# such row has an int64 in `counters`, which starts at 0 and counts its finished parts.
WORDS = (
    *("key", "stream", "source", "result", "scratch", "counters", "invalid"),
    *("rows", "pitch", "count", "draws", "blocks", "splits", "chunk", "batch"),
)
Words = Mapping[str, Lanes]
# A draw from logits; or from weights, draws with or without replacement, or each row's total.
Job = Literal["logits", "draws", "distinct draws", "totals"]

# The most draws from a row that one kernel makes, each after the other. For more, it pays to
# prepare the whole row first.
MOST_IN_TURN = 16
# A group's scratch is three arrays with a value for each block. Each is padded to a multiple of
# this many values, so that vectors can be read to its end.
PADDING = 32


class Option(NamedTuple):
    """One of `sample_logits`' settings. It adds the words `name` and `name_step`.

    They hold a float64 and 0, or the address and stride in bytes of a tensor of dtype `stored`.
    """

    name: str
    stored: torch.dtype | None


class Variant(NamedTuple):
    job: Job
    dtype: torch.dtype
    block: int
    options: tuple[Option, ...] = ()
    may_be_greedy: bool = False

    @property
    def name(self) -> str:
        operation = "sample_logits" if self.job == "logits" else "multinomial"
        return f"randviz_{operation}_{dtype_name(self.dtype)}"

    @property
    def real(self) -> torch.dtype:
        return working(self.dtype)

    @property
    def neutral(self) -> float:
        """The value of an element that is never drawn."""
        return -torch.inf if self.job == "logits" else 0

    @property
    def words(self) -> tuple[str, ...]:
        return *WORDS, *self.option_words

    @property
    def option_words(self) -> tuple[str, ...]:
        return tuple(name + suffix for name, _ in self.options for suffix in ("", "_step"))

    @property
    def bytes_per_block(self) -> int:
        """Of scratch: a block's largest value, its mass and a place in the list of live blocks."""
        return 2 * self.real.itemsize + 4


class Shape(NamedTuple):
    rows: int
    pitch: int
    length: int
    draws: int


class Sharing(NamedTuple):
    """How a target shares out the rows. See `WORDS`."""

    blocks: int
    splits: int
    chunk: int
    batch: int

    def groups(self, shape: Shape) -> int:
        return -(-shape.rows // self.batch)

    def scratch_bytes(self, variant: Variant, shape: Shape) -> int:
        padded = -(-self.blocks // PADDING) * PADDING
        return self.groups(shape) * padded * variant.bytes_per_block
