"""Passes over a flat tensor that NumPy vectorises on the CPU, and torch does not."""

import numpy as np
import torch


def sort(values: torch.Tensor) -> torch.Tensor:
    return values.sort().values if values.is_cuda else torch.from_numpy(np.sort(values.numpy()))


def indices_up_to(values: torch.Tensor, limit: int) -> torch.Tensor:
    """Of the values that are no greater than the limit."""
    if values.is_cuda:
        return (values <= limit).nonzero().view(-1)
    return torch.from_numpy(np.flatnonzero(values.numpy() <= limit))


def argmax(values: torch.Tensor) -> torch.Tensor:
    return (
        values.argmax()
        if values.is_cuda
        else torch.as_tensor(values.numpy().argmax(), device="cpu")
    )
