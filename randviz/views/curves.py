"""The figures of one group: time, bandwidth, speedup and thread scaling."""

import math
from collections import defaultdict
from collections.abc import Iterator

from randviz.timing.intervals import Estimate
from randviz.views import units
from randviz.views.axes import Spec, log_axis, rule, size_axis
from randviz.views.blocks import Figure
from randviz.views.colours import MUTED
from randviz.views.lines import Line, Mark, Measure, as_bars, bars, curve, lines_of
from randviz.views.sheet import Group, Reading, Sheet

FAR_BELOW = 5  # curves this many times under the ceiling get a logarithmic axis, or would merge
WIDE_SPAN = 30  # and so do bars of times that differ by this factor


def figures(sheet: Sheet, group: Group) -> Iterator[Figure]:
    order = list(sheet.colours)
    lines = sorted(lines_of(sheet, group), key=lambda line: order.index(line.readings[0].case.impl))
    if not lines:
        return
    time = _panel(group, lines, _time)
    times = _values(lines, _time)
    if as_bars(group) and max(times) < WIDE_SPAN * min(times):
        time["layout"]["yaxis"] = {"tickformat": "~s", "ticksuffix": "s"}
    else:  # a bar needs some height even at the least time
        foot = [min(times) / 2] * as_bars(group)
        time["layout"]["yaxis"] = log_axis([*times, *foot], _time_tick)
    yield Figure(sheet.time_name, "per call, lower is better", time)
    yield Figure("Bandwidth", "GB/s, higher is better", _bandwidth_panel(sheet, group, lines))
    if speedups := _values(lines, _speedup):
        panel = _panel(group, lines, _speedup)
        ticks = {"ticksuffix": "×"} if as_bars(group) else log_axis([1, *speedups], "{:g}×".format)
        panel["layout"] |= {"yaxis": ticks, "shapes": [rule("y", 1, dash="solid")]}
        yield Figure("Speedup", f"over {sheet.baseline}, higher is better", panel)
    if len(group.threads) > 1:
        yield from _scaling(sheet, group)


def _time(reading: Reading) -> Mark:
    words = [f"{units.seconds(reading.time.value)} {units.spread(reading.time)}"]
    words += [f"host {units.seconds(reading.timing.host_s)}"] * reading.case.on_gpu
    text = ", ".join(filter(None, [*words, reading.timing.flags]))
    return Mark(reading.time, text, reading.point.void)


def _bandwidth(reading: Reading) -> Mark:
    row, share = reading.timing, reading.of_ceiling
    rate = units.reciprocal(Estimate(row.latency_s, row.low_s, row.high_s), row.bytes_moved / 1e9)
    words = f"{units.number(row.gb_per_s)} GB/s"
    words += f", {units.percent(share)} of the ceiling" * math.isfinite(share)
    return Mark(rate, words, reading.point.void)


def _speedup(reading: Reading) -> Mark | None:
    if not reading.against:
        return None
    words = f"{units.times(reading.speedup.value)} ({units.interval(reading.speedup)})"
    verdict = reading.against.verdict if reading.counts else "no verdict"
    text = ", ".join(filter(None, [words, verdict, reading.doubt]))
    return Mark(reading.speedup, text, not reading.counts)


def _time_tick(time_s: float) -> str:
    value, unit = units.seconds(time_s).split()
    return f"{float(value.replace(',', '')):g} {unit}"


def _values(lines: list[Line], measure: Measure) -> list[float]:
    return [mark.estimate.value for line in lines for mark in map(measure, line.readings) if mark]


def _panel(group: Group, lines: list[Line], measure: Measure) -> Spec:
    draw = bars if as_bars(group) else curve
    if as_bars(group):
        in_order = sorted(group.shapes, key=lambda shape: (group.shapes[shape], shape))
        across = {"type": "category", "categoryarray": list(map(units.size, in_order))}
    else:
        across = size_axis(group.shapes.values())
    data = [trace for line in lines for trace in draw(line, measure)]
    return {"data": data, "layout": {"xaxis": across, "bargap": 0.3, "bargroupgap": 0.15}}


def _bandwidth_panel(sheet: Sheet, group: Group, lines: list[Line]) -> Spec:
    panel, in_bars = _panel(group, lines, _bandwidth), as_bars(group)
    firsts = {
        reading.case.threads: reading
        for line in lines
        for reading in line.readings[:1]
        if line.overlay is None and math.isfinite(reading.timing.ceiling_gb_per_s)
    }
    ceilings = [reading.timing.ceiling_gb_per_s for reading in firsts.values()]
    rates = _values(lines, _bandwidth)
    top = max([*ceilings, *rates])
    axis = {"range": [0, (1.3 if in_bars else 1.12) * top], "tickformat": ",~r"}
    if top > FAR_BELOW * max(rates) and not in_bars:
        axis = log_axis([*rates, 1.3 * top], "{:,g}".format)
    shapes = [] if in_bars else list(_cache_marks(sheet, group))
    for rank, reading in enumerate(
        sorted(firsts.values(), key=lambda r: -r.timing.ceiling_gb_per_s)
    ):
        shapes.append(_ceiling(reading, len(firsts) > 1, under=rank > 0, beside=in_bars))
    if in_bars and shapes:  # the labels stand to the right of the bars
        panel["layout"]["xaxis"]["domain"] = [0, 0.68]
    panel["layout"] |= {"yaxis": axis, "shapes": shapes}
    return panel


def _ceiling(reading: Reading, name_threads: bool, under: bool, beside: bool) -> Spec:
    rate, doubtful = reading.timing.ceiling_gb_per_s, reading.ceiling_contended
    words = [f"{reading.point.traffic} ceiling {'≥ ' * doubtful}{units.number(rate)}"]
    words += [units.counted(reading.case.threads, "thread")] * name_threads
    words += ["contended"] * doubtful
    line = rule("y", round(rate, 3), ", ".join(words), "dot" if doubtful else "dash", under)
    if beside:
        line["label"] |= {"text": "<br>".join(words), "textposition": "end", "xanchor": "right"}
    return line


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

    def gain(reading: Reading) -> Mark:
        first = by_line[reading.case.impl, reading.point.rank][0]
        ratio = units.reciprocal(reading.time, first.time.value)
        words = f"{units.times(ratio.value)} on {units.counted(reading.case.threads, 'thread')}"
        return Mark(ratio, words, reading.point.void or first.point.void)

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
