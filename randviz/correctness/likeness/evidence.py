"""Weighs differences between two functions' calls, whatever depends on what within a call.

If the functions are alike, each round's difference in a feature is as likely to be negative as
positive. A product of factors 1 + tanh(bet * difference) then has a mean of at most 1, so it ever
reaches 1 / p with a chance of at most p (Ville's inequality). That holds at any stopping point.
"""

import math

import numpy as np
from scipy import special

from randviz.correctness.counting.counts import Floats

_BETS = 2.0 ** np.arange(-24, 3)[:, None]  # differences are counts, of any size


class Tally:
    """For each feature, the evidence that its difference tends to be positive."""

    def __init__(self) -> None:
        self.rounds = 0
        self._log_wealth: Floats = np.zeros(())
        self.total: Floats = np.zeros(())

    def add(self, differences: Floats) -> None:
        stakes = np.clip(_BETS * differences, -15, 15)
        self._log_wealth = self._log_wealth + np.log1p(np.tanh(stakes))
        self.total = self.total + differences
        self.rounds += 1

    @property
    def log_p(self) -> Floats:
        """Of each feature, multiplied by the number of features."""
        features = self._log_wealth.shape[1]
        return np.asarray(math.log(len(_BETS) * features) - special.logsumexp(self._log_wealth, 0))

    def is_suspicious(self, noise: Floats) -> bool:
        """Whether more rounds might settle something. This decides only when to stop.

        `noise` is what one round's difference would scatter by, if elements were independent.
        """
        large = self.total > 5 * noise * math.sqrt(self.rounds)
        steady = self._log_wealth.max(0) > 0.4 * self.rounds
        return bool((large & steady).any())
