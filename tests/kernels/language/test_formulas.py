"""Users' own formulas."""

import math

import cloudpickle
import numpy as np
import pytest
import torch
from scipy import stats

import randviz
import randviz_kernels as rk
from randviz_kernels.runtime.plans import PLANS


@rk.sampler(rules=[rk.Rule("scale", "positive", lambda scale: scale > 0)])
def rayleigh(rng, scale=1):
    return scale * rk.math.sqrt(-2 * rk.math.log(rng.uniform()))


@rk.sampler
def semicircle(rng):
    x = rng.uniform()
    rng.reject(x**2 + rng.uniform() ** 2 > 1)
    return rk.math.where(rng.bits() & 1 == 0, x, -x)


@rk.sampler(dtypes=[torch.float32, torch.int32])
def arrivals(rng, rate):
    """A loop that draws."""
    count, _ = rng.loop(
        lambda count, time: time < rate,
        lambda count, time: (count + 1, time + rng.exponential()),
        0,
        rng.exponential(),
    )
    return count


@rk.sampler
def nested(rng):
    """A normal, from a branch with a loop inside it, and a rejection inside the other side."""

    def positive():
        return rng.loop(lambda z: z <= 0, lambda z: rng.normal(), -1)

    def negative():
        z = rng.normal()
        rng.reject(z > 0)
        return z

    return rng.branch(rng.uniform() < 1 / 3, positive, negative)


FORMULAS = {
    "rayleigh": (lambda x, **how: rayleigh(x, 2.0, **how), stats.rayleigh(scale=2)),
    "semicircle": (semicircle, stats.semicircular()),
    "arrivals": (lambda x, **how: arrivals(x, rate=3, **how), stats.poisson(3)),
    "nested": (nested, stats.norm()),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_follows_its_law(device, name):
    samples = 2**22 if device == "cpu" else 2**28
    fit = randviz.check(
        lambda x: FORMULAS[name][0](x), FORMULAS[name][1], None, "float32", device, samples
    )
    assert fit.verdict == "pass", str(fit)


@pytest.mark.parametrize("name", FORMULAS)
def test_an_element_depends_on_the_seed_and_its_index_alone(device, name):
    fill, _ = FORMULAS[name]
    long = fill(torch.empty(2**22 + 5, device=device), seed=3)
    for count in 1, 33, 8193:
        guarded = torch.zeros(count + 300, device=device)
        assert torch.equal(fill(guarded[:count], seed=3), long[:count])
        assert not guarded[count:].any()
    strided = fill(torch.empty(50, 2, 301, device=device)[:, 0].T, seed=3)
    assert torch.equal(strided.flatten(), long[: strided.numel()])


def test_a_neighbours_parameter_does_not_matter(device):
    rates = torch.full((10_001,), 3.0, device=device)
    before = arrivals(torch.empty_like(rates), rates, seed=1)
    rates[::7] = 40
    after = arrivals(torch.empty_like(rates), rates, seed=1)
    assert torch.equal(before[rates == 3], after[rates == 3])


def test_parameters_by_name_by_default_and_as_tensors(device):
    x, scale = torch.empty(3, 1000, device=device), torch.tensor([[1.0], [2], [4]], device=device)
    unit = rayleigh(x, seed=1).clone()
    assert torch.equal(rayleigh(x, scale=scale, seed=1), unit * scale)
    with pytest.raises(TypeError, match=r"takes a tensor and then \(scale\)"):
        rayleigh(x, size=3)
    with pytest.raises(ValueError, match="scale must be positive, not -1"):
        rayleigh(x, -1)
    with pytest.raises(ValueError, match=r"scale must be positive throughout, not -1\.0"):
        rayleigh(x, scale - 2)
    with pytest.raises(ValueError, match="not 1e-60, which is read as float32"):
        rayleigh(x, scale.double() * 1e-60)
    assert rayleigh(x, scale - 2, validate=False).isnan().all(1).tolist() == [True, True, False]


def test_a_formula_that_cannot_finish_gives_nan(device):
    def never_accepts(rng, limit):
        rng.reject(rng.uniform() > limit)
        return 1

    def never_stops(rng, limit):
        return rng.loop(lambda k: k >= limit, lambda k: k, 0.5) * 2

    limit = torch.tensor([0.0, 1], device=device)
    for formula in never_accepts, never_stops:
        assert str(rk.sampler(formula)(torch.empty_like(limit), limit).tolist()) == "[nan, 1.0]"


def test_a_rejected_element_does_not_enter_later_loops(device):
    @rk.sampler
    def steps_to_one(rng):
        step = rng.uniform() - 0.5
        rng.reject(step < 0.01)
        return rng.loop(lambda total: total < 1, lambda total: total + step, 0)

    assert (steps_to_one(torch.empty(999, device=device)) >= 1).all()


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32, torch.int64, torch.uint64])
def test_a_float_saturates_in_an_integer_type(device, dtype):
    x, info = torch.tensor([-1e30, -2.5, 2.5, 1e30, math.nan], device=device), torch.iinfo(dtype)
    got = rk.sampler(lambda rng, a: a, dtypes=[dtype])(x.new_empty(5, dtype=dtype), x)
    assert got.tolist() == [info.min, max(info.min, -2), 2, info.max, info.min or info.max]


