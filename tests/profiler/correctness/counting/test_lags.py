import pytest
import torch

import randviz


@pytest.mark.parametrize("lag", [1, 4, 32, 1024, 100_003])
@pytest.mark.parametrize("op", ["normal", "bernoulli"])
def test_a_weak_dependence_is_found_at_its_lag(op, lag, device):
    values = torch.empty(2**19, device=device)
    getattr(values, f"{op}_")()
    copied = torch.rand(len(values) - lag, device=device) < 0.03
    values[lag:] = torch.where(copied, values[:-lag], values[lag:])
    assert any(f" {lag:,} apart" in finding for finding in randviz.check(values, op).findings)


@pytest.mark.parametrize("shift", [-7, 0, 300])
def test_the_shift_between_calls_is_reported(shift):
    previous = torch.randn(2**16)

    def sampler(out):
        nonlocal previous
        out.normal_()
        if len(out) > 2**14:
            out.mul_(0.8).add_(previous.roll(shift)[: len(out)], alpha=0.6)
            previous[: len(out)] = out

    fit = randviz.check(sampler, "normal", device="cpu", samples=2**17)
    assert f"those of the next{f' shifted by {shift}' if shift else ''} are" in fit.summary


def test_alternating_parity(device):
    values = torch.randint(50, (2**16,), device=device) * 2 + torch.arange(2**16, device=device) % 2
    assert randviz.check(values, "randint").summary.startswith("Parities")
