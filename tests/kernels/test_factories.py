import math

import pytest
import torch

import randviz_kernels as rk


@pytest.mark.parametrize(
    ("dtype", "bounds", "least", "most"),
    [
        (torch.bool, {}, 0, 1),
        (torch.uint8, {}, 0, 9),
        (torch.int64, {}, -9, 9),
        (torch.int8, {"low": -math.inf, "high": 1000}, -128, 127),
        (torch.int32, {"low": 0.5, "high": 3.5}, 1, 3),
        (torch.bfloat16, {"low": 4}, 4, 8.9375),
    ],
)
def test_ranges_follow_torch_testing(device, dtype, bounds, least, most):
    x = rk.make_tensor((100, 100), dtype=dtype, device=device, **bounds)
    assert (x.shape, x.dtype, x.min().item(), x.max().item()) == ((100, 100), dtype, least, most)


def test_floats_and_options(device):
    parts = torch.view_as_real(rk.make_tensor(5000, dtype=torch.complex64, device=device))
    assert ((parts.amin(0) < -8.9) & (parts.amax(0) > 8.9) & (parts.abs().amax(0) <= 9)).all()
    assert rk.make_tensor(5000, device=device, low=-math.inf, high=math.inf).isfinite().all()
    assert rk.make_tensor(500, dtype=torch.int8, device=device, exclude_zero=True).all()
    assert not rk.make_tensor(3, 4, device=device, noncontiguous=True).is_contiguous()
    assert rk.make_tensor((), device=device, requires_grad=True).requires_grad
    with pytest.raises(ValueError, match="high must be above low"):
        rk.make_tensor(3, low=2, high=1)


def test_a_tensor_bound_is_read_at_each_call(device):
    high = torch.tensor(100)
    assert rk.make_tensor(99, dtype=torch.int32, device=device, low=0, high=high).max() > 1
    assert (
        rk.make_tensor(99, dtype=torch.int32, device=device, low=0, high=high.fill_(2)).max() == 1
    )
