"""A call that looks like an earlier one skips its checks, but only if they would pass again."""

import pytest
import torch
from torch.autograd import forward_ad

import randviz_kernels as rk


def alike(device):
    """Tensors of twelve elements, which is more kinds than are remembered for one size."""
    x = torch.arange(1.0, 25, device=device)
    views = [x[:12], x[1:13], x[::2], x[:1].expand(12), x[:12].double(), x[:12]._neg_view()]
    return [*views, *(x[:12].view(n, -1) for n in (1, 2, 3, 4)), x[:12].view(3, 4).T]


def test_tensors_of_one_size_are_told_apart(device):
    for x in alike(device) * 3:
        torch.testing.assert_close(rk.sum(x, 0), x.sum(0))
        assert torch.equal(rk.normal(x, 0), x)
        assert torch.equal(rk.sample_logits(x, 0), x.argmax(-1))
        if x.stride(0):
            expected = rk.uniform_(torch.empty(x.shape, dtype=x.dtype, device=device), 1, 2, seed=1)
            spare = torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=device)
            spare = spare._neg_view() if x.is_neg() else spare
            assert torch.equal(rk.uniform_(spare, 1, 2, seed=1), expected)


def test_a_tensor_that_has_changed_is_checked_again(device):
    x, std = torch.ones(5, device=device), torch.ones(5, device=device)
    for _ in range(2):
        rk.normal_(x), rk.normal_(x, 0, std), rk.sum(x)
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="tangent"):
        rk.sum(forward_ad.make_dual(x, std))
    with pytest.raises(RuntimeError, match="std requires grad"):
        rk.normal_(x, 0, std.requires_grad_())
    with pytest.raises(RuntimeError, match="x requires grad"):
        rk.normal_(x.requires_grad_())
    assert rk.sum(x).requires_grad


def test_a_tensor_that_stands_for_a_number_is_read_each_time(device):
    x, value = torch.empty(5, device=device), torch.tensor(0.0)
    for expected in 1, 2, 3:
        value += 1
        assert rk.uniform_(x, value, value).eq(expected).all()
        assert rk.normal_(x, value, 0).eq(expected).all()


def test_a_parameter_that_overlaps_the_output_is_copied_on_a_repeat_too(device):
    memory = torch.arange(40_001.0, device=device)
    rk.normal_(memory[1:].clone(), memory[:-1], 0)
    assert torch.equal(rk.normal_(memory[1:], memory[:-1], 0), torch.arange(40_000.0).to(device))
