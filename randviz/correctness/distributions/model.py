"""What is expected of a sampler, worked out before anything is drawn."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from randviz.correctness.counting.counts import Binning, Bins
from randviz.correctness.distributions.band import Band, build_band
from randviz.correctness.distributions.cells import Cells, allowed_keys, lay_cells
from randviz.correctness.distributions.law import Law
from randviz.correctness.distributions.levels import full_level
from randviz.correctness.formats import Format
from randviz.errors import InputError
from randviz.operations.dtypes import DType


@dataclass(frozen=True)
class Group:
    """The elements that share a law. There are several only with tensor parameters."""

    label: str
    band: Band  # for `pass`, rounding to nearest
    bins: Bins

    @property
    def cells(self) -> Cells:
        return self.band.cells


@dataclass(frozen=True)
class Model:
    groups: tuple[Group, ...]
    binning: Binning


def build_model(laws: Mapping[str, Law], dtype: DType) -> Model:
    format = Format.of(dtype)
    whole = all(law.whole for law in laws.values())
    if not whole and not format.floating:
        raise InputError(f"this law is not of integers, so {dtype.name} will not do; try float32")
    unwritten = _unwritten_key(format, [allowed_keys(law, format) for law in laws.values()])
    groups = []
    for label, law in laws.items():
        band = build_band(lay_cells(law, format, unwritten), full_level(format))
        groups.append(Group(label, band, _bins(band, unwritten)))
    wide = max(float(group.band.mass[~group.cells.single].sum()) for group in groups)
    atoms = not whole and any(law.discrete for law in laws.values())
    low_bits = 0 if wide < 1e-3 or atoms else format.digits - format.floating
    bins = tuple(group.bins for group in groups)
    return Model(tuple(groups), Binning(format.dtype.name, bins, unwritten, whole, low_bits))


def _unwritten_key(format: Format, supports: list[tuple[int, int]]) -> int:
    """What a tensor holds before the call: a value outside the support, if there is one."""
    keys = (format.marker, *format.storable)
    return next((k for k in keys if not any(a <= k <= b for a, b in supports)), format.marker)


def _bins(band: Band, unwritten: int) -> Bins:
    """The allowed bins, and one for each kind of forbidden value."""
    cells = band.cells
    least, greatest = cells.format.storable
    low, high = cells.format.valid
    first = int(cells.starts[0])
    outer = [first, cells.last + 1, low, high + 1]
    outer += [] if first <= unwritten <= cells.last else [unwritten, unwritten + 1]
    edges = np.union1d(cells.starts[1:], np.array([k for k in outer if least < k <= greatest], int))
    starts = np.append(least, edges)
    allowed = (starts >= first) & (starts <= cells.last)
    mass = np.zeros(len(starts))
    mass[allowed] = band.mass
    return Bins(edges, allowed, mass)
