"""How far a sound sampler may stray from its law: the allowances behind `pass` and `coarse`."""

import math
from dataclasses import dataclass

import numpy as np

from randviz.correctness.counting.counts import Floats
from randviz.correctness.distributions.law import Law
from randviz.correctness.formats import Format

# Steps of the uniform by which the CDF may be off. Two admit the common 23-bit mantissa trick.
_STEPS = 2
# A GPU's approximate log near 1 and tan near its pole are off by up to 2^-21 in absolute terms.
_APPROXIMATE_STEPS = 8
# The rarest value that a uniform gives lies near the quantile of its least step, not at any
# distance: it may be this many times likelier than the law says, and no more.
_OUTLIER_FACTOR = 2**10
_ROUNDINGS = 8  # of the uniform: enough for an approximate sine's error too
_HEAVY = 1.5  # a tail index below this magnifies the rounding of a pole's argument

Sides = np.typing.NDArray[np.bool]  # true above the median


@dataclass(frozen=True)
class Level:
    step: float  # of the uniform behind each value
    rounding: float  # the relative error of one arithmetic operation
    flushed: float  # smaller magnitudes may become 0

    def shift(self, law: Law, x: Floats) -> Floats:
        """How far arithmetic may move a value: 2 to 4 ulp of it, and 8 to 16 of its offset."""
        return 4 * self.grid(law, x, offset_weight=4) + self.flushed

    def grid(self, law: Law, x: Floats, offset_weight: float = 1) -> Floats:
        """One rounding of the value and one of its distance from where it was scaled."""
        if law.whole and law.bounded:
            return np.zeros_like(x)
        size = np.abs(x)
        if law.low == 0 and not law.bounded:  # exp() magnifies the rounding of its argument
            size = size * self.rounding * (1 + np.abs(np.log(np.maximum(size, 1e-300))))
        else:
            size = size * self.rounding
        anchor = float(law.low) if math.isfinite(law.low) else law.median
        return size + offset_weight * np.abs(x * self.rounding - anchor * self.rounding)

    def steps(self, law: Law, upper: Sides) -> Floats:
        """The mass that the uniform's grid may move."""
        approximate = ~_endless(law, upper) | (law.tail_index < _HEAVY)
        approximate &= self.step > 2**-32 and not law.bounded
        return np.where(approximate, _APPROXIMATE_STEPS, _STEPS) * self.step

    def rounded_mass(self, law: Law, tail: Floats, upper: Sides) -> Floats:
        """The mass that one rounding of the uniform, or of its logarithm, may move."""
        depth = np.where(_endless(law, upper), -np.log(np.maximum(tail, 1e-300)), 0)
        return np.asarray(self.rounding * tail * (1 + depth))

    def least_tail(self, law: Law, tail: Floats, upper: Sides) -> Floats:
        slack = _ROUNDINGS * self.rounded_mass(law, tail, upper) + self.steps(law, upper)
        return np.asarray(np.maximum(tail - slack, 0))

    def most_tail(self, law: Law, tail: Floats, upper: Sides) -> Floats:
        steps = self.steps(law, upper)
        steps = np.where(_endless(law, upper), np.minimum(steps, _OUTLIER_FACTOR * tail), steps)
        return np.asarray(
            np.minimum(tail + _ROUNDINGS * self.rounded_mass(law, tail, upper) + steps, 1)
        )


def _endless(law: Law, upper: Sides) -> Sides:
    return np.where(upper, law.endless[1], law.endless[0])


COARSE = Level(2.0**-24, 2.0**-24, 2.0**-126)
DOUBLE = Level(2.0**-53, 2.0**-53, 2.0**-1022)


def full_level(format: Format) -> Level:
    if format.dtype.name == "float64":
        return DOUBLE
    return Level(2.0**-32, 2.0**-24, 2.0**-126)
