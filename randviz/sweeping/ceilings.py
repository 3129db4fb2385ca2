"""Keeps each device's memory ceilings, and flags the times that they rule out."""

import contextlib
from dataclasses import replace
from statistics import median

from randviz.plan.case import Case
from randviz.plan.limits import core_count
from randviz.plan.plan import Job
from randviz.results.record import Ceiling, Point
from randviz.sources.trusted import TrustedSource
from randviz.sweeping.pool import WorkerPool
from randviz.worker.process import START_S, Failure

# How far above the best measured rate a true one may seem. A cache keeps a part of any pool, and
# takes a short batch's writes without passing them on.
_HEADROOM = {"cpu": 2.0, "cuda": 1.5}


class Ceilings:
    def __init__(self, pool: WorkerPool, rank: int) -> None:
        self._pool, self._rank = pool, rank
        self._found: dict[tuple[str, int], Ceiling] = {}
        self._limits: dict[str, float] = {}  # in GB/s, by device

    def all(self) -> tuple[Ceiling, ...]:
        return tuple(self._found.values())

    def measure(self, case: Case) -> None:
        """Without a ceiling, points show no share of it."""
        if (case.device, case.threads) not in self._found:
            with contextlib.suppress(Failure):
                rates = self._pool.service(extra_s=START_S).ceilings(case)
                self._found[case.device, case.threads] = Ceiling(
                    rank=self._rank,
                    device=case.device,
                    threads=case.threads,
                    write_gb_per_s=rates.write,
                    read_gb_per_s=rates.read,
                    copy_gb_per_s=rates.copy,
                )

    def flagged(self, workload: list[Point], job: Job) -> list[Point]:
        """Marks the points whose operands cannot have passed through memory in their time."""
        if job.plan.cache != "cold":
            return workload
        impossible = [point for point in workload if self._is_impossible(point)]
        # If the trusted function is as quick, the operation does not need all of its inputs.
        if any(isinstance(job.sources[point.case.impl], TrustedSource) for point in impossible):
            return workload
        return [
            point.model_copy(update={"flags": (*point.flags, "impossible")})
            if point in impossible
            else point
            for point in workload
        ]

    def _is_impossible(self, point: Point) -> bool:
        case = point.case
        ceiling = self._found.get((case.device, case.threads))
        if ceiling is None or point.status != "ok":
            return False
        rate = point.cold_bytes / median(point.latency_samples_s) / 1e9
        rate /= _HEADROOM[case.device.partition(":")[0]]
        best = max(ceiling.write_gb_per_s, ceiling.read_gb_per_s, ceiling.copy_gb_per_s)
        return rate > best and rate > self._limit(case)

    def _limit(self, case: Case) -> float:
        """Measured again, and on every core: a function may start threads of its own."""
        if case.device not in self._limits:
            everywhere = case if case.on_gpu else replace(case, threads=core_count())
            try:
                self._limits[case.device] = max(
                    self._pool.service(extra_s=START_S).ceilings(everywhere)
                )
            except Failure:
                return 0
        return self._limits[case.device]
