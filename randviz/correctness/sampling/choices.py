"""Judges indices drawn from rows: each row against its own law, and all their ranks together."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch

from randviz.correctness.candidate import FaultError
from randviz.correctness.counting.counts import Ints
from randviz.correctness.distributions.categories import Categories
from randviz.correctness.distributions.reading import Distribution
from randviz.correctness.fit import Judgement
from randviz.correctness.sampling.choice_counts import Counts
from randviz.correctness.sampling.ranks import judge_ranks

_COUNTED_AT_ONCE = 2**20
# So many draws are ranked by index too. Rows that share a random number tend to agree in that.
_BY_INDEX = 2**18


def judge_choices(
    distribution: Distribution, draws: Iterable[torch.Tensor], calls: int, rate: float, drawn: bool
) -> Judgement:
    table = distribution.categories
    assert table
    tally = _Tally(table)
    by_chance = replace(distribution, arguments={"row": tally.rows})
    try:
        judgement = judge_ranks(by_chance, map(tally.add, draws), calls, rate / 3, drawn)
        line, findings = tally.counts().misfit(rate / 3)
        if not (findings or judgement.findings):
            by_index = replace(by_chance, categories=Categories(table.choice, by_index=True))
            findings = judge_ranks(
                by_index, tally.first, len(tally.first), rate / 3, False
            ).findings
    except _ImpossibleError as fault:
        judgement = Judgement("fail", samples=tally.samples)
        line, findings = fault.line, (str(fault),)
    if findings:
        judgement = replace(judgement, verdict="fail", findings=(*findings, *judgement.findings))
    return replace(judgement, picture=tally.counts().picture(line)) if drawn else judgement


class _ImpossibleError(Exception):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class _Tally:
    """How often each outcome of each line of the table was drawn."""

    def __init__(self, table: Categories) -> None:
        self._table, self._choice = table, table.choice
        self.rows: Ints = np.reshape(table.choice.rows, (-1, 1))
        self._counts = np.zeros(table.choice.mass.shape, np.int64)
        self._waiting: list[Ints] = []
        self.samples = 0
        self.first: list[torch.Tensor] = []

    def add(self, result: torch.Tensor) -> torch.Tensor:
        """Returns it on the host, with a line for each row of the input."""
        choice, width = self._choice, self._counts.shape[1]
        values = self._by_row(result)
        drawn = values.long().numpy()
        if (outside := (drawn < 0) | (drawn >= width) | (drawn != values.double().numpy())).any():
            row, turn = np.argwhere(outside)[0]
            raise FaultError(
                f"Row {row} gave {values[row, turn].item()}, which is no index of its {width:,}."
            )
        # Only the first of several draws without replacement has the row's own law.
        self._waiting.append(
            (self.rows * width + drawn[:, : 1 if choice.distinct else None]).ravel()
        )
        if self.samples < _BY_INDEX or len(self.first) < 2:
            self.first.append(values.clone())
        self.samples += drawn.size
        if len(self._waiting) * drawn.size > _COUNTED_AT_ONCE:
            self._settle()
        if (never := choice.mass[self.rows, drawn] == 0).any():
            row, turn = np.argwhere(never)[0]
            raise _ImpossibleError(self._impossible(row, drawn[row, turn]), self.rows[row, 0])
        if choice.distinct and (repeats := np.diff(ordered := np.sort(drawn)) == 0).any():
            row, turn = np.argwhere(repeats)[0]
            raise FaultError(
                f"Row {row} gave index {ordered[row, turn]} twice, without replacement."
            )
        return values

    def counts(self) -> Counts:
        self._settle()
        return Counts(self._table, self._counts, self.rows)

    def _by_row(self, result: torch.Tensor) -> torch.Tensor:
        """Without a number of draws, any whole number of them for each row will do."""
        batch, draws, shape = np.shape(self._choice.rows), self._choice.draws, tuple(result.shape)
        values = result.detach().cpu()
        if shape == (*batch, draws or 1) or (shape == batch and draws in (None, 1)):
            return values.reshape(len(self.rows), -1)
        if draws is None and shape[len(shape) - len(batch) :] == batch:
            return values.reshape(-1, len(self.rows)).T
        if draws is None and shape[:-1] == (*batch[:-1], *batch[-1:] * (batch[-1:] != (1,))):
            return values.reshape(len(self.rows), -1)
        wanted = (*batch, draws) if draws else batch
        raise FaultError(f"Its result has shape {shape}; expected {wanted}.")

    def _impossible(self, row: int, index: int) -> str:
        line = self.rows[row, 0]
        kept, score = np.count_nonzero(self._choice.mass[line]), self._choice.scores[line, index]
        if np.isfinite(score) and self._choice.doubtful is not None:
            why = f"its {self.counts().place(line, index)}; the filters keep {kept:,}"
        else:
            why = "which is masked, with a probability of 0"
        return f"Row {row} gave index {index}, {why}."

    def _settle(self) -> None:
        if self._waiting:
            cells = np.bincount(np.concatenate(self._waiting), minlength=self._counts.size)
            self._counts += cells.reshape(self._counts.shape)
            self._waiting.clear()
