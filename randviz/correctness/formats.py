"""A dtype's values as consecutive integers, called keys, so that bin edges are exact.

An integer is its own key. A float's key is the integer form of its magnitude's bits, negated for
a negative value: keys sort as values do, both zeros are 0, and NaNs lie beyond the infinities.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from randviz.correctness.counting.counts import Floats, Ints
from randviz.operations.dtypes import DTYPES, DType


@dataclass(frozen=True)
class Format:
    dtype: DType  # never complex: its parts are checked as a stream of floats

    @staticmethod
    def of(dtype: DType) -> "Format":
        return Format(DTYPES[f"float{4 * dtype.itemsize}"] if dtype.kind == "complex" else dtype)

    @property
    def floating(self) -> bool:
        return self.dtype.kind == "float"

    @property
    def bits(self) -> int:
        return 8 * self.dtype.itemsize

    @property
    def digits(self) -> int:
        """The bits of a float's significand, or all of an integer's."""
        return self.dtype.integers[1].bit_length() - 1 if self.floating else self.bits

    @property
    def storable(self) -> tuple[int, int]:
        """The keys of all bit patterns, those of NaNs and of bytes that are no bool included."""
        signed = self.dtype.integers[0] < 0
        least = -(2 ** (self.bits - 1)) if signed else 0
        return least, least + 2**self.bits - 1

    @cached_property
    def valid(self) -> tuple[int, int]:
        """The keys of the least and the greatest value: for most floats, the infinities."""
        if self.dtype.name == "float8_e4m3fn":  # it has none, and one NaN of each sign
            return -126, 126
        infinity = 2 ** (self.bits - 1) - 2 ** (self.digits - 1)
        return (-infinity, infinity) if self.floating else self.dtype.integers

    @property
    def marker(self) -> int:
        """The key that fills a tensor before a call: a NaN that no arithmetic gives, if it can."""
        pattern = int("a5" * self.dtype.itemsize, 16)
        if not self.floating:
            return pattern if pattern <= self.storable[1] else pattern - 2**self.bits
        quiet = 1 << (self.digits - 2)
        return min((self.valid[1] + 1) | quiet | pattern % quiet, self.storable[1])

    @cached_property
    def _byte_values(self) -> Floats:
        """Each magnitude of an 8-bit float, by its key. NumPy has no such type."""
        fraction_bits = self.digits - 1
        exponent, fraction = np.divmod(np.arange(self.valid[1] + 1), 2**fraction_bits)
        bias = 2 ** (6 - fraction_bits) - 1
        significand = (exponent > 0) + fraction / 2**fraction_bits
        values = np.ldexp(significand, np.maximum(exponent, 1) - bias)
        return np.where(values > self.dtype.largest, np.inf, values)

    def values(self, keys: Ints, origin: int = 0) -> Floats:
        """Measured from `origin`, which keeps a narrow range of huge integers exact."""
        if not self.floating:
            return (keys - origin).astype(np.float64)
        size = np.minimum(np.abs(keys), self.valid[1])
        if self.bits == 8:
            magnitude = self._byte_values[size]
        elif self.dtype.name == "bfloat16":
            magnitude = (size << 16).astype(np.int32).view(np.float32)
        else:
            magnitude = size.astype(f"int{self.bits}").view(self.dtype.name)
        return np.copysign(magnitude.astype(np.float64), keys) - origin

    def ceil_keys(self, x: Floats, origin: int = 0) -> Ints:
        """The least keys whose values reach x + origin, or the greatest key where none does."""
        least, greatest = self.valid
        if not self.floating:
            inside = np.clip(np.ceil(x), least - origin, greatest - origin)
            keys = np.clip(inside, -(2.0**63), math.nextafter(2.0**63, 0)).astype(np.int64)
            return np.asarray(keys + origin)
        with np.errstate(over="ignore"):
            if self.bits == 8:
                size = np.searchsorted(self._byte_values[1:], np.abs(x), "right")
            elif self.dtype.name == "bfloat16":
                size = np.abs(x).astype(np.float32).view(np.int32) >> 16
            else:
                size = np.abs(x).astype(self.dtype.name).view(f"int{self.bits}")
        near: Ints = np.where(x < 0, -size, size).astype(np.int64)  # a neighbour of x
        return np.minimum(np.where(self.values(near) < x, near + 1, near), greatest)

    def ceil_key(self, x: float) -> int:
        if not self.floating and math.isfinite(x):
            return min(max(math.ceil(x), self.valid[0]), self.valid[1])
        if not self.floating:
            return self.valid[x > 0]
        return int(self.ceil_keys(np.array([float(x)]))[0])

    def value(self, key: int) -> float:
        return float(self.values(np.array([key]))[0]) if self.floating else key

    def ulp(self, magnitude: Floats) -> Floats:
        """The gap between a float of this magnitude and the next."""
        _, exponent = np.frexp(np.maximum(magnitude, self.value(1)))
        gap: Floats = np.ldexp(np.ones_like(magnitude), exponent - self.digits)
        return np.asarray(np.maximum(gap, self.value(1)))
