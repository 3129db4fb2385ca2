"""Drawing from short rows, such as a policy's actions. Each thread makes one draw by itself."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, reduce
from itertools import accumulate

from torch import Tensor, float64, int32, int64

from ...choice import task
from ...choice.job import Shape, Variant
from ...language.lanes import Lanes, lookup, where
from ...runtime.guards import Validate
from ...runtime.keys import Key
from .flags import Flag
from .launch import Program
from .sample import key_words
from .sample_parts import HELPERS, key_loads
from .source import Source, function

# A thread keeps a running sum for each element in its registers.
LONGEST_ROW = 64
_WARPS, _THREADS = 4, 128
_WORDS = "key", "stream", "source", "result", "invalid", "rows", "pitch", "count", "draws"


def takes(variant: Variant, shape: Shape) -> bool:
    """Filters, greedy rows and draws without replacement need the general kernel."""
    is_plain = variant.job == "logits" and len(variant.options) == 1 and not variant.may_be_greedy
    return shape.length <= LONGEST_ROW and (is_plain or variant.job == "draws")


def launcher(variant: Variant, shape: Shape) -> Callable[..., bool]:
    """As `choose.launcher`."""
    programs = -(-shape.rows * shape.draws // _THREADS)
    width = shape.length + -shape.length % 4  # rows of nearly one length share a kernel

    @cache
    def prepare(key_in_memory: bool) -> Program:
        return _program(variant, width, shape.draws > 1, key_in_memory)

    def launch(
        x: Tensor, result: int, key: Key, options: Sequence[int], validate: Validate
    ) -> bool:
        device = x.get_device()
        flag = Flag(device, validate)
        words = *key_words(key), x.data_ptr(), result, flag.address, *shape, *options
        prepare(type(key) is not tuple).launch(device, programs, words)
        return flag.stayed_down()

    return launch


@lru_cache(maxsize=128)
def _program(variant: Variant, width: int, several_draws: bool, key_in_memory: bool) -> Program:
    source, names = Source(), (*_WORDS, *variant.option_words)
    words = {name: source.lanes(f"{name}.to(tl.int64)", int64) for name in names}
    first = f"tl.program_id(0).to(tl.int64) * {_THREADS}"
    # Threads past the end make the last draw again.
    place = source.lanes(f"{first} + tl.arange(0, {_THREADS})", int64)
    place = place.at_most(words["rows"] * words["draws"] - 1)
    row, turn = place, place.like(0)
    if several_draws:
        row = source.lanes(f"{place.value} // {words['draws'].value}", int64)
        turn = place - row * words["draws"]

    start, count = words["source"] + row * words["pitch"], words["count"].to(int32)
    values = []
    for column in map(count.like, range(width)):
        offset = column.at_most(count - 1).to(int64) * variant.dtype.itemsize
        value = lookup(start + offset, variant.dtype).to(variant.real)
        values.append(where(column < count, value, variant.neutral))
    scores = task.scores_for(
        variant, {name: words[name].view(float64) for name, _ in variant.options}
    )
    anchor = scores.anchor(reduce(Lanes.at_least, values))
    *sums, total = accumulate(scores.weight(x, anchor).to(float64) for x in values)

    # A weight of 0 repeats the sum before it, so it is never the first to pass the target.
    target = task.uniform(words, row, turn) * total
    index = sum(((partial <= target).to(int32) for partial in sums), count.like(0))
    is_valid = (total > 0) & (total < math.inf)
    result = where(is_valid, index, count).to(int64)
    source.line(f"tl.store(result.to(tl.pointer_type(tl.int64)) + {place.value}, {result.value})")
    source.line(f"report(invalid, {is_valid.value})")
    text = HELPERS + function(variant.name, names, [*key_loads(key_in_memory), *source.lines])
    return Program(variant.name, text, _WARPS)
