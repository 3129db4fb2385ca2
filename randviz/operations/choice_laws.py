"""The exact law of a draw from each row of weights or logits."""

from dataclasses import dataclass
from typing import Any

# How far float32 arithmetic may move a running sum of probabilities, or a ratio of two.
_ROUNDING = 2.0**-16


@dataclass(frozen=True)
class Choice:
    """A table of probabilities, in NumPy arrays. Equal rows of an input share a line of it."""

    rows: Any  # the line for each row of the input
    mass: Any  # each line adds up to 1
    scores: Any  # what ranks a line's outcomes, those without mass too
    doubtful: Any = None  # the outcomes at a cut that a sound sampler may leave out
    draws: int | None = None  # from each row, along a last dimension of the result
    distinct: bool = False  # they are without replacement


def distinct_rows(x: Any) -> tuple[Any, Any]:
    """Of a float64 tensor: its different rows, and which of them each row is."""
    import numpy as np

    table = np.ascontiguousarray(x.reshape(-1, x.shape[-1]))
    as_bytes = table.view(f"V{table.shape[1] * table.itemsize}")[:, 0]
    _, firsts, rows = np.unique(as_bytes, return_index=True, return_inverse=True)
    return x.reshape(table.shape)[firsts], rows.reshape(x.shape[:-1])


def from_weights(weights: Any, num_samples: int | None = None, replacement: bool = True) -> Choice:
    table, rows = distinct_rows(weights)
    mass = (table / table.sum(-1, keepdim=True)).numpy()
    return Choice(rows, mass, mass, draws=num_samples, distinct=not replacement)


def from_logits(logits: Any, temperature: float, top_k: int, top_p: float, min_p: float) -> Choice:
    """The law keeps as much as any sound sampler might. Libraries differ on ties at a cut, and
    rounding may move the cut, so all that one of them might leave out is `doubtful`."""
    import torch

    table, rows = distinct_rows(logits)
    ordered = table.sort(descending=True).values
    weights = ((ordered - ordered[:, :1]) / (temperature or 1)).exp()
    k = 1 if not temperature else top_k if top_k > 0 else table.shape[1]
    places = torch.arange(table.shape[1])

    def with_ties(count: Any) -> Any:
        return (ordered >= ordered.gather(1, count.clamp(1, len(places)) - 1)).sum(1, keepdim=True)

    def kept(first: Any, slack: float) -> Any:
        """How many of the first that many logits pass top-p and min-p."""
        inside = weights * (places < first)
        above = (inside.cumsum(1) - inside) / inside.sum(1, keepdim=True)
        in_nucleus = (above < top_p + slack) | (top_p == 1)
        passes = (places < first) & in_nucleus & (weights >= min_p * (1 - slack))
        return passes.sum(1, keepdim=True).clamp(min=1)

    exactly_k = torch.full((len(table), 1), k)
    most, fewest = with_ties(kept(with_ties(exactly_k), _ROUNDING)), kept(exactly_k, -_ROUNDING)
    is_kept = table >= ordered.gather(1, most - 1)
    first_lost = ordered.gather(1, fewest.clamp(max=len(places) - 1))
    doubtful = is_kept & (table <= first_lost) & (fewest < most)
    mass = (table / (temperature or 1)).masked_fill(~is_kept, -torch.inf).softmax(1)
    return Choice(rows, mass.numpy(), table.numpy(), doubtful.numpy())
