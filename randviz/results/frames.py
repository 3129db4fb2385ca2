"""A record's raw samples, as the DataFrames that users and views read."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from randviz.plan.plan import Metric, Plan
from randviz.plan.sizes import show_shape
from randviz.results.record import Check, Outcome, Point, Record
from randviz.timing.intervals import Estimate, count_outliers, median_estimate
from randviz.timing.speedup import (
    GPU_DRIFT_S,
    noise_of,
    pace_change,
    paired_speedup,
    samples_for,
    verdict,
)

SERIES_KEYS = ["op", "impl", "device", "dtype", "variant", "rank"]
POINT_KEYS = ["op", "impl", "device", "dtype", "size", "threads", "shape", "variant", "rank"]
SPEEDUP_COLUMNS = ["speedup", "low", "high", "verdict", "fit", "host_bound"]
_TIMING_COLUMNS = [
    *("latency_s", "low_s", "high_s", "host_s", "wall_s", "gb_per_s", "ceiling_gb_per_s"),
    *(
        "of_ceiling",
        "bytes_moved",
        "extra_bytes",
        "layout",
        "cache",
        "samples",
        "outliers",
        "flags",
    ),
    *("status", "cause"),
]


def series_key(outcome: Outcome) -> tuple[Any, ...]:
    case = outcome.case
    return case.op, case.impl, case.device, case.dtype, case.variant, outcome.rank


def point_key(point: Point) -> tuple[Any, ...]:
    case = point.case
    place = case.size, case.threads, show_shape(case.shape), case.variant, point.rank
    return case.op, case.impl, case.device, case.dtype, *place


def samples_of(point: Point, metric: Metric) -> Sequence[float]:
    return samples_for(metric, point.latency_samples_s, point.host_samples_s)


def host_bound(point: Point) -> bool:
    """Whether launching a call takes the CPU longer than running it takes the GPU."""
    host, latency = map(median_estimate, (point.host_samples_s, point.latency_samples_s))
    return host.value > latency.value and "synchronises" not in point.flags


def machine_change(one: Point, other: Point) -> float:
    """The factor by which two processes may disagree through no doing of the code.

    They may sit on cores of different pace, and each calibrates a GPU's launch gap for itself.
    """
    if one.case.on_gpu:
        return 1 + GPU_DRIFT_S / min(*one.latency_samples_s, *other.latency_samples_s)
    return pace_change(one.pace_s, other.pace_s)


def unless_void(speedup: Estimate, *points: Point) -> Estimate:
    """Nothing bounds a speedup whose times say nothing of the function."""
    return speedup._replace(low=0.0, high=math.inf) if any(p.void for p in points) else speedup


def contended_ceilings(record: Record) -> set[tuple[int, str, int]]:
    """The rank, device and threads of each ceiling that was measured among contended points."""
    return {(p.rank, p.case.device, p.case.threads) for p in record.points if p.contended}


def timings_frame(record: Record) -> pd.DataFrame:
    ceilings = {(c.rank, c.device, c.threads): c for c in record.ceilings}
    rows = []
    for point in record.points:
        case, samples = point.case, point.latency_samples_s
        latency = median_estimate(samples)
        host_s = median_estimate(point.host_samples_s or samples).value
        gb_per_s = point.bytes_moved / latency.value / 1e9
        ceiling = ceilings.get((point.rank, case.device, case.threads))
        limit = getattr(ceiling, f"{point.traffic}_gb_per_s", math.nan)
        flags = ", ".join([*point.flags, *["host-bound"] * host_bound(point)])
        rows.append(
            (
                *(*point_key(point), *latency, host_s, max(latency.value, host_s)),
                *(gb_per_s, limit, gb_per_s / limit, point.bytes_moved),
                *(math.nan if point.extra_bytes is None else point.extra_bytes, case.layout),
                *(record.plan.cache, len(samples), count_outliers(samples), flags),
                *(point.status, point.cause),
            )
        )
    return pd.DataFrame(rows, columns=POINT_KEYS + _TIMING_COLUMNS)


def fit_verdicts(checks: Iterable[Check]) -> Callable[[Point], str]:
    """Gives the verdict on a point's output."""
    found = {series_key(check): check.fit.verdict for check in checks}
    return lambda point: found.get(series_key(point), "unchecked")


