"""Turns results that are dependent, or have a law each, into independent values with one law.

Each runs on the result's device. The first paragraph of its docstring is shown beside a finding.
"""

import math
from typing import Any

from randviz.errors import InputError

_IMPOSSIBLE = -1.0
_FLUSHED = 2.0**-125  # a smaller value may become 0, or be raised to the least normal number
_ORDERED_WHOLE = 12  # elements; the orders of more are too many to tell apart


def gain(result: Any, x: Any, p: float) -> Any:
    """Each result over x / (1 - p), which should be 0 or 1."""
    import torch

    wide = torch.promote_types(x.dtype, torch.float32)
    ratio = _like(result, x, x.dtype).to(wide) * (1 - p or 1) / x
    # The scale and the product may each be rounded, and 1 - p worked out in float32.
    slack = 1.01 * torch.finfo(x.dtype).eps + 4 * torch.finfo(wide).eps / (1 - p or 1)
    return ratio.masked_fill_((ratio - 1).abs() <= slack, 1).float()


def neighbours(x: Any, to: str) -> tuple[Any, Any]:
    """The value of the narrow dtype at or below each x, and the gap to the next."""
    import torch

    info = torch.finfo(getattr(torch, to))
    size = x.abs().clamp_(min=info.tiny)
    gap = size.div_(torch.frexp(size).mantissa).mul_(info.eps / 2)
    return (x / gap).floor_().mul_(gap), gap


def rounding_rank(result: Any, x: Any, to: str) -> Any:
    """Each result's rank within its own law, which should be uniform; -1 where it is not one of
    x's two neighbours in the narrow dtype."""
    import torch

    wide = x.double()
    below, gap = neighbours(wide, to)
    stays, step = (
        1 - (wide - below) / gap,
        (_like(result, x, getattr(torch, to)).double() - below) / gap,
    )
    jitter = torch.rand_like(wide)
    ranks = torch.where(step == 0, jitter * stays, stays + jitter * (1 - stays))
    possible = (step == 0) | ((step == 1) & (stays < 1))
    return ranks.masked_fill_(~possible, _IMPOSSIBLE).float()


def dirichlet_ranks(result: Any, concentration: Any) -> Any:
    """Each value times a gamma draw for its row, as a rank within its own gamma law, which should
    be uniform; -1 throughout a row that does not add up to 1.

    The products are independent gammas if and only if the rows are Dirichlet (Lukacs 1955).
    """
    import torch

    a, x = concentration.double(), _like(result, concentration, concentration.dtype).double()
    total = a.sum(-1, keepdim=True)
    log_gamma = torch._standard_gamma(total + 1).log_() + (-torch.rand_like(total)).log1p_() / total
    # Within what rounds to each value, the density goes as a power.
    ends = (torch.nextafter(result, result.new_tensor(end)).double() for end in (0, 2))
    low, high = ((x + end) / 2 for end in ends)
    flushed = 1.5 * 2.0**-24 if result.dtype == torch.float16 else _FLUSHED
    low = low.masked_fill_(x <= flushed, 0)
    high = high.masked_fill_(x <= flushed, flushed)
    share = (low / high).pow_(a)
    logs = torch.lerp(share, share.new_ones(()), torch.rand_like(x)).log_() / a
    logs += high.log_() + log_gamma
    underflowed = (a * logs - torch.lgamma(a + 1)).exp_()
    ranks = torch.where(logs < -600, underflowed, torch.special.gammainc(a, logs.exp()))
    info, terms = torch.finfo(result.dtype), x.shape[-1]
    slack = info.eps * (1 + terms * info.tiny) + min(info.eps, 2**-23) * (16 + math.sqrt(terms))
    broken = ((x.sum(-1, keepdim=True) - 1).abs() > slack) | (x < 0)
    return ranks.masked_fill_(broken, _IMPOSSIBLE).float()


def order_ranks(result: Any) -> Any:
    """How far each element has moved, as a share of the length, or for up to 12 elements the rank
    of the whole order. Either should be uniform; -1 is an index that is repeated or out of range.

    Each index stands for that one of some sorted uniforms, which makes the values independent.
    """
    import torch

    order, n = result.reshape(-1).long(), result.numel()
    inside = order.clamp(0, n - 1)
    broken = (inside != order) | (torch.bincount(inside, minlength=n)[inside] != 1)
    if n <= _ORDERED_WHOLE:
        items, rank = order.tolist(), 0
        for place, item in enumerate(items):
            rank = rank * (n - place) + sum(later < item for later in items[place:])
        ranks = (rank + torch.rand(1, dtype=torch.float64, device=order.device)) / math.factorial(n)
        return ranks.masked_fill_(broken.any(), _IMPOSSIBLE).float()
    sums = torch.rand(n + 1, dtype=torch.float64, device=order.device).neg_().log1p_().cumsum_(0)
    ranks = (sums[inside] / sums[-1] - torch.arange(n, device=order.device).double() / n) % 1
    return ranks.masked_fill_(broken, _IMPOSSIBLE).float().view(result.shape)


def _like(result: Any, x: Any, dtype: Any) -> Any:
    if (result.dtype, result.shape) != (dtype, x.shape):
        raise InputError(
            f"the function must return {dtype} of shape {tuple(x.shape)}; it returned "
            f"{result.dtype} of shape {tuple(result.shape)}"
        )
    return result
