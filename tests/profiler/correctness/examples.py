"""Operations of a user's own, one for each oracle."""

import torch
from scipy import stats

import randviz


def normal_inputs(shape, dtype, device):
    return torch.randn(shape, device=device).to(dtype)


def concentrations(shape, dtype, device):
    return torch.empty(shape, device=device).uniform_(0.2, 5).to(dtype)


def dropout(x, p):
    """In float32, rounded once."""
    return (x.float() * (torch.rand(x.shape, device=x.device) >= p) / (1 - p)).to(x.dtype)


def draw_gamma(a):
    return torch._standard_gamma(a.float()).to(a.dtype)


GAMMA = randviz.Operation("gamma", inputs=concentrations, law=lambda a: stats.gamma(a))
LOGSUMEXP = randviz.Operation("logsumexp", reference=lambda x: x.logsumexp(-1))
DROPOUT = randviz.Operation("dropout", params={"p": 0.1}, inputs=normal_inputs, like=dropout)
