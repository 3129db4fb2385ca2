"""The workers of one sweep, and the spare that is kept warm."""

import contextlib
import os
import sys
import threading
from functools import partial
from typing import Any

from randviz.plan.devices import local_rank
from randviz.plan.plan import Job
from randviz.worker.process import (
    Failure,
    Template,
    Worker,
    as_service,
    reap_dismissed,
    surroundings,
)
from randviz.worker.protocol import Assignment, Service

FORKED_FROM = 4  # workers of our own interpreter; fewer start as quickly side by side
_SPARES: list[Worker] = []  # at most one: importing torch takes seconds


class Cancelled(Exception):
    pass


def assignment_of(job: Job) -> Assignment:
    return Assignment(job.sources, job.operations, job.plan.cache == "cold", local_rank())


class WorkerPool:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._workers: dict[str, Worker] = {}
        self._interpreters = {"": ""} | {s.process: s.interpreter for s in job.sources.values()}
        self._begun: set[Worker] = set()
        self._template: Template | None = None
        self._broken: dict[str | None, Failure] = {}  # by label
        self.cancelled = threading.Event()

    def service(self, impl: str | None = None, extra_s: float = 0) -> Service:
        """Of the worker that runs `impl`; None is our own. One that has died is replaced first."""
        return as_service(partial(self._ask, impl, self._job.plan.timeout_s + extra_s))

    def give_up(self, impl: str, failure: Failure) -> None:
        """Every later request for it fails at once, in the same way."""
        self._broken[impl] = failure

    def _ask(self, impl: str | None, timeout_s: float, request: str, *arguments: Any) -> Any:
        if impl in self._broken:
            raise self._broken[impl]
        process = "" if impl is None else self._job.sources[impl].process
        try:
            return self._ready(process).ask(request, *arguments, timeout_s=timeout_s)
        except Failure:
            if self.cancelled.is_set():
                raise Cancelled from None
            raise

    def start(self) -> None:
        """Starts every worker at once, so that their imports overlap."""
        reap_dismissed()
        with contextlib.suppress(IndexError, Failure):
            spare = _SPARES.pop()
            if spare.owner == os.getpid():  # a forked copy of us must leave it alone
                self._workers[""] = spare
                if spare.surroundings != surroundings() or spare.service().stale():
                    spare.dismiss()
        if sys.platform == "linux" and [*self._interpreters.values()].count("") >= FORKED_FROM:
            self._template = Template()
        for process in self._interpreters:
            self._started(process)

    def cancel(self) -> None:
        self.cancelled.set()
        for worker in filter(None, [self._template, *self._workers.values()]):
            worker.kill()

    def finish(self) -> None:
        """A worker that ran the user's code may hold an old version of it, and is not kept."""
        builtin = not self._job.runs_users_code
        workers, self._workers = self._workers, {}
        for process, worker in workers.items():
            if worker.alive and worker in self._begun:
                with contextlib.suppress(Failure):
                    worker.service().end()
            if worker.alive and builtin and not process and not _SPARES:
                _SPARES.append(worker)
            else:
                worker.dismiss()
        if self._template:
            self._template.dismiss()

    def _started(self, process: str) -> Worker:
        running = process in self._workers and self._workers[process].alive
        if not running and not self.cancelled.is_set():
            interpreter = self._interpreters[process]
            self._workers[process] = Worker(interpreter, None if interpreter else self._template)
        if self.cancelled.is_set():
            self.cancel()
            raise Cancelled
        return self._workers[process]

    def _ready(self, process: str) -> Worker:
        worker = self._started(process)
        if worker not in self._begun:
            worker.service().begin(assignment_of(self._job))
            self._begun.add(worker)
        return worker
