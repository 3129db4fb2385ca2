"""The check of draws from rows, on planted faults and on sound samplers of other designs."""

import math

import numpy as np
import pytest
import torch

import randviz
import randviz_kernels as rk
from randviz.correctness.distributions.categories import _earlier_and_rarer
from randviz.views.fit_figure import fit_figure


def check(function, params=None, dtype=None, samples=2**19, op="sample_logits", device="cpu"):
    return randviz.check(function, op, params, dtype, device, samples, sizes="7x61")


def by_running_sum(probs, u=None, dtype=torch.float32):
    sums = probs.cumsum(-1).to(dtype).float()
    u = torch.rand(len(probs), 1, device=probs.device) if u is None else u
    return (sums <= u * sums[:, -1:]).sum(-1)


def nucleus(logits, top_p, extra=0, inclusive=False):
    """By a sort, which splits ties."""
    probs, order = logits.float().softmax(-1).sort(descending=True)
    size = (probs.cumsum(-1) - probs * (not inclusive) < top_p).sum(-1, keepdim=True) + extra
    inside = torch.arange(probs.shape[-1], device=probs.device) < size.clamp(min=1)
    return order.gather(1, by_running_sum(probs * inside)[:, None])[:, 0]


def gumbel(logits, u):
    return (logits - (-u.log()).log()).argmax(-1)


def leaky(logits):
    leaks = torch.rand(len(logits), device=logits.device) < 1e-6
    return torch.where(leaks, logits.argmin(-1), rk.sample_logits(logits))


def filters_on_the_whole_row(logits, top_k, top_p):
    probs, order = logits.softmax(-1).sort(descending=True)
    inside = (probs.cumsum(-1) - probs < top_p) & (torch.arange(probs.shape[-1]) < top_k)
    return order.gather(1, by_running_sum(probs * inside)[:, None])[:, 0]


def temperature_last(logits, temperature, min_p):
    probs = logits.softmax(-1)
    kept = logits.masked_fill(probs < min_p * probs.amax(-1, keepdim=True), -math.inf)
    return rk.sample_logits(kept, temperature)


P = {"top_p": 0.9}
WRONG = {
    "a token too long": (lambda x, top_p: nucleus(x, top_p, 1), P, "the filters keep"),
    "a token too short": (lambda x, top_p: nucleus(x, top_p, -1), P, "none of"),
    "without the token that crosses": (lambda x, top_p: nucleus(x, top_p, 0, True), P, "none of"),
    "16-bit integer noise": (
        lambda x: gumbel(x, (torch.randint_like(x, 2**16) + 0.5) / 2**16),
        {},
        "expected",
    ),
    "float16 noise": (lambda x: gumbel(x, torch.rand_like(x.half()).float()), {}, "expected"),
    "float16 running sum": (
        lambda x: by_running_sum(x.softmax(-1), dtype=torch.half),
        {},
        "From row",
    ),
    "one number for all rows": (lambda x: by_running_sum(x.softmax(-1), torch.rand(())), {}, ""),
    "one number for two rows": (
        lambda x: by_running_sum(
            x.softmax(-1), torch.rand(len(x), 1).repeat_interleave(2, 0)[: len(x)]
        ),
        {},
        "",
    ),
    "one noise for all rows": (lambda x: gumbel(x, torch.rand(x.shape[-1])), {}, ""),
    "top-p before top-k": (
        filters_on_the_whole_row,
        {"top_k": 4, "top_p": 0.8},
        "the filters keep",
    ),
    "temperature last": (temperature_last, {"temperature": 0.8, "min_p": 0.1}, "the filters keep"),
    "k + 1": (lambda x, top_k: rk.sample_logits(x, top_k=top_k + 1), {"top_k": 50}, "number 51"),
    "a temperature 2% off": (lambda x: rk.sample_logits(x, 1.02), {}, "expected"),
    "the next row": (lambda x: rk.sample_logits(x.roll(1, 0)), {}, "masked"),
    "past the end": (lambda x: rk.sample_logits(x) + 1, {}, "no index"),
}
SUBTLE = ("16-bit integer noise", "float16 noise", "float16 running sum", "a temperature 2% off")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SUBTLE)) for name in WRONG]
)
def test_wrong_samplers_fail(name):
    function, params, finding = WRONG[name]
    fit = check(function, params, samples=None if name in SUBTLE else 2**18)
    assert fit.verdict == "fail"
    assert finding in fit.findings[0], fit


@pytest.mark.slow
def test_a_masked_token_once_in_a_million_fails_with_the_defaults(device):
    assert "which is masked" in check(leaky, samples=None, device=device).findings[0]


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_sound_samplers_pass_whatever_they_do_with_ties(dtype, device):
    params = {"temperature": 0.7, "top_k": 9, "top_p": 0.9, "min_p": 0.02}
    for impl, given in (nucleus, P), ("torch", params), ("randviz", params):
        assert check(impl, given, dtype, 2**17, device=device).verdict == "pass"
    assert check(
        lambda x, temperature: x.argmax(-1), {"temperature": 0}, dtype, 2**17, device=device
    )


def test_the_figure_marks_the_cut_and_shows_what_lies_past_it():
    fit = check(lambda x, top_k: rk.sample_logits(x, top_k=top_k + 1), {"top_k": 5})
    picture = fit.picture
    assert (picture.cut, picture.expected[5]) == (5.5, 0)
    assert picture.observed[5] > 0 == picture.observed[6]
    assert fit_figure(fit)["layout"]["shapes"][-1]["x0"] == 5.5


def in_index_order(weights, num_samples):
    return weights.multinomial(num_samples).sort().values


def by_key(weights, num_samples):
    """The first draw is right. The others ignore the weights."""
    keys = torch.rand_like(weights) * (weights > 0)
    return keys.scatter(1, weights.multinomial(1), 2).topk(num_samples).indices


def test_draws_without_replacement_are_judged_in_turn():
    def verdict(function):
        return check(function, {"num_samples": 20}, samples=2**18, op="multinomial")

    assert verdict("torch").verdict == verdict("randviz").verdict == "pass"
    assert verdict(in_index_order).verdict == verdict(by_key).verdict == "fail"
    assert "twice" in verdict(lambda w, num_samples: w.multinomial(num_samples, True)).findings[0]


@pytest.mark.parametrize("length", [2, 7, 16, 21])
def test_the_mass_of_earlier_and_rarer_draws(length):
    rarer, mass = np.random.default_rng(length).random((2, 3, length))
    counted = (rarer[:, None, :] < rarer[:, :, None]) * np.tri(length)
    assert np.allclose(_earlier_and_rarer(rarer, mass), (counted * mass[:, None, :]).sum(2))


@pytest.mark.slow
def test_one_token_that_agrees_by_chance_is_not_the_same_stream():
    options = {"sizes": "1x3", "samples": 2**10, "budget_s": 0.005, "threads": 1, "device": "cpu"}
    run = randviz.sweep("sample_logits", params={"temperature": 2}, **options)
    assert len({stream.digest for stream in run.record.streams}) == 2
