"""Passes over a flat tensor that NumPy vectorises on the CPU, and torch does not."""

from typing import Any

import numpy as np
import torch


def sort(values: torch.Tensor) -> torch.Tensor:
    return values.sort().values if values.is_cuda else torch.from_numpy(np.sort(values.numpy()))


def indices_up_to(values: torch.Tensor, limit: int) -> torch.Tensor:
    """Of the values that are no greater than the limit."""
    if values.is_cuda:
        return (values <= limit).nonzero().view(-1)
    return torch.from_numpy(np.flatnonzero(values.numpy() <= limit))


def for_many_reads(values: torch.Tensor) -> Any:
    """A NumPy array, unless copying it from a GPU would take longer than reading it there."""
    return values if values.is_cuda and values.numel() > 2**19 else values.cpu().numpy()
