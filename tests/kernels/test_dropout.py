import math

import pytest
import torch
from torch.utils.checkpoint import checkpoint

import randviz_kernels as rk
from randviz_kernels.dtypes import FLOATS


@pytest.mark.parametrize("dtype", FLOATS)
def test_kept_values_are_scaled(device, dtype):
    x = torch.randn(10_001, dtype=dtype, device=device)
    y = rk.dropout(x, 0.25)
    torch.testing.assert_close(y, x / 0.75 * (y != 0))


def test_the_ends_and_bad_input(device):
    x = torch.tensor([1, math.inf, math.nan], device=device)
    assert rk.dropout(x, 0) is rk.dropout(x, training=False) is x
    assert str(rk.dropout(x, 1).tolist()) == "[0.0, nan, nan]"
    assert rk.dropout(x[:0]).shape == (0,)
    assert rk.dropout(x.to("meta")).is_meta
    with pytest.raises(ValueError, match=r"p must be from 0 to 1, not 1\.5"):
        rk.dropout(x, 1.5)
    with pytest.raises(TypeError, match="int32; use one of"):
        rk.dropout(x.int())


@pytest.mark.parametrize("seed", [None, 4])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_the_gradient_has_the_same_mask_at_any_strides_and_saves_nothing(device, order, seed):
    x = (torch.rand(8, 50, 33, device=device) + 1).permute(order).requires_grad_()
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        y = rk.dropout(x, 0.5, seed=seed)
    assert not saved
    assert seed or y.stride() == x.stride()
    one = x.new_ones(())
    for grad in torch.rand_like(x), torch.rand(x.shape, device=device), one.expand(x.shape):
        assert torch.equal(
            torch.autograd.grad(y, x, grad, retain_graph=True)[0], grad * 2 * (y != 0)
        )


def test_second_derivatives_and_checkpoints(device):
    x = torch.randn(9, dtype=torch.float64, device=device, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: rk.dropout(x * x, seed=1), x)
    x = torch.ones(999, device=device, requires_grad=True)
    y = checkpoint(lambda x: rk.dropout(x).square(), x, use_reentrant=False)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], 2 * y)


@pytest.mark.parametrize("seed", [None, 4])
def test_inside_torch_compile(device, seed):
    backend = "inductor" if device == "cuda" else "aot_eager"
    drop = torch.compile(lambda x: rk.dropout(x.T * 3, seed=seed), fullgraph=True, backend=backend)
    x = torch.ones(40, 51, device=device, requires_grad=True)
    first, second = drop(x), drop(x)
    assert torch.equal(first, second) == bool(seed)
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first.T)
    assert first.unique().tolist() == [0, 6]
