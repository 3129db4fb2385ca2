"""Numbers as people read them: 12.3 µs, 3,281 GB/s, 2.41× faster."""

import math
from collections.abc import Iterable

from randviz.plan.sizes import Shape, show_shape
from randviz.timing.intervals import Estimate

NOTHING = "–"
_TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_BYTE_UNITS = ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B"))


def number(value: float) -> str:
    """Three significant digits, or all of those before the point."""
    if not math.isfinite(value):
        return NOTHING
    magnitude = math.floor(math.log10(abs(float(f"{value:.3g}")))) if value else 2
    return f"{value:,.{max(0, 2 - magnitude)}f}"


def seconds(value: float) -> str:
    if not math.isfinite(value):
        return NOTHING
    rounded = float(f"{value:.3g}")
    scale, unit = next((pair for pair in _TIME_UNITS if rounded >= pair[0]), _TIME_UNITS[-1])
    return f"{number(value / scale)} {unit}"


def size(shape: Shape) -> str:
    """2^20, 2^28+5, 8,000,000 or 200×300."""
    if len(shape) > 1:
        return "×".join(map(str, shape))
    power = round(math.log2(shape[0]))
    if power >= 20 and 0 < abs(beyond := shape[0] - 2**power) < 100:
        return f"2^{power}{beyond:+}"
    text = show_shape(shape)
    return f"{shape[0]:,}" if text.isdigit() else text


def memory(count: float) -> str:
    scale, unit = next((pair for pair in _BYTE_UNITS if count >= pair[0]), _BYTE_UNITS[-1])
    return f"{count / scale:,.{int(count < 100 * scale)}f}".removesuffix(".0") + f" {unit}"


def percent(fraction: float) -> str:
    if not math.isfinite(fraction):
        return NOTHING
    return "<1%" if 0 < fraction < 0.005 else f"{fraction:.0%}"


def times(ratio: float) -> str:
    return f"{_ratio(ratio)}×"


def _ratio(ratio: float) -> str:
    return f"{ratio:.2f}" if 0.1 <= ratio < 1 else number(ratio)


def change(speedup: float) -> str:
    """A speedup of 0.5 reads as 2.00× slower."""
    if round(max(speedup, 1 / speedup), 2) == 1:
        return times(1)
    return f"{times(speedup)} faster" if speedup >= 1 else f"{times(1 / speedup)} slower"


def interval(estimate: Estimate) -> str:
    bounded = math.isfinite(estimate.high)
    return f"{_ratio(estimate.low)}–{_ratio(estimate.high)}" if bounded else NOTHING


def change_interval(speedup: Estimate) -> str:
    """The interval, in the direction in which `change` words the speedup."""
    if speedup.value >= 1:
        return f"{interval(speedup)}× faster"
    return f"{interval(reciprocal(speedup))}× slower"


def reciprocal(estimate: Estimate, over: float = 1) -> Estimate:
    ends = (estimate.value, estimate.high, estimate.low)
    return Estimate(*(over / end if end else math.inf for end in ends))


def spread(estimate: Estimate) -> str:
    """Half the width of the interval, relative to the value."""
    half = (estimate.high - estimate.low) / 2 / estimate.value
    return f"±{half:.{int(half < 0.1)}%}" if math.isfinite(half) else NOTHING


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(items: Iterable[str], most: int = 3, separator: str = "; ") -> str:
    """The first few distinct items, and how many more there are."""
    distinct = list(dict.fromkeys(items))
    more = [f"and {len(distinct) - most:,} more"] * (len(distinct) > most)
    return separator.join(distinct[:most] + more)


def duration(time_s: float) -> str:
    """A forecast, to the nearest second, minute or tenth of an hour."""
    if time_s < 90:
        return f"{math.ceil(time_s)} s"
    return f"{time_s / 60:.0f} min" if time_s < 5400 else f"{time_s / 3600:,.1f} h"
