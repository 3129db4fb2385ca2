"""Speedups with their intervals, and the verdicts that follow from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from randviz.timing.intervals import Estimate, median_estimate

Verdict: TypeAlias = Literal["faster", "slower", "same", "unclear"]


@dataclass(frozen=True)
class Noise:
    """What a kind of device can resolve, as fractions. docs/timing.md has the measurements."""

    tight: float  # sampling may stop once the median is known this well
    margin: float  # identical code differs this much within a run, through placement in memory
    same: float  # an interval inside this band is "same"
    apart: float  # and this much more between two processes
    drift: float  # identical code differs this much between runs


# Between processes a GPU's time also moves by this much, with the calibration of the launch gap.
GPU_DRIFT_S = 0.25e-6
GPU_NOISE = Noise(tight=0.005, margin=0.01, same=0.025, apart=0.02, drift=0.02)
CPU_NOISE = Noise(tight=0.02, margin=0.025, same=0.06, apart=0.045, drift=0.06)

# A busy neighbour slows vector code more than it slows the pace probe: by up to this power.
PACE_SENSITIVITY = 1.25


def noise_of(device: str, metric: str = "latency", apart: bool = False) -> Noise:
    """Wall time includes the host's cost, so it is as noisy as a CPU."""
    noise = CPU_NOISE if device == "cpu" or metric == "wall" else GPU_NOISE
    if apart:
        return replace(noise, margin=noise.margin + noise.apart, same=noise.same + noise.apart)
    return noise


def samples_for(
    metric: str, latency_s: Sequence[float], host_s: Sequence[float]
) -> Sequence[float]:
    """Launches overlap with the GPU's work, so wall time is the larger of the two costs."""
    return list(map(max, latency_s, host_s)) if metric == "wall" and host_s else latency_s


def paired_speedup(baseline: Sequence[float], other: Sequence[float]) -> Estimate:
    """From samples taken in the same rounds, so that whatever slows a round cancels out."""
    return median_estimate([b / o for b, o in zip(baseline, other, strict=False)])


def pace_change(one_s: float | None, other_s: float | None) -> float:
    """The factor by which the cores' own speed may account for a difference between two points."""
    if not one_s or not other_s:
        return 1.0
    return float(max(one_s / other_s, other_s / one_s) ** PACE_SENSITIVITY)


def unpaired_speedup(before: Estimate, after: Estimate, drift: float) -> Estimate:
    """From separate runs: the widest ratio that both intervals and the drift allow."""
    high = before.high / after.low if after.low else math.inf
    return Estimate(before.value / after.value, before.low / after.high, high).widened(1 + drift)


def verdict(speedup: Estimate, margin: float, same: float) -> Verdict:
    if speedup.low > 1 + margin:
        return "faster"
    if speedup.high < 1 / (1 + margin):
        return "slower"
    return "same" if 1 / (1 + same) <= speedup.low and speedup.high <= 1 + same else "unclear"
