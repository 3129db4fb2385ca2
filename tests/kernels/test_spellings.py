"""torch's other ways of writing a call give what they give in torch."""

import pytest
import torch

import randviz_kernels as rk

CALLS = [
    lambda m, x: m.var(x, False),
    lambda m, x: m.std_mean(x, True),
    lambda m, x: m.var(x, 0, False, True),
    lambda m, x: m.std(input=x, axis=1, keepdims=True),
    lambda m, x: m.sum(x.half(), dtype=torch.float32),
    lambda m, x: m.mean(x.long(), 0, dtype=torch.float64),
    lambda m, x: m.sum(x, 1, out=x.new_empty(0)),
    lambda m, x: m.sum(x > 0, 0),
    lambda m, x: m.sum(x.long() + 2**55),
    lambda m, x: m.sum(x.int(), dtype=torch.int8),
    lambda m, x: m.norm(x, p=1, dim=0),
    lambda m, x: m.logsumexp(input=x, dim=1, out=x.new_empty(7)),
    lambda m, x: m.normal(3.0, 0.0, (2, 3), dtype=torch.float64, device=x.device),
    lambda m, x: m.bernoulli(x, 1.0),
    lambda m, x: m.bernoulli(input=x.int(), p=0.0),
    lambda m, x: m.bernoulli((x > 0).float().requires_grad_()).detach(),
]


@pytest.mark.parametrize("call", CALLS)
def test_the_result_is_torchs(call, device):
    x = torch.randn(7, 9, device=device) * 9
    torch.testing.assert_close(call(rk, x), call(torch, x))


def test_out_is_written_and_never_cut_to_size():
    x, out = torch.ones(3, 4), torch.empty(4)
    assert rk.sum(x, 0, out=out) is out
    assert out.tolist() == [3] * 4
    with pytest.raises(ValueError, match="out has shape"):
        rk.sum(x, 1, out=out)
    with pytest.raises(TypeError, match="no argument 'dims'"):
        rk.sum(x, dims=0)


def test_make_tensor():
    x = rk.make_tensor(2, 3, low=1.5, high=1.5, memory_format=torch.preserve_format)
    assert x.is_contiguous()
    assert (x == 1.5).all()
