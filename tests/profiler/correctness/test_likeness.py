"""The `like` oracle."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import randviz
from randviz import Operation
from randviz.correctness.likeness.evidence import Tally
from tests.profiler.correctness.examples import DROPOUT, dropout, normal_inputs

NORMAL = Operation("noise", like=lambda out: out.normal_())


def check(function, operation=DROPOUT, device="cpu", sizes="64x128", samples=2**20, **options):
    return randviz.check(
        function, operation, device=device, sizes=sizes, samples=samples, **options
    )


def mask_like(x, p, shape=None):
    return (torch.rand(shape or x.shape, device=x.device) >= p) / (1 - p)


def test_other_arithmetic_is_no_fault(device):
    fit = check(lambda x, p: functional.dropout(x, p), device=device)
    assert (fit.verdict, fit.samples) == ("pass", 2**20)
    assert check(lambda x, p: functional.dropout(x.float(), p).to(x), device=device, dtype="bf16")
    assert randviz.Fit.model_validate_json(fit.model_dump_json()) == fit


def test_calls_that_share_random_numbers_fail_and_are_not_held_up_as_the_standard():
    def overlapping(x, p):
        """Each eight elements draw eight numbers, and the generator advances by only four."""
        words = [torch.rand(4)]
        with torch.random.fork_rng():
            words.append(torch.rand(4))
        streams = [torch.Generator().manual_seed(int(w.double().sum() * 2**24)) for w in words]
        u = torch.cat([torch.rand(x.numel() // 8, 4, generator=g) for g in streams], 1)
        return x * (u.view(x.shape) >= p) / (1 - p)

    assert "4 apart move together by -0.04" in check(overlapping).summary
    trusting = Operation("dropout", params={"p": 0.1}, inputs=normal_inputs, like=overlapping)
    assert check(dropout, trusting)


@pytest.mark.gpu
def test_torchs_bfloat16_dropout_fails_only_where_a_direct_count_agrees():
    ones = torch.ones(1024, 8, dtype=torch.bfloat16, device="cuda")
    first, second = (functional.dropout(ones, 0.5) for _ in range(2))
    fit = check(lambda x, p: functional.dropout(x, p), device="cuda", dtype="bf16")
    assert (fit.verdict == "fail") == torch.equal(first[:, 4:], second[:, :4])


@pytest.mark.parametrize(
    ("function", "finding"),
    [
        (lambda x, p: dropout(x.roll(1), p), "at the same element"),
        (lambda x, p: dropout(x, p) * (1 - p), "standard deviation is"),
        (lambda x, p: dropout(x, p) * 1.0001, "at the same element"),
        (lambda x, p: x * mask_like(x, p + 0.01) * (0.89 / 0.9), "for the trusted function"),
        (lambda x, p: x * mask_like(x, p, x.shape[-1:]), "apart move together"),
        (lambda x, p: x * mask_like(x, p, (len(x), 1)), "apart move together|stretch"),
        (lambda x, p: (torch.manual_seed(0), dropout(x, p))[1], "as in the call before"),
        (lambda x, p: torch.cat([dropout(x, p)[:, :-1], x[:, -1:]], 1), "last column"),
        (lambda x, p: dropout(x, p).half().float(), "at the same element"),
        (lambda x, p: dropout(x, p).double(), "returns torch.float64"),
        (
            lambda x, p: dropout(x, p).index_fill(0, x.new_zeros(1).long(), torch.nan),
            "NaN at index",
        ),
    ],
)
def test_wrong_dropouts_fail(function, finding, device):
    fit = check(function, device=device)
    assert fit.verdict == "fail"
    assert any(part in sentence for sentence in fit.findings for part in finding.split("|")), fit


def test_values_may_depend_on_one_another_as_the_trusted_functions_do(device):
    by_row = Operation("rows", inputs=normal_inputs, like=lambda x: functional.dropout1d(x, 0.3))
    assert check(lambda x: x * mask_like(x, 0.3, (len(x), 1)), by_row, device).verdict == "pass"
    assert not check(lambda x: x * mask_like(x, 0.3), by_row, device)


def test_each_of_several_results_is_judged(device):
    def fused(x, flip=False):
        mask = torch.rand_like(x) > 0.2
        return x * mask, mask != flip

    both = Operation("fused", inputs=normal_inputs, like=fused)
    assert check(fused, both, device)
    assert check(lambda x: fused(x, True), both, device).summary.startswith("Result 2")


def test_the_stated_sensitivity_is_found():
    error = check("like", NORMAL, sizes=None).detectable_error
    shift = error * (2 * np.pi) ** 0.5  # moves the CDF at the median by `error`
    assert check(lambda out: out.normal_(shift), NORMAL, sizes=None).verdict == "fail"


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (lambda out: out.copy_(torch.randn(out.shape, dtype=torch.float64)), "pass"),
        (lambda out: out.normal_().clamp_(-3, 3), "fail"),
        (lambda out: out.copy_(out.normal_().bfloat16()), "fail"),
        (lambda out: out[1:].normal_(), "fail"),
    ],
)
def test_samplers(function, verdict):
    assert check(function, NORMAL, sizes=None).verdict == verdict


def test_too_few_samples_are_inconclusive():
    assert check("like", NORMAL, sizes=None, samples=2**12).verdict == "inconclusive"


@pytest.mark.parametrize("draw", ["standard_normal", "standard_cauchy"])
def test_the_evidence_keeps_its_rate_at_any_stopping_point(draw):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(200):
        tally, least = Tally(), 0
        for differences in getattr(rng, draw)((40, 3)) * [1, 30, 1000]:
            tally.add(differences)
            least = min(least, tally.log_p.min())
        alarms += least < np.log(0.1)
    assert alarms <= 20


def top_p(probs, crossing=True):
    ordered, order = probs.sort(-1, descending=True)
    kept = ordered.cumsum(-1) - ordered * crossing < 0.9
    kept[..., 0] = True
    return order.gather(
        -1, (ordered * kept / torch.empty_like(probs).exponential_()).argmax(-1, True)
    )


@pytest.mark.slow
def test_a_token_that_only_one_function_gives_is_found(device):
    operation = Operation(
        "top_p",
        inputs=lambda *case: (2 * normal_inputs(*case)).softmax(-1),
        like=lambda probs: top_p(probs),
    )
    options = {"operation": operation, "device": device, "sizes": "512x32", "samples": None}
    assert check(top_p, **options).verdict == "pass"
    fit = check(lambda probs: top_p(probs, crossing=False), **options)
    assert fit.verdict == "fail"
    assert "never gives in their place" in str(fit)


@pytest.mark.parametrize(
    ("inputs", "like", "message"),
    [
        (normal_inputs, lambda x: functional.dropout(x, inplace=True), "It changes its input"),
        (None, lambda x: functional.dropout(x), "Without inputs="),
    ],
)
def test_a_fault_of_the_trusted_function_is_not_blamed_on_the_other(inputs, like, message):
    with pytest.raises(randviz.InputError, match=f"like will not do.*{message}"):
        check(lambda x: functional.dropout(x), Operation("dropout", inputs=inputs, like=like))
