"""Tests of how often each row gave each index."""

from dataclasses import dataclass

import numpy as np

from randviz.correctness.counting.counts import Floats, Ints
from randviz.correctness.distributions.bounds import Evidence, chi_square, sigmas, worst_binomial
from randviz.correctness.distributions.categories import Categories
from randviz.correctness.distributions.verdict import threshold_for
from randviz.correctness.distributions.wording import against, prefixed
from randviz.correctness.fit import Picture
from randviz.correctness.sampling.choice_picture import draw_row

# What float32 arithmetic and a 24-bit uniform may do to one outcome's chance, and to that of many
# on average.
_RELATIVE, _ABSOLUTE, _ABSOLUTE_ON_AVERAGE = 2.0**-14, 2.0**-21, 2.0**-23
_OCTAVES = 24
_ENOUGH = 20  # expected draws, for a term of the chi-square


@dataclass(frozen=True)
class Counts:
    """`counts` has the shape of the table, and `rows` the table's line for each row of input."""

    table: Categories
    counts: Ints
    rows: Ints

    def misfit(self, rate: float) -> tuple[int, tuple[str, ...]]:
        """The line that is most worth showing, and a sentence if anything is wrong."""
        line, one_index = self._worst_index()
        for evidence in one_index, self._rare_indices(), self._all_indices():
            if evidence.among(3).log_p < threshold_for(rate):
                return line, (evidence.sentence,)
        return int(self.rows.flat[0]), ()

    def picture(self, line: int) -> Picture:
        order, copies = (
            self.table.order[line],
            " and its copies" * int((self.rows == line).sum() > 1),
        )
        caption = f"Row {self._first_row(line)}{copies}, by rank: 1 is the likeliest."
        low, high = (bound[line, order] for bound in self._allowed(_ABSOLUTE))
        return draw_row(
            self.counts[line, order], self.table.choice.mass[line, order], low, high, caption
        )

    def place(self, line: int, index: int) -> str:
        rank = int(np.argmax(self.table.order[line] == index)) + 1
        return "likeliest" if rank == 1 else f"number {rank:,} by chance"

    def _worst_index(self) -> tuple[int, Evidence]:
        counts, (low, high) = self.counts, self._allowed(_ABSOLUTE)
        trials = np.broadcast_to(counts.sum(1, keepdims=True), counts.shape)
        at, log_p = worst_binomial(counts.ravel(), trials.ravel(), low.ravel(), high.ravel())
        line, index = divmod(at, counts.shape[1])
        claim, chance = (
            f"are index {index}, its {self.place(line, index)}",
            self.table.choice.mass.flat[at],
        )
        sentence = against(int(counts.flat[at]), int(trials.flat[at]), float(chance), claim)
        where = f"From row {self._first_row(line)}"
        return line, Evidence(log_p, prefixed(where, sentence))

    def _rare_indices(self) -> Evidence:
        """Over all rows, the draws with a chance below each power of two. Their count varies less
        than a binomial with the same mean (Hoeffding, 1956)."""
        mass, samples = self.table.choice.mass, int(self.counts.sum())
        octaves = np.clip(-np.frexp(mass)[1], 0, _OCTAVES).ravel()
        share = self.counts.sum(1, keepdims=True) / samples
        hits, exact, low, high = (
            np.bincount(octaves, each.ravel(), _OCTAVES + 1)[::-1].cumsum()[::-1][1:]
            for each in (
                self.counts,
                *(p * share for p in (mass, *self._allowed(_ABSOLUTE_ON_AVERAGE))),
            )
        )
        at, log_p = worst_binomial(hits.astype(np.int64), samples, low, np.minimum(high, 1))
        claim = f"have a chance below {2.0 ** -(at + 1):.2g} in their row"
        return Evidence(log_p, against(int(hits[at]), samples, float(exact[at]), claim))

    def _all_indices(self) -> Evidence:
        """Given the counts of the likelier indices, each count is a binomial of what is left."""
        table = self.table
        counts, mass = (
            np.take_along_axis(x, table.order, 1) for x in (self.counts, table.choice.mass)
        )
        left, rest = (x[:, ::-1].cumsum(1)[:, ::-1] for x in (counts, mass))
        expected = np.minimum(mass, rest - mass) * left[:, :1]
        used = (expected >= _ENOUGH) & (table.doubt == 0)[:, None]
        chance, slack = mass[used] / rest[used], 2 * _RELATIVE + 2 * _ABSOLUTE / mass[used]
        low, high = chance * np.maximum(1 - slack, 0), np.minimum(chance * (1 + slack), 1)
        statistic = float(np.square(sigmas(counts[used], left[used], low, high)).sum())
        sentence = (
            f"The rows' counts stray from their laws: chi-square is {statistic:,.0f}; expected "
            f"{used.sum():,} or less."
        )
        return Evidence(chi_square(statistic, int(used.sum())), sentence)

    def _allowed(self, absolute: float) -> tuple[Floats, Floats]:
        """The least and the greatest chance that a sound sampler may give each outcome."""
        mass, doubt = self.table.choice.mass, self.table.doubt[:, None]
        low = mass * ~self.table.doubtful * (1 - _RELATIVE) - absolute
        high = mass / np.maximum(1 - doubt, 1e-300) * (1 + _RELATIVE) + absolute * (mass > 0)
        return np.maximum(low, 0), np.minimum(high, 1)

    def _first_row(self, line: int) -> int:
        return int(np.argmax(self.rows == line))