def test_a_constant_and_a_numpy_number(device):
    assert (rk.sampler(lambda rng: 2)(torch.empty(5000, device=device)) == 2).all()
    twice = rk.sampler(lambda rng, a: np.float32(2) * a * (a != 0).to(rng.real))
    assert (twice(torch.empty(5, device=device), 3) == 6).all()


def leaks(rng):
    kept = []
    rng.loop(lambda k: k < 3, lambda k: kept.append(k + 1) or k + 1, 0)
    return kept[0]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda rng: 1 if rng.uniform() < 0.5 else 2, "rk.math.where"),
        (lambda rng: max(rng.uniform(), 0.5), "rk.math.maximum"),
        (lambda rng: math.log(rng.uniform()), "not Python numbers"),
        (lambda rng: np.log(rng.uniform()), "NumPy cannot"),
        (lambda rng: torch.log(rng.uniform()), "torch cannot"),
        (lambda rng: rng.uniform() * torch.ones(3), "pass a tensor as a parameter"),
        (lambda rng: rng.uniform() + rng.bits(), "mixes float32 with uint32"),
        (lambda rng: rng.bits() * 0.5, "mixes uint32 with 0.5"),
        (lambda rng: rng.bits() / 2, "`div` takes float32 or float64, not uint32"),
        (lambda rng: rng.uniform() % 1, "no // or %"),
        (lambda rng: rk.math.log(rng.bits()), "rk.math.log takes float32"),
        (lambda rng: rng.reject(rng.uniform()), "must be a comparison"),
        (lambda rng: rng.bits(12), "32 or 64, not 12"),
        (lambda rng: None, "one value, not NoneType"),
        (lambda rng: (1, 2), "one value, not tuple"),
        (
            lambda rng: rng.loop(lambda k: k < 3, lambda k: (k, k), 0),
            "takes 1 values but returns 2",
        ),
        (lambda rng: rng.branch(rng.uniform() < 1, rng.bits, rng.uniform), "must match"),
        (leaks, "outside the formula, loop or branch"),
        (lambda: 1, "must take `rng`"),
        (lambda rng, *rest: 1, "plain positional"),
        (lambda rng, seed: 1, "already takes `seed`"),
    ],
)
def test_what_cannot_be_traced_is_explained(formula, message):
    with pytest.raises(rk.FormulaError, match=message):
        rk.sampler(formula)(torch.empty(3))


def scaled(factor):
    @rk.sampler
    def same_name(rng):
        return factor

    return same_name


def test_closures_with_one_name_have_their_own_code(device):
    x = torch.empty(3, device=device)
    assert [scaled(factor)(x)[0].item() for factor in (1, 2, 1)] == [1, 2, 1]
    digests = [scaled(factor).recipe(x.dtype, ()).kernel.digest for factor in (1, 2, 1)]
    assert digests[0] == digests[2] != digests[1]


def test_the_plan_cache_is_bounded():
    x = torch.empty(3)
    for scale in range(1, PLANS.most + 50):
        rayleigh(x, scale)
    assert len(PLANS) == PLANS.most
    assert len(rayleigh.kernels) < 10


def test_inside_torch_compile(device):
    def draw(x, scale):
        return rayleigh(torch.empty_like(x), scale=scale, seed=5), semicircle(x) + 1

    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled, x = (
        torch.compile(draw, fullgraph=True, backend=backend),
        torch.empty(999, device=device),
    )
    seeded, first = compiled(x, torch.full_like(x, 2))
    assert torch.equal(seeded, rayleigh(torch.empty_like(x), 2, seed=5))
    assert not torch.equal(compiled(x, torch.full_like(x, 2))[1], first)


def test_a_sampler_can_be_sent_to_another_process():
    copy = cloudpickle.loads(cloudpickle.dumps(scaled(7)))
    assert copy(torch.empty(1)).item() == 7
