"""Planted faults, each of a kind that has shipped in a real library. They run on any device."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch


@dataclass(frozen=True)
class Fault:
    what: str
    sampler: Callable
    law: str
    finding: str  # a pattern that one of the findings must match
    dtype: str
    verdict: str
    params: dict = field(default_factory=dict)

    @property
    def name(self):
        return self.sampler.__name__


FAULTS = []


def fault(what, law, finding, dtype="float32", verdict="fail", **params):
    def enrol(sampler):
        FAULTS.append(Fault(what, sampler, law, finding, dtype, verdict, params))
        return sampler

    return enrol


def words(out, bits=32):
    return torch.empty_like(out, dtype=torch.int64).random_(2**bits)


def floats(out):
    return torch.empty_like(out, dtype=torch.float32)


@fault("A cast to float16 rounds up to `high`", "uniform", r"above the support.* 1 at", "float16")
def cast_reaches_high(out):
    out.copy_(floats(out).uniform_())


@fault("8 + u rounds up to 9 in float32", "uniform", "above the support", low=8, high=9)
def sum_reaches_high(out, low, high):
    out.uniform_().mul_(high - low).add_(low)


@fault("`high` wraps round to 0 in bfloat16", "uniform", r"0\.19\d% .* exactly 0;", "bfloat16")
def high_wraps_to_zero(out):
    out.copy_(floats(out).uniform_()).masked_fill_(out == 1, 0)


@fault("A 24-bit uniform", "uniform", "lowest .* 0 in all", verdict="coarse")
def uniform_of_24_bits(out):
    out.copy_(words(out, 24)).mul_(2.0**-24)


@fault("float64 from one 32-bit word", "uniform", "lowest .* 0 in all", "float64", "coarse")
def double_of_32_bits(out):
    out.copy_(words(out)).mul_(2.0**-32)


@fault("A 20-bit uniform, scaled to [0, 0.7)", "uniform", "too few distinct", high=0.7)
def uniform_of_20_bits(out, high):
    out.copy_(words(out, 20)).mul_(high * 2.0**-20)


@fault("The 8 lowest bits are dead", "normal", "lowest 8 bits are 0")
def dead_bits(out):
    out.normal_().view(torch.int32).bitwise_and_(-256)


@fault("The lowest bit of float16 is dead", "normal", "exactly", "float16")
def dead_half_bit(out):
    out.copy_(floats(out).normal_()).view(torch.int16).bitwise_and_(-2)


@fault("Tails clipped at 3.5 σ", "normal", r"3\.5")
def clipped_early(out):
    out.normal_().clamp_(-3.5, 3.5)


@fault("Values past 4.7 σ become 0", "normal", r"outside \[-4\.\d+, 4\.")
def missing_tails(out):
    out.normal_().masked_fill_(out.abs() > 4.7, 0)


@fault("Box-Muller from 16-bit uniforms", "normal", "exactly 0|outside", "bfloat16")
def normal_of_16_bits(out):
    radius = floats(out).random_(1, 2**16 + 1).mul_(2.0**-16).log_().mul_(-2).sqrt_()
    out.copy_(radius.mul_(floats(out).uniform_(0, 2 * math.pi).cos_()))


@fault("The standard deviation is 0.2% too large", "normal", r"deviation is 1\.002")
def slightly_wide(out):
    out.normal_(0, 1.002)


@fault("Twelve uniforms added up", "normal", "kurtosis|outside")
def twelve_uniforms(out):
    out.copy_(sum(floats(out).uniform_() for _ in range(12))).sub_(6)


@fault(
    "Complex parts each have the whole variance",
    "normal",
    "deviation is .*expected 0.707",
    "complex64",
)
def complex_too_wide(out):
    torch.view_as_real(out).normal_()


@fault("log(0) gives infinity, in 1 of 2^23", "exponential", "inf")
def log_of_zero(out):
    out.copy_(words(out, 23)).mul_(2.0**-23).log_().neg_()


@fault("A 32-bit word modulo 200,000,000", "randint", r"below 9\d,", "int64", high=200_000_000)
def modulo_bias(out, high):
    out.copy_(words(out) % high)


@fault("A 16-bit word modulo 1,000", "randint", "536", "int32", high=1000)
def small_modulo_bias(out, high):
    out.copy_(words(out, 16) % high)


@fault(
    "Integers below 2^30 made through float32", "randint", "multiples of 64", "int64", high=2**30
)
def integers_through_float(out, high):
    out.copy_(floats(out).random_(2**24).mul_(high / 2**24))


@fault("`high` is included", "randint", r"above the support, \[0, 99\]", "int32")
def high_included(out):
    out.random_(101)


@fault(
    "p is floored to a multiple of 1/256", "bernoulli", r"29\.\d+% .*exactly 1|mean", "bool", p=0.3
)
def floored_p(out, p):
    out.copy_(words(out, 8) < int(256 * p))


@fault("A tensor p is floored to a multiple of 2^-16", "bernoulli", "Where p is 1e-05", p="tensor")
def floored_tensor_p(out, p):
    out.copy_(floats(out).uniform_() < (p * 2**16).floor_() / 2**16)


@fault("p = 0 gives 1, in 1 of 2^20", "bernoulli", r"above the support, \[0, 0\]", "uint8", p=0)
def never_is_sometimes(out, p):
    out.copy_(words(out, 20) <= p)


@fault("Geometric counts failures, not trials", "geometric", "below the support", "int32")
def geometric_from_zero(out):
    out.geometric_(0.25).sub_(1)


@fault("Each element takes its neighbour's mean", "normal", "Where mean is", mean="tensor")
def shifted_means(out, mean):
    out.normal_().add_(mean.roll(1))


@fault("The last size % 4 elements are not written", "normal", "never written")
def remainder_unwritten(out):
    out[: len(out) // 4 * 4].normal_()


@fault("One byte of a large tensor is not written", "randint", "never written", "uint8", high=256)
def byte_unwritten(out, high):
    out[len(out) > 2**16 :].random_(high)


@fault("Tensors under 16 elements ignore std", "normal", "tensors of 15", std=2)
def small_path_differs(out, std):
    out.normal_(0, std if len(out) >= 16 else 1)


@fault("Neighbours are correlated by 0.02", "normal", "Values 1 apart")
def correlated_neighbours(out):
    noise = torch.randn(len(out) + 1, device=out.device)
    out.copy_(noise[1:].add(noise[:-1], alpha=0.02)).div_(math.hypot(1, 0.02))


@fault("Only tensors under 4,096 have correlated neighbours", "normal", "1 apart in a tensor of")
def small_path_correlates(out):
    if len(out.normal_()) < 4096:
        out[1::2].mul_(0.8).add_(out[:-1:2], alpha=0.6)


@fault("Lanes a warp apart share their radius", "normal", "Magnitudes 32 apart")
def shared_radius(out):
    angles = torch.rand(len(out) // 64 + 1, 2, 32, device=out.device).mul_(2 * math.pi)
    radii = torch.empty_like(angles[:, :1]).exponential_(0.5).sqrt_()
    out.copy_(angles.cos_().mul_(radii).view(-1)[: len(out)])


@fault("Two threads share a stream", "normal", "repeat those")
def threads_share_a_stream(out):
    half = len(out) // 2 * (len(out) > 2**15)
    out.normal_()[half : 2 * half] = out[:half]


@fault("One block of 1,024 negates a distant one", "normal", "mirror")
def one_negated_block(out):
    if len(out.normal_()) > 2**15:
        out[-5001 : -5001 + 1024] = -out[len(out) // 3 :][:1024]


def overlapping(draw, advance):
    """A stream whose position moves by too little after each call."""
    left = torch.empty(0)

    def sampler(out):
        nonlocal left
        left = torch.cat([left.to(out), draw(out.new_empty(max(0, len(out) - len(left))))])
        out.copy_(left[: len(out)])
        left = left[advance(len(out)) :]

    return sampler


_by_a_quarter = overlapping(torch.Tensor.normal_, lambda size: size - size // 4)
_by_whole_counters = overlapping(lambda x: x.bernoulli_(0.5), lambda size: size // 4 * 4)


@fault("Every 4,096th value copies its neighbour", "normal", "equal to the one 1 before")
def last_lane_copies(out):
    last = out.normal_()[4095::4096]
    last.copy_(out[4094::4096][: len(last)])


@fault("Each call reuses the last quarter of the previous one", "normal", "repeat those|share")
def calls_overlap(out):
    _by_a_quarter(out)


@fault("The offset is rounded down to whole counters", "bernoulli", "calls share", "uint8")
def offset_rounds_down(out):
    _by_whole_counters(out)


@fault("Every call starts from the same seed", "bernoulli", "of the next", "bool", p=0.01)
def same_seed(out, p):
    out.bernoulli_(p, generator=torch.Generator(out.device).manual_seed(1))
