"""One result of the function beside the same result of the trusted function, round after round."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

from randviz.correctness.counting.counts import Floats
from randviz.correctness.distributions.picture import shortened
from randviz.correctness.distributions.wording import pair
from randviz.correctness.fit import Likeness
from randviz.correctness.likeness.evidence import Tally
from randviz.correctness.likeness.features import LANDMARKS, Label, Yardstick
from randviz.correctness.likeness.history import History

_KEPT = 512  # values from each round, for the figure
_BARS = 40
_DIGITS = 6  # of each number that is stored for the figure
_PLACES = tuple(f"{side} the {mark}" for mark in LANDMARKS for side in ("below", "above"))
_MOST_FINDINGS = 2


class Contrast:
    """`gross` weighs differences that no rounding explains, and `fine` all of them."""

    def __init__(self, yardstick: Yardstick, history: History | None) -> None:
        self._yardstick = yardstick
        self.gross, self.fine = Tally(), Tally()
        self._sums: list[dict[str, Floats]] = [{}, {}]  # the function's, then the trusted one's
        self._kept: list[list[Floats]] = [[], []]
        self._history = history

    def add(self, ours: list[torch.Tensor], theirs: list[torch.Tensor]) -> None:
        """Each is two calls' values, in working form."""
        a, b = (self._yardstick.measure(*calls) for calls in (ours, theirs))
        # If rounding alone separates the two, a value past the far margin in one function would be
        # past the near margin in the other, so these differences tend to be negative.
        moved, dependence = [a.far - b.near, b.far - a.near], a.dependence - b.dependence
        crowded = a.duplicates - 4 * b.duplicates - 16
        own = np.array(self._history.own_values(ours, theirs) if self._history else [[0, 0]] * 2)
        private = [own[0, 0] - own[1, 0], own[1, 1] - own[0, 1]]
        self.gross.add(np.concatenate([*moved, dependence, -dependence, [crowded], private]))
        self.fine.add(
            np.concatenate([a.exact - b.exact, b.exact - a.exact, [a.duplicates - b.duplicates]])
        )
        for side, (features, calls) in enumerate(((a, ours), (b, theirs))):
            self._accumulate(side, {**vars(features), "private": own[side]})
            step = self._yardstick.size // _KEPT | 1
            self._kept[side].append(
                calls[0][self.gross.rounds % step :: step].cpu().double().numpy()
            )

    def _accumulate(self, side: int, features: dict[str, Any]) -> None:
        sums = self._sums[side]
        for name, value in features.items():
            sums[name] = sums.get(name, 0) + np.atleast_1d(value)

    def _means(self, name: str) -> tuple[Floats, Floats]:
        ours, theirs = (sums[name] / self.gross.rounds for sums in self._sums)
        return ours, theirs

    def is_suspicious(self) -> bool:
        def noise(name: str, labels: list[Label]) -> Floats:
            counted = np.sqrt(np.abs(np.add(*self._means(name))) + 1)
            return np.array(
                [label.noise or own for label, own in zip(labels, counted, strict=True)]
            )

        placed = noise("near", self._yardstick.labels)
        dependence = noise("dependence", self._yardstick.dependence_labels)
        return self.gross.is_suspicious(
            np.concatenate([placed, placed, dependence, dependence, [1, np.inf, np.inf]])
        )

    def gross_findings(self, threshold: float) -> list[str]:
        labels, others = self._yardstick.labels, self._yardstick.dependence_labels
        kinds = [("near", index) for index in range(len(labels))] * 2
        kinds += [("dependence", index) for index in range(len(others))] * 2
        kinds += [("duplicates", 0), ("private", 0), ("private", 1)]
        return self._findings(self.gross, kinds, threshold)

    def fine_findings(self, threshold: float) -> list[str]:
        kinds = [("exact", index) for index in range(len(self._yardstick.labels))] * 2
        return self._findings(self.fine, [*kinds, ("duplicates", 0)], threshold)

    def _findings(self, tally: Tally, kinds: list[tuple[str, int]], threshold: float) -> list[str]:
        """The plainest sentence for each kind of feature that differs."""
        best: dict[str, tuple[float, str]] = {}
        for name, index in (kinds[at] for at in np.flatnonzero(tally.log_p < threshold)):
            ours, theirs = (float(means[index]) for means in self._means(name))
            size = abs(ours - theirs) / (abs(ours) + abs(theirs) + 1) ** 0.5
            best[name] = max(best.get(name, (-1.0, "")), (size, self._sentence(name, index)))
        found = [sentence for _, sentence in sorted(best.values(), reverse=True)]
        return [*(self._moments() if found else ()), *found[:_MOST_FINDINGS]]

    def _sentence(self, name: str, index: int) -> str:
        ours, theirs = (float(means[index]) for means in self._means(name))
        if name == "duplicates":
            return (
                f"About {ours / 2:,.0f} values of a call equal another, against {theirs / 2:,.0f} "
                "for the trusted function: too few distinct values are in use."
            )
        if name == "private":
            assert self._history
            share = f"{50 * abs(ours - theirs) / self._history.elements:.2g}%"
            whose, who = (("its", "the trusted function"), ("the trusted function's", "it"))[index]
            return f"{share} of {whose} values are ones that {who} never gives in their place."
        yardstick = self._yardstick
        label = (yardstick.dependence_labels if name == "dependence" else yardstick.labels)[index]
        if label.claim.endswith("apart"):
            seen, due = (f"{total / label.among:+.3f}" for total in (ours, theirs))
            return (
                f"{label.claim} move together by {seen}, within a call or from one call to the "
                f"next; the trusted function's do by {due}."
            )
        seen, due = pair(100 * ours / label.among, 100 * theirs / label.among)
        of = "" if label.claim.startswith("of ") else "of "
        return f"{seen}% {of}{label.claim}; for the trusted function, {due}%."

    def _values(self) -> tuple[Floats, Floats]:
        ours, theirs = (np.concatenate(kept) for kept in self._kept)
        return ours[np.isfinite(ours)], theirs[np.isfinite(theirs)]

    def _moments(self) -> Iterator[str]:
        """A plain difference in the pooled values, where there is one."""
        ours, theirs = self._values()
        if not (len(ours) > 100 < len(theirs)) or not (noise := theirs.std() / len(theirs) ** 0.5):
            return
        if abs(ours.mean() - theirs.mean()) > 10 * max(noise, ours.std() / len(ours) ** 0.5):
            yield "The mean is {}; the trusted function's is {}.".format(
                *pair(ours.mean(), theirs.mean())
            )
        squares = [(x - x.mean()) ** 2 for x in (ours, theirs)]
        if abs(ours.var() - theirs.var()) > 10 * max(x.std() / len(x) ** 0.5 for x in squares):
            spreads = pair(ours.std(), theirs.std())
            yield "The standard deviation is {}; the trusted function's is {}.".format(*spreads)

    def picture(self) -> Likeness | None:
        ours, theirs = self._values()
        if not (len(ours) and len(theirs)):
            return None
        low, high = np.quantile(np.append(ours, theirs), [0.002, 0.998])
        whole = (theirs % 1 == 0).all() and high - low < _BARS
        edges = (
            np.arange(low // 1 - 0.5, high + 1)
            if whole
            else np.histogram_bin_edges([], _BARS, (low, high))
        )
        tails = np.linspace(0.002, 0.998, 33)
        short = partial(shortened, digits=_DIGITS)
        shares = [short(np.histogram(x, edges)[0] / len(x)) for x in (ours, theirs)]
        quantiles = [short(np.quantile(x, tails, method="nearest")) for x in (ours, theirs)]
        places = [short(self._yardstick.overall(means)) for means in self._means("near")]
        return Likeness(
            edges=short(edges),
            observed=shares[0],
            trusted=shares[1],
            sample_quantiles=quantiles[0],
            trusted_quantiles=quantiles[1],
            places=_PLACES,
            observed_places=places[0],
            trusted_places=places[1],
        )