def speedup_of(plan: Plan, base: Point, point: Point, metric: Metric) -> tuple[Estimate, str]:
    """For two points of one workload, with its verdict."""
    speedup = paired_speedup(samples_of(base, metric), samples_of(point, metric))
    apart = base.case.impl in plan.elsewhere or point.case.impl in plan.elsewhere
    noise = noise_of(point.case.device, metric, apart)
    if apart and not point.same_core:
        speedup = speedup.widened(machine_change(base, point))
    speedup = unless_void(speedup, base, point)
    return speedup, verdict(speedup, noise.margin, noise.same)


def speedups_frame(
    record: Record, checks: Iterable[Check], baseline: str, metric: Metric
) -> pd.DataFrame:
    fit_of = fit_verdicts(checks)
    timed = [point for point in record.points if point.status == "ok"]
    baselines = {(p.rank, p.case.workload): p for p in timed if p.case.impl == baseline}
    rows = []
    for point in timed:
        base = baselines.get((point.rank, point.case.workload))
        if base is not None and base is not point:
            speedup, said = speedup_of(record.plan, base, point, metric)
            bound = host_bound(point) or host_bound(base)
            rows.append((*point_key(point), *speedup, said, fit_of(point), bound))
    return pd.DataFrame(rows, columns=POINT_KEYS + SPEEDUP_COLUMNS)


def fits_frame(checks: Iterable[Check]) -> pd.DataFrame:
    rows = [
        (
            *series_key(check),
            *(fit.verdict, fit.samples, fit.verified, fit.summary),
            *(list(fit.findings), list(fit.notes), check.status, check.cause),
        )
        for check in checks
        for fit in [check.fit]
    ]
    columns = ["verdict", "samples", "verified", "summary", "findings", "notes", "status", "cause"]
    return pd.DataFrame(rows, columns=SERIES_KEYS + columns)


def stream_change(before: str | None, after: str | None) -> str:
    if before is None or after is None:
        return "unseeded" if before == after else "changed"
    return "same" if before == after else "changed"


def streams_frame(record: Record) -> pd.DataFrame:
    streams = [stream for stream in record.streams if stream.status == "ok"]
    baselines = {(s.rank, s.case.series): s for s in streams if s.case.impl == record.plan.baseline}
    rows = []
    for stream in streams:
        base = baselines.get((stream.rank, stream.case.series), stream)
        change = None if base is stream else stream_change(base.digest, stream.digest)
        rows.append((*series_key(stream), stream.digest, change))
    return pd.DataFrame(rows, columns=[*SERIES_KEYS, "digest", "against_baseline"])


def ranks_frame(record: Record, timings: pd.DataFrame) -> pd.DataFrame:
    """`relative_time` is the geometric mean of a rank's latencies over those of the median rank."""
    keys = [key for key in POINT_KEYS if key != "rank"]
    logs = pd.Series(np.log(timings.latency_s.astype(float)))
    typical = logs.groupby([timings[key] for key in keys]).transform(
        lambda times: times.quantile(0.5, interpolation="lower")
    )
    relative = np.exp((logs - typical).groupby(timings["rank"]).mean())
    drift = max((noise_of(device).drift for device in timings.device), default=0)
    rows = [
        (
            machine.rank,
            machine.node,
            ", ".join(gpu.name for gpu in machine.gpus) or machine.cpu,
            ratio,
            ratio > 1 + 2 * drift,
            sum(point.rank == machine.rank and point.status != "ok" for point in record.points),
        )
        for machine in record.machines
        for ratio in [dict(relative).get(machine.rank, math.nan)]
    ]
    columns = ["rank", "node", "hardware", "relative_time", "slow", "failed_points"]
    return pd.DataFrame(rows, columns=columns)
