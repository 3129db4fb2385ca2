import math

import numpy as np
import pytest
import torch
from scipy import stats

import randviz_kernels as rk


def many(n, count, device):
    return torch.stack([rk.randperm(n, device=device) for _ in range(count)]).cpu()


def assert_even(cells, size):
    assert stats.chisquare(torch.bincount(cells.flatten(), minlength=size).cpu()).pvalue > 1e-6


@pytest.mark.parametrize("n", [0, 1, 2, 33, 64, 65, 4095, 4096, 4097, 2**20 + 1])
def test_it_is_a_permutation(device, n):
    x = rk.randperm(n, device=device, seed=n)
    assert torch.equal(x.sort().values, torch.arange(n, device=device))
    assert torch.equal(x.cpu(), rk.randperm(n, seed=n))


def test_dtypes_and_bad_input(device):
    for dtype, n in (torch.uint8, 256), (torch.bfloat16, 257):
        assert rk.randperm(n, dtype, device).int().sort().values.tolist() == list(range(n))
        with pytest.raises(ValueError, match=f"n must be from 0 to {n} for"):
            rk.randperm(n + 1, dtype, device)
    with pytest.raises(ValueError, match="not -1"):
        rk.randperm(-1)
    with pytest.raises(TypeError, match="n must be an integer"):
        rk.randperm(3.0)


@pytest.mark.parametrize("n", [3, 5])
def test_all_orders_are_equally_likely(device, n):
    _, orders = many(n, 30_000, device).unique(dim=0, return_inverse=True)
    assert_even(orders, math.factorial(n))


@pytest.mark.parametrize("n", [64, 65, 100])
def test_places_pairs_and_parity_are_even(device, n):
    x = many(n, 20_000, device)
    assert_even(x + n * torch.arange(n), n * n)
    for lag in 1, 8:  # neighbours in the network's grid
        assert_even((x[:, lag:] - x[:, :-lag]) % n - 1, n - 1)
    inversions = sum((x[:, lag:] < x[:, :-lag]).sum(1) for lag in range(1, n))
    assert_even(inversions % 2, 2)


@pytest.mark.parametrize("n", [2**12, 2**20, 3_000_017])
def test_a_long_one_shows_no_structure(device, n):
    x, place = rk.randperm(n, device=device), torch.arange(n, device=device)
    bins = 16 if n < 2**20 else 256
    views = (lambda v: v * bins // n), (lambda v: v % bins)
    for view in views:
        for other in place, x.roll(1), x.roll(2 ** (n.bit_length() // 2)), x[x]:
            for other_view in views:
                table = torch.bincount(view(x) * bins + other_view(other)).view(bins, bins)
                assert 1e-6 < stats.chi2_contingency(table.cpu()).pvalue < 1 - 1e-6
    steps = (x - x.roll(1)) % n
    assert abs(steps.unique().numel() / n - (1 - 1 / np.e)) < 2 / math.sqrt(n)


@pytest.mark.gpu
def test_more_than_2_to_the_31():
    n = 2**31 + 12_345
    if torch.cuda.mem_get_info()[0] < 11 * n:
        pytest.skip("needs 24 GB of GPU memory")
    seen = torch.zeros(n, dtype=torch.bool, device="cuda")
    for part in rk.randperm(n, device="cuda").split(2**28):
        seen[part] = True
    assert seen.all()
