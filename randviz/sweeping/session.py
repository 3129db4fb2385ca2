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
from randviz.results.record import Check, Point, Record, Stream
from randviz.results.run import Run
from randviz.sources.libraries.library import Library
from randviz.sources.source import Source
from randviz.sources.versions import CodeVersion
from randviz.sweeping.autosave import Autosave
from randviz.sweeping.ceilings import Ceilings
from randviz.sweeping.checks import check_of, stream_of
from randviz.sweeping.machine import Hardware
from randviz.sweeping.points import RETAKES, disturbance, make_point, pace_s, worth_retaking
from randviz.sweeping.pool import Cancelled, WorkerPool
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
        self._pool = WorkerPool(job)
        self._created = datetime.now(UTC).isoformat(timespec="seconds")
        self._complete = False
        self._hardware: Hardware | None = None
        self._ceilings = Ceilings(self._pool, rank)
        self._code: dict[str, CodeVersion] = {}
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
            self._pool.finish()
        return self.snapshot()

    def cancel(self) -> None:
        self._pool.cancel()

    def snapshot(self) -> Run:
        record = Record.model_construct(
            created=self._created,
            state="complete" if self._complete else "unfinished",
            plan=self.job.plan,
            machines=(self._hardware.machine,) if self._hardware else (),
            ceilings=self._ceilings.all(),
            code=self._code,
            points=tuple(point for points in list(self._points.values()) for point in points),
            checks=tuple(self._checks),
            streams=tuple(self._streams),
        )
        return Run(record)

    def _start(self) -> None:
        """Loads every function first, so that a mistake in one is found before any work."""
        while _WARMING.locked() and not self._pool.cancelled.wait(0.01):
            pass
        self._pool.start()
        self._code = self.job.code_versions()
        who = "the worker"
        try:
            for case in self.job.plan.one_of_each_series():
                who = f"implementation {case.impl}"
                self._load(case)
            self._hardware = Hardware(self.job, self._pool, self._rank)
        except Failure as failure:
            raise InputError(f"{who} cannot start: {failure.cause}") from None

    def _load(self, case: Case) -> None:
        try:
            self._pool.service(case.impl, START_S).load(case)
        except Failure as failure:
            if not self.job.survives_broken:
                raise
            self._pool.give_up(case.impl, failure)

    def _steps(self) -> Iterator[None]:
        for workloads in self._series.values():
            for key, cases in workloads.items():
                self.doing = replace(cases[0], impl="").title
                self._points[key] = self._take(cases)
                self.done += len(cases)
                yield
                self._ceilings.measure(cases[0])
            for key, cases in list(workloads.items()) * RETAKES:
                if worth_retaking(self._points[key], self._best_pace_s[cases[0].threads]):
                    self._points[key] = min(self._points[key], self._take(cases), key=disturbance)
            for key in workloads:
                self._points[key] = self._ceilings.flagged(self._points[key], self.job)
            series = [point for key in workloads for point in self._points[key]]
            for impl in dict.fromkeys(point.case.impl for point in series):
                points = [point for point in series if point.case.impl == impl]
                self.doing = f"checking {points[0].case.op} {impl} {points[0].case.dtype}"
                yield
                self._examine(points)
        yield

    def _take(self, cases: list[Case]) -> list[Point]:
        assert self._hardware
        timings = time_workload(self._pool, self.job.plan, cases, self._order)
        baseline = next((t for t in timings if t.case.impl == self.job.plan.baseline), timings[0])
        points = [make_point(timed, baseline, self._hardware) for timed in timings]
        threads = cases[0].threads
        self._best_pace_s[threads] = min(pace_s(points), self._best_pace_s.get(threads, math.inf))
        return points

    def _examine(self, points: list[Point]) -> None:
        if self.job.plan.operations[points[0].case.op].oracle != "reference":
            self._streams.append(stream_of(self._pool, points))
        if self.job.plan.fit:
            self._checks.append(check_of(self.job, self._pool, points))
            self.done += 1


def warm_up(job: Job) -> None:
    """Starts the spare worker and loads the job's built-in kernels, ahead of its sweep."""
    sources: dict[str, Source] = {
        label: source for label, source in job.sources.items() if isinstance(source, Library)
    }
    firsts = [case for case in job.plan.cases if case.workload == job.plan.cases[0].workload]
    pool = WorkerPool(
        Job(job.plan, sources, {k: v for k, v in job.operations.items() if not v.users_code})
    )
    with _WARMING, contextlib.suppress(Failure):  # the sweep itself will report it
        try:
            pool.start()
            pool.service().versions()
            for case in (case for case in firsts if case.impl in sources and case.size <= 2**20):
                pool.service().prepare(case, 2**40)
        finally:
            pool.finish()
