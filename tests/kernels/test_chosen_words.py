"""The formulas on chosen words: the extremes, and accuracy against mpmath."""

import math
import random

import mpmath
import pytest
import torch

from randviz_kernels.dtypes import FLOATS
from randviz_kernels.samplers import (
    bernoulli,
    cauchy,
    exponential,
    log_normal,
    normal,
    randint,
    uniform,
)
from tests.kernels.evaluate import on_bits

WIDE = [torch.float32, torch.float64]


def bits_of(dtype):
    return max(32, 8 * dtype.itemsize)


def extremes(width):
    top = 2**width
    edges = [0, 1, top // 4 - 1, top // 4, top // 2 - 1, top // 2, top - 2, top - 1]
    return [word for a in edges for b in edges for word in (a, b)]


def spread(width):
    """Words of every magnitude, from both ends of the range."""
    rng = random.Random(0)
    words = [rng.getrandbits(rng.choice([width, rng.randint(1, width)])) for _ in range(1000)]
    return [word if rng.random() < 0.5 else 2**width - 1 - word for word in words] + extremes(width)


def assert_within(values, exact, ulps):
    eps = torch.finfo(values.dtype).eps
    worst = max(abs(value / want - 1) for value, want in zip(values.tolist(), exact, strict=True))
    assert worst <= ulps * eps


@pytest.fixture(autouse=True)
def precise():
    with mpmath.workdps(50):
        yield


@pytest.mark.parametrize("dtype", FLOATS)
def test_extreme_words_stay_in_the_support(device, dtype):
    def values(law, *params):
        return on_bits(law.law, dtype, params, extremes(bits_of(dtype)), device).double()

    most = torch.finfo(dtype).max
    for low, high in (0, 1), (-1, 1), (0.1, 0.7), (-2, -1), (-1, 0), (-most, most), (100, 101):
        x = values(uniform, low, high)
        assert low <= x.min() <= low + (high / 64 - low / 64)
        assert high - (high / 2 - low / 2) <= x.max() < high
    x = values(exponential, 1)
    assert x.min() > 0
    assert x.max().item() == pytest.approx((bits_of(dtype) + 1) * math.log(2), rel=0.01)
    assert 6.7 < values(normal, 0, 1).abs().max() < 9.6
    assert values(log_normal, -1000, 1).min() > 0


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int32, torch.int64])
def test_extreme_words_give_the_ends_of_a_range(device, dtype):
    low, high = 3, torch.iinfo(dtype).max - 1
    ends = on_bits(randint.law, dtype, (low, high), [0, 2 ** bits_of(dtype) - 1], device)
    assert ends.tolist() == [low, high - 1]


def test_bernoulli_honours_p_to_one_word(device):
    def ones(p):
        return on_bits(bernoulli.law, torch.uint8, [p], [0, 1, 2, 3, 2**32 - 1], device).tolist()

    assert ones(0) == [0, 0, 0, 0, 0]
    assert ones(3 / 2**32) == [1, 1, 1, 0, 0]
    assert ones(1 - 2**-32) == [1, 1, 1, 1, 0]


@pytest.mark.parametrize("dtype", WIDE)
def test_exponential_is_accurate(device, dtype):
    width = bits_of(dtype)
    exact = [-mpmath.log(mpmath.mpf(2 * word + 1) / 2 ** (width + 1)) for word in spread(width)]
    ulps = 10 if (device, dtype) == ("cuda", torch.float32) else 3
    assert_within(on_bits(exponential.law, dtype, [1], spread(width), device), exact, ulps)


@pytest.mark.parametrize("dtype", WIDE)
def test_normal_and_log_normal_are_accurate(device, dtype):
    width, exact = bits_of(dtype), []
    words = spread(width)
    for a, b in zip(words[::2], words[1::2], strict=True):
        radius = mpmath.sqrt(-2 * mpmath.log(mpmath.mpf(2 * a + 1) / 2 ** (width + 1)))
        turn = (
            ((4 * b + 2 + 2 ** (width - 1)) % 2**width - 2 ** (width - 1))
            * mpmath.pi
            / 2 ** (width + 1)
        )
        point = [mpmath.cos(turn) * (-1) ** (b >> width - 1), mpmath.sin(turn)]
        exact += [radius * x for x in (point[::-1] if b >> width - 2 & 1 else point)]
    ulps = 8 if (device, dtype) == ("cuda", torch.float32) else 3
    assert_within(on_bits(normal.law, dtype, [0, 1], words, device), exact, ulps)
    logs = on_bits(log_normal.law, dtype, [3, 0.25], words, device)
    assert_within(logs, [mpmath.exp(3 + z / 4) for z in exact], 8)


@pytest.mark.parametrize("dtype", WIDE)
def test_cauchy_is_accurate_at_its_poles(device, dtype):
    width, exact = bits_of(dtype), []
    for word in spread(width):
        turn = (
            ((2 * word + 1 + 2 ** (width - 1)) % 2**width - 2 ** (width - 1))
            * mpmath.pi
            / 2 ** (width + 1)
        )
        exact.append(mpmath.cot(turn) if word >> width - 1 else mpmath.tan(turn))
    assert_within(on_bits(cauchy.law, dtype, [0, 1], spread(width), device), exact, 4)
