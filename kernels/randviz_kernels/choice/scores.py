"""From a row's values to weights near 1, relative to an anchor at the largest value nearby.

A value that has no weight, such as NaN, gives NaN or infinity, and so spoils its row's total.
"""

import math
from typing import NamedTuple

import torch

from ..language.elementary import exp2_to_zero, reciprocal
from ..language.lanes import Lanes, where

# An anchor within this many powers of two from 1 has a reciprocal that is a normal float.
_REACH = {torch.float32: 100, torch.float64: 1000}


class Logits(NamedTuple):
    """`scale` is log2(e) / temperature."""

    scale: Lanes

    def anchor(self, top: Lanes) -> Lanes:
        return top.at_least(torch.finfo(top.dtype).min)

    def weight(self, x: Lanes, anchor: Lanes) -> Lanes:
        return exp2_to_zero((x - anchor) * self.scale)


class Weights:
    def anchor(self, top: Lanes) -> Lanes:
        return top.at_least(2.0 ** -_REACH[top.dtype]).at_most(2.0 ** _REACH[top.dtype])

    def weight(self, x: Lanes, anchor: Lanes) -> Lanes:
        return where(x < 0, math.nan, x) * reciprocal(anchor)
