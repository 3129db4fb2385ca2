"""One sweep in progress: it can be watched, cancelled and read at any moment."""

import contextlib
import math
import random
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from randviz.errors import InputError
from randviz.plan.case import Case
from randviz.plan.plan import Job
from randviz.results.record import Ceiling, Check, Point, Record, Stream
from randviz.results.run import Run
from randviz.sweeping.autosave import Autosave
from randviz.sweeping.checks import Examination
from randviz.sweeping.machine import Hardware
from randviz.sweeping.points import RETAKES, disturbance, make_point, pace_s, worth_retaking
from randviz.sweeping.pool import Cancelled, Crew
from randviz.sweeping.rounds import time_workload
from randviz.worker.process import START_S, Failure

_WARMING = threading.Lock()


class Session:
    def __init__(self, job: Job, autosave: Path | None = None, rank: int = 0) -> None:
        self.job, self._autosave, self._rank = job, autosave, rank
        self._series: dict[object, dict[object, list[Case]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for case in job.plan.cases:
            self._series[case.series][case.workload].append(case)
        checks = len(job.plan.one_of_each_series()) * job.plan.fit
        self.done, self.total, self.doing = 0, len(job.plan.cases) + checks, "starting"
        self._crew = Crew(job)
        self._created = datetime.now(UTC).isoformat(timespec="seconds")
        self._complete = False
        self._hardware: Hardware | None = None
        self._ceilings: dict[tuple[str, int], Ceiling] = {}
        self._points: dict[object, list[Point]] = {}  # by workload
        self._best_pace_s: dict[int, float] = {}  # by thread count
        self._order = random.Random(0)
        self._checks: list[Check] = []
        self._streams: list[Stream] = []

    def execute(self, on_progress: Callable[["Session"], None] = lambda session: None) -> Run:
        """Blocks until the sweep is complete or cancelled."""
        autosave = Autosave(self.snapshot, self._autosave)
        try:
            self._start()
            for _ in self._steps():
                if self._points:
                    autosave.changed()
                on_progress(self)
            self._complete = True
        except Cancelled:
            pass
        finally:
            autosave.close()
            self._crew.finish()
        return self.snapshot()

    def cancel(self) -> None:
        self._crew.cancel()

    def snapshot(self) -> Run:
        record = Record.model_construct(
            created=self._created,
            state="complete" if self._complete else "unfinished",
            plan=self.job.plan,
            machines=(self._hardware.machine,) if self._hardware else (),
            ceilings=tuple(self._ceilings.values()),
            points=tuple(point for points in list(self._points.values()) for point in points),
            checks=tuple(self._checks),
            streams=tuple(self._streams),
        )
        return Run(record)

    def _start(self) -> None:
        """Loads every function first, so that a mistake in one is found before any work."""
        while _WARMING.locked() and not self._crew.cancelled.wait(0.01):
            pass
        self._crew.start()
        who = "the worker"
        try:
            for case in self.job.plan.one_of_each_series():
                who = f"implementation {case.impl}"
                self._crew.ask(case.impl, "load", case, extra_s=START_S)
            self._hardware = Hardware(self.job, self._crew, self._rank)
        except Failure as failure:
            raise InputError(f"{who} cannot start: {failure.cause}") from None

    def _steps(self) -> Iterator[None]:
        for workloads in self._series.values():
            for key, cases in workloads.items():
                self.doing = replace(cases[0], impl="").title
                self._points[key] = self._take(cases)
                self.done += len(cases)
                yield
                self._measure_ceiling(cases[0])
            for key, cases in list(workloads.items()) * RETAKES:
                if worth_retaking(self._points[key], self._best_pace_s[cases[0].threads]):
                    self._points[key] = min(self._points[key], self._take(cases), key=disturbance)
            series = [point for key in workloads for point in self._points[key]]
            for impl in dict.fromkeys(point.case.impl for point in series):
                points = [point for point in series if point.case.impl == impl]
                self.doing = f"checking {points[0].case.op} {impl} {points[0].case.dtype}"
                yield
                self._examine(points)
        yield

    def _take(self, cases: list[Case]) -> list[Point]:
        assert self._hardware
        timings = time_workload(self._crew, self.job.plan, cases, self._order)
        points = [make_point(timed, self._hardware) for timed in timings]
        threads = cases[0].threads
        self._best_pace_s[threads] = min(pace_s(points), self._best_pace_s.get(threads, math.inf))
        return points

    def _measure_ceiling(self, case: Case) -> None:
        if (case.device, case.threads) not in self._ceilings:
            with contextlib.suppress(Failure):  # without one, points show no share of the ceiling
                write, read, copy = self._crew.ask(None, "ceilings", case, extra_s=START_S)
                self._ceilings[case.device, case.threads] = Ceiling(
                    rank=self._rank,
                    device=case.device,
                    threads=case.threads,
                    write_gb_per_s=write,
                    read_gb_per_s=read,
                    copy_gb_per_s=copy,
                )

    def _examine(self, points: list[Point]) -> None:
        examination = Examination(self.job, self._crew, points)
        if points[0].case.operation.kind == "sampler":
            self._streams.append(examination.stream())
        if self.job.plan.fit:
            self._checks.append(examination.check())
            self.done += 1


def warm_up(job: Job) -> None:
    """Starts the spare worker and loads the job's built-in kernels, ahead of its sweep."""
    sources = {k: s for k, s in job.sources.items() if s.builtin and not s.interpreter}
    firsts = [case for case in job.plan.cases if case.workload == job.plan.cases[0].workload]
    crew = Crew(replace(job, sources=sources))
    with _WARMING, contextlib.suppress(Failure):  # the sweep itself will report it
        try:
            crew.start()
            crew.ask(None, "versions")
            for case in (case for case in firsts if case.impl in sources and case.size <= 2**20):
                crew.ask(None, "prepare", case, 2**40)
        finally:
            crew.finish()
