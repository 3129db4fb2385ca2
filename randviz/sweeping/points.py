"""Turns a workload's samples into Points, and says when a workload deserves another take."""

import math
from statistics import fmean, median
from typing import Any

from randviz.plan.case import Case
from randviz.results.record import Point
from randviz.sweeping.machine import Hardware
from randviz.sweeping.rounds import Timed
from randviz.worker.process import Failure

RETAKES = 2
SLOW_PACE = 1.12  # times the best pace seen
MOST_RETAKE_S = 0.25  # a longer workload outlasts a neighbour's burst by itself


def outcome(case: Case, rank: int, failure: Failure | None) -> dict[str, Any]:
    trouble = {"status": failure.status, "cause": failure.cause} if failure else {}
    return {"case": case, "rank": rank, **trouble}


def make_point(timed: Timed, baseline: Timed, hardware: Hardware) -> Point:
    case, footprint = timed.case, timed.footprint
    memory: dict[str, Any] = {}
    if footprint:
        names = ("bytes_moved", "cold_bytes", "extra_bytes", "traffic")
        memory = {name: getattr(footprint, name) for name in names}
    sizes = [
        sum(map(math.prod, t.footprint.result_shapes)) for t in (timed, baseline) if t.footprint
    ]
    oversubscribed = not case.on_gpu and hardware.oversubscribed(case.threads)
    flags = {
        "synchronises": 2 * timed.synchronises > len(timed.latency_s),
        "throttled": not timed.failure and hardware.throttled(case.device),
        "oversubscribed": oversubscribed,
        "contended": 2 * timed.contended > len(timed.latency_s) and not oversubscribed,
        "mismatched": len(set(sizes)) > 1,
    }
    return Point(
        **outcome(case, hardware.machine.rank, timed.failure),
        **memory,
        calls=timed.calls,
        latency_samples_s=tuple(timed.latency_s),
        host_samples_s=tuple(timed.host_s),
        pace_s=float(f"{median(timed.pace_s):.4g}") if timed.pace_s else None,
        same_core=timed.same_core,
        flags=tuple(flag for flag, raised in flags.items() if raised),
    )


def pace_s(workload: list[Point]) -> float:
    """Infinite if any point has none: it ran on a GPU, or it failed."""
    return fmean(point.pace_s or math.inf for point in workload)


def disturbance(workload: list[Point]) -> tuple[bool, float]:
    """Of two takes, the one with less is kept."""
    return any(point.contended for point in workload), pace_s(workload)


def worth_retaking(workload: list[Point], best_pace_s: float) -> bool:
    """Whether the cores were slow or busy just then. The timings themselves never decide."""
    spent_s = sum(sum(point.latency_samples_s) * point.calls for point in workload)
    contended, pace = disturbance(workload)
    return (contended or SLOW_PACE * best_pace_s < pace < math.inf) and spent_s < MOST_RETAKE_S
