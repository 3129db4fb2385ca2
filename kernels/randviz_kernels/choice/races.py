"""Many draws without replacement, as a race in which each weight is a speed.

Each element takes an exponential time divided by its weight, and they are drawn in the order in
which they finish (Efraimidis and Spirakis, "Weighted random sampling with a reservoir", 2006).
"""

import math

import torch
from torch import Tensor

from ..language.lanes import Lanes, sqrt
from ..language.rng import Rng
from ..runtime.filling import fill
from ..runtime.keys import Key
from ..runtime.sampler import sampler

# The elements in a heat. The first k overall are among those of the k heats with the best winners.
_HEAT = 32


def draw(rows: Tensor, draws: int, key: Key) -> Tensor:
    """Where a row cannot be drawn from, or has no weights left, the result is its length."""
    count = rows.shape[1]
    speeds = fill(
        _speeds, rows.new_empty(rows.shape, dtype=torch.float64), (rows,), None, 0, key=key
    )
    if count < 4 * _HEAT * draws:
        best, winners = speeds.topk(draws)
    else:
        heats = speeds.unfold(1, _HEAT, _HEAT).amax(2).topk(draws, sorted=False).indices
        places = torch.arange(_HEAT, device=rows.device)
        in_no_heat = (places[: count % _HEAT] + count // _HEAT * _HEAT).expand(len(rows), -1)
        finalists = torch.cat([(heats[..., None] * _HEAT + places).flatten(1), in_no_heat], 1)
        best, chosen = speeds.gather(1, finalists).topk(draws)
        winners = finalists.gather(1, chosen)
    # torch takes NaN for the largest value, so a bad weight comes first.
    return winners.where((best > 0) & (best[:, :1] < math.inf), count)


@sampler(name="multinomial_race", dtypes=[torch.float64])
def _speeds(rng: Rng, weight: Lanes) -> Lanes:
    """The square roots keep the order, and cannot overflow or vanish. A negative weight is NaN."""
    return sqrt(weight) * sqrt(1 / rng.exponential())
