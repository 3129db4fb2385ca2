"""The built-in operations that draw an index from each row."""

import math
from typing import Any

from randviz.operations.choice_laws import from_logits, from_weights
from randviz.operations.dtypes import FLOATS
from randviz.operations.operation import Operation
from randviz.operations.parameters import Parameter, Rule
from randviz.operations.samplers import probability, real

# Rows repeat after this many, so that each law is drawn from often enough to be judged alone.
_KINDS = 31
# The rows take these in turn: the spread of their logits, and how far one stands above the rest.
# A lead of 13.3 leaves each of the others a chance that 16 random bits cannot resolve.
_SHAPES = (3, 0), (1, 0), (0.2, 13.3), (0.1, 0), (0.2, 13.3), (1, 8), (5, 0), (0.2, 13.3)
_MASKED = 16  # one logit in this many is -inf


def _logits(shape: tuple[int, ...], dtype: Any, device: Any) -> Any:
    """From flat rows to very peaked ones, each with a few tokens masked."""
    import torch

    rows, count = math.prod(shape[:-1]), shape[-1]
    kinds = torch.arange(min(rows, _KINDS), device=device)
    spread, lead = torch.tensor(_SHAPES, device=device)[kinds % len(_SHAPES)].T
    x = torch.randn(len(kinds), count, device=device) * spread[:, None]
    leaders = torch.randint(count, kinds.shape, device=device)
    x[kinds, leaders] += lead
    places = torch.arange(count, device=device)
    x.masked_fill_((places - leaders[:, None]) % min(count, _MASKED) == 1, -math.inf)
    return x.to(dtype)[torch.arange(rows, device=device) % _KINDS].view(shape)


def _weights(shape: tuple[int, ...], dtype: Any, device: Any) -> Any:
    """Each row adds up to 1, give or take rounding, and only its masked weights are 0."""
    import torch

    logits = _logits(shape, torch.promote_types(dtype, torch.float32), device)
    least = 2.0**-24 if dtype == torch.float16 else 0
    return logits.softmax(-1).clamp_(min=least).masked_fill_(logits.isinf(), 0).to(dtype)


def _check_size(device: Any, least: int, draws: int = 1) -> tuple[int, int]:
    """Short rows give many draws for what is read. A GPU can afford longer ones."""
    count = max(15 if device.type == "cpu" else 251, least) | 1
    return max(1, min(2**16 // draws, (2**20 if device.type == "cpu" else 2**23) // count)), count


CHOICES = (
    Operation(
        "multinomial",
        summary="Indices drawn from each row of weights",
        dtypes=FLOATS,
        params={"num_samples": Parameter(1, "integer"), "replacement": Parameter(False, "flag")},
        rules=[Rule(("num_samples",), lambda dtype, n: n >= 1, "num_samples >= 1")],
        inputs=_weights,
        law=from_weights,
        check_size=lambda device, num_samples, replacement: _check_size(
            device, num_samples if replacement else 2 * num_samples, num_samples
        ),
    ),
    Operation(
        "sample_logits",
        summary="A token from each row of logits, after temperature, top-k, top-p and min-p",
        dtypes=FLOATS,
        params={
            "temperature": real(1.0),
            "top_k": Parameter(0, "integer"),
            "top_p": real(1.0),
            "min_p": real(0.0),
        },
        rules=[
            Rule(("temperature",), lambda dtype, t: t >= 0, "temperature >= 0"),
            Rule(("top_k",), lambda dtype, k: k >= 0, "top_k >= 1, or 0 for no limit"),
            probability("top_p"),
            probability("min_p"),
        ],
        inputs=_logits,
        law=from_logits,
        check_size=lambda device, top_k: _check_size(device, top_k + top_k // 4 + 3),
    ),
)
