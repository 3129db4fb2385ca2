"""The figures of one group: time, bandwidth, speedup and thread scaling."""

import math
from collections import defaultdict
from collections.abc import Iterator

from randviz.timing.intervals import Estimate
from randviz.views import units
from randviz.views.axes import Spec, log_axis, rule, size_axis
from randviz.views.blocks import Figure
from randviz.views.colours import MUTED
from randviz.views.lines import Line, Measure, as_bars, bars, curve, lines_of
from randviz.views.sheet import Group, Reading, Sheet

FAR_BELOW = 5  # curves this many times under the ceiling get a logarithmic axis, or would merge


def figures(sheet: Sheet, group: Group) -> Iterator[Figure]:
    order = list(sheet.colours)
    lines = sorted(lines_of(sheet, group), key=lambda line: order.index(line.readings[0].case.impl))
    if not lines:
        return
    time = _panel(group, lines, _time)
    if as_bars(group):
        time["layout"]["yaxis"] = {"tickformat": "~s", "ticksuffix": "s"}
    else:
        time["layout"]["yaxis"] = log_axis(_values(lines, _time), _time_tick)
    yield Figure(sheet.time_name, "per call, lower is better", time)
    yield Figure("Bandwidth", "GB/s, higher is better", _bandwidth_panel(sheet, group, lines))
    if speedups := _values(lines, _speedup):
        panel = _panel(group, lines, _speedup)
        ticks = {"ticksuffix": "×"} if as_bars(group) else log_axis([1, *speedups], "{:g}×".format)
        panel["layout"] |= {"yaxis": ticks, "shapes": [rule("y", 1, dash="solid")]}
        yield Figure("Speedup", f"over {sheet.baseline}, higher is better", panel)
    if len(group.threads) > 1:
        yield from _scaling(sheet, group)


def _time(reading: Reading) -> tuple[Estimate, str]:
    words = [f"{units.seconds(reading.time.value)} {units.spread(reading.time)}"]
    words += [f"host {units.seconds(reading.timing.host_s)}"] * reading.case.on_gpu
    return reading.time, ", ".join(filter(None, [*words, reading.timing.flags]))


def _bandwidth(reading: Reading) -> tuple[Estimate, str]:
    row = reading.timing
    low, high = (row.bytes_moved / 1e9 / t if t else math.inf for t in (row.high_s, row.low_s))
    share = f", {units.percent(row.of_ceiling)} of the ceiling" * math.isfinite(row.of_ceiling)
    return Estimate(row.gb_per_s, low, high), f"{units.number(row.gb_per_s)} GB/s{share}"


def _speedup(reading: Reading) -> tuple[Estimate, str] | None:
    if not reading.against:
        return None
    words = f"{units.times(reading.speedup.value)} ({units.interval(reading.speedup)})"
    return reading.speedup, ", ".join(filter(None, [words, reading.against.verdict, reading.doubt]))


def _time_tick(time_s: float) -> str:
    value, unit = units.seconds(time_s).split()
    return f"{float(value.replace(',', '')):g} {unit}"


def _values(lines: list[Line], measure: Measure) -> list[float]:
    return [said[0].value for line in lines for said in map(measure, line.readings) if said]


def _panel(group: Group, lines: list[Line], measure: Measure) -> Spec:
    draw = bars if as_bars(group) else curve
    across = {"type": "category"} if as_bars(group) else size_axis(group.shapes.values())
    data = [trace for line in lines for trace in draw(line, measure)]
    return {"data": data, "layout": {"xaxis": across, "bargap": 0.45, "bargroupgap": 0.25}}


def _bandwidth_panel(sheet: Sheet, group: Group, lines: list[Line]) -> Spec:
    panel = _panel(group, lines, _bandwidth)
    ceilings = {
        reading.case.threads: reading.timing.ceiling_gb_per_s
        for line in lines
        for reading in line.readings[:1]
        if line.overlay is None and math.isfinite(reading.timing.ceiling_gb_per_s)
    }
    rates = _values(lines, _bandwidth)
    top = max([*ceilings.values(), *rates])
    axis = {"range": [0, 1.12 * top], "tickformat": ",~r"}
    if top > FAR_BELOW * max(rates) and not as_bars(group):
        axis = log_axis([*rates, 1.3 * top], "{:,g}".format)
    shapes = [] if as_bars(group) else list(_cache_marks(sheet, group))
    for threads, rate in ceilings.items():
        whose = f", {units.counted(threads, 'thread')}" * (len(ceilings) > 1)
        text = f"{group.timed[0].point.traffic} ceiling {units.number(rate)}{whose}"
        shapes.append(rule("y", round(rate, 3), text, under=rate < max(ceilings.values())))
    panel["layout"] |= {"yaxis": axis, "shapes": shapes}
    return panel


def _cache_marks(sheet: Sheet, group: Group) -> Iterator[Spec]:
    """A line at the size whose data just fills each cache."""
    for machine in sheet.record.machines[:1] if group.timed else ():
        gpus = [("L2", gpu.l2_bytes) for gpu in machine.gpus if gpu.device == group.case.device]
        largest = max(group.timed, key=lambda reading: reading.case.size)
        for name, capacity in gpus if group.case.on_gpu else machine.cache_bytes.items():
            size = capacity * largest.case.size / largest.point.bytes_moved
            if min(group.shapes.values()) <= size <= max(group.shapes.values()):
                yield rule("x", round(size), name, "dot")


def _scaling(sheet: Sheet, group: Group) -> Iterator[Figure]:
    """At the largest size that has been timed on more than one thread count."""
    by_shape: dict[object, list[Reading]] = defaultdict(list)
    for reading in group.timed:
        by_shape[reading.case.shape].append(reading)
    usable = [found for found in by_shape.values() if len({r.case.threads for r in found}) > 1]
    if not usable:
        return
    readings = max(usable, key=lambda found: found[0].case.size)
    by_line = defaultdict(list)
    for reading in readings:
        by_line[reading.case.impl, reading.point.rank].append(reading)

    def gain(reading: Reading) -> tuple[Estimate, str]:
        first, time = by_line[reading.case.impl, reading.point.rank][0].time.value, reading.time
        ratio = Estimate(*(first / t if t else math.inf for t in (time.value, time.high, time.low)))
        return (
            ratio,
            f"{units.times(ratio.value)} on {units.counted(reading.case.threads, 'thread')}",
        )

    counts = sorted(group.threads)
    ideal = [count / counts[0] for count in counts]
    stroke = {"color": MUTED, "width": 1, "dash": "dash"}
    data = [{"x": counts, "y": ideal, "mode": "lines", "line": stroke, "hoverinfo": "skip"}]
    lines = [Line(impl, sheet.colours[impl], found) for (impl, _), found in by_line.items()]
    data += [trace for line in lines for trace in curve(line, gain, "threads")]
    layout = {
        "xaxis": {"type": "log", "tickvals": counts, "title": {"text": "threads"}},
        "yaxis": log_axis([*ideal, *_values(lines, gain)], "{:g}×".format),
    }
    unit = f"at {units.size(readings[0].case.shape)}, dashed is ideal"
    yield Figure("Thread scaling", unit, {"data": data, "layout": layout})
