"""One task of a kernel: summarise its share of a row and, if it is the last to finish, draw."""

import math
from contextlib import nullcontext
from functools import partial

from torch import float64, int32, int64, uint32, uint64

from ..language.lanes import Lanes, where
from ..language.philox import Stream
from . import filters
from .job import Option, Variant, Words
from .machine import Machine, Scalars, counting, only_if
from .row import Row
from .scores import Logits, Weights


def emit(
    machine: Machine, variant: Variant, words: Words, group: Lanes, split: Lanes, batched: bool
) -> None:
    """Unless it is `batched`, a group is one row. On a GPU, any loop costs registers."""
    first = group * words["batch"]
    rows = counting(machine, first, words["rows"].at_most(first + words["batch"]))
    with rows if batched else nullcontext(group) as number:
        machine.open_row(words["source"] + number * words["pitch"])
        options = {option.name: _read(machine, option, words, number) for option in variant.options}
        row = Row(machine, variant, words, group, scores_for(variant, options))
        start = (split * words["chunk"]).to(int32)
        with machine.tiles(
            start, row.blocks.at_most(start + words["chunk"].to(int32)), None
        ) as tile:
            row.summarise(tile, tile.values)
        is_last = Scalars(machine, words["splits"].equals(1))
        with only_if(machine, words["splits"] > 1):
            is_last.write(machine.is_last(words["counters"] + group * 8, words["splits"]))
        with only_if(machine, is_last.read()[0]):
            machine.publish()
            if variant.job == "totals":
                _write_totals(row, words["result"] + number * 16)
            else:
                _draw(row, variant, words, number, options)
            machine.publish()  # the next row may now write its summaries


def scores_for(variant: Variant, options: filters.Options) -> Logits | Weights:
    return filters.logits_at(options["temperature"], variant.real) if options else Weights()


def _write_totals(row: Row, results: Lanes) -> None:
    """The row's anchor, and its weight relative to that: NaN if nothing can be drawn."""
    anchor, total, is_valid = _weigh(row)
    row.machine.put(results, anchor.to(float64))
    row.machine.put(results + 8, where(is_valid, total, math.nan))


def _draw(
    row: Row, variant: Variant, words: Words, number: Lanes, options: filters.Options
) -> None:
    machine, at_turn = row.machine, partial(uniform, words, number)
    weighed = None if variant.job == "distinct draws" else _weigh(row)
    with nullcontext(number.like(0)) if options else counting(machine, 0, words["draws"]) as draw:
        anchor, total, is_valid = weighed or _weigh(row)
        is_valid = is_valid & filters.are_valid(options) if options else is_valid
        with only_if(machine, ~is_valid & (words["invalid"] != 0)):
            machine.put(words["invalid"], row.zero + 1)
        chosen = Scalars(machine, words["count"].to(int32))
        with only_if(machine, is_valid):
            if options:
                given = options, variant.may_be_greedy, words["count"], anchor, total, at_turn
                chosen.write(filters.draw_token(row, *given))
            else:
                pick = row.pick(at_turn(draw), anchor, total, None)
                chosen.write(pick.index_in_row)
                if variant.job == "distinct draws":
                    row.remove(pick)
        place = number * words["draws"] + draw
        machine.put(words["result"] + place * 8, chosen.read()[0].to(int64))


def _weigh(row: Row) -> tuple[Lanes, Lanes, Lanes]:
    anchor = row.scores.anchor(row.largest())
    total = row.total(anchor, None)
    return anchor, total, (total > 0) & (total < math.inf)


def _read(machine: Machine, option: Option, words: Words, row: Lanes) -> Lanes:
    word = words[option.name]
    if option.stored is None:
        return word.view(float64)
    return machine.fetch(word + row * words[f"{option.name}_step"], option.stored).to(float64)


def uniform(words: Words, row: Lanes, turn: Lanes) -> Lanes:
    """From [0, 1), with 53 bits. It depends on no other row."""
    stream = Stream(words["key"].view(uint64), words["stream"].view(uint64), uint32)
    low, high, *_ = stream.block(row.view(uint64), turn.to(uint32))
    return ((high.to(uint64) << 21) | (low >> 11).to(uint64)).to(float64) * 2.0**-53
