"""Ranks draws from the rows of a table, by their chance. In index order, errors would cancel."""

from typing import Any

import numpy as np

from randviz.correctness.counting.counts import Floats, Ints
from randviz.operations.choice_laws import Choice, from_weights


def choice_of(categorical: Any) -> Choice:
    """The table of a `torch.distributions.Categorical`."""
    values = categorical._param.detach().cpu().double()
    has_logits = categorical._param is vars(categorical).get("logits")
    return from_weights(values.softmax(-1) if has_logits else values)


class Categories:
    """`order` has each line's outcomes from the likeliest, and `doubt` its doubtful mass.

    With `by_index`, each outcome counts as rarer than the next.
    """

    def __init__(self, choice: Choice, by_index: bool = False) -> None:
        self.choice, self.by_index, mass = choice, by_index, choice.mass
        scores = (
            np.broadcast_to(np.arange(mass.shape[1]), mass.shape) if by_index else choice.scores
        )
        self.order = np.argsort(-scores, axis=1, kind="stable")
        rising = self.order[:, ::-1]
        ordered, self._rarer = np.take_along_axis(mass, rising, 1), np.empty_like(mass)
        np.put_along_axis(self._rarer, rising, ordered.cumsum(1) - ordered, 1)
        self.doubtful = np.zeros(mass.shape, bool) if choice.doubtful is None else choice.doubtful
        self.doubt = (mass * self.doubtful).sum(1)

    def shares(self, rows: Ints, drawn: Ints) -> tuple[Floats, Floats, Floats]:
        """For each draw: the chance of a rarer outcome, its own chance, and the margin of both.

        Each line of `drawn` is from one row, in the order drawn.
        """
        rarer, mass = self._rarer[rows, drawn], self.choice.mass[rows, drawn]
        if not self.choice.distinct or drawn.shape[1] == 1:
            return rarer, mass, self.doubt[rows]
        left = np.maximum(1 - (mass.cumsum(1) - mass), mass)
        rarer = np.maximum(rarer - _earlier_and_rarer(rarer, mass), 0)
        return rarer / left, mass / left, np.minimum(2.0**-44 / left, 1)


def _earlier_and_rarer(rarer: Floats, mass: Floats) -> Floats:
    """For each draw, the mass of the earlier ones in its line that are rarer.

    At each width, the second half of every stretch takes what it is owed by the first.
    """
    length, total = mass.shape[1], np.zeros_like(mass)
    by_chance = np.argsort(rarer, axis=1)
    for level in range((length - 1).bit_length()):
        regrouped = np.argsort(by_chance >> level + 1, axis=1, kind="stable")
        places = np.take_along_axis(by_chance, regrouped, 1)
        is_second = places >> level & 1
        given = np.take_along_axis(mass, places, 1) * (1 - is_second)
        before = given.cumsum(1) - given
        within = before - before[:, np.arange(length) >> level + 1 << level + 1]
        total[np.arange(len(mass))[:, None], places] += within * is_second
    return total
