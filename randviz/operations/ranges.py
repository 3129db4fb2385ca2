"""Two laws that SciPy cannot state exactly: it has no open ends, and rounds integers past 2^53."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RealRange:
    """Uniform on [low, high)."""

    low: float
    high: float


@dataclass(frozen=True)
class IntegerRange:
    """Every integer in [low, high) is equally likely."""

    low: int
    high: int
