"""The workers of one sweep, and the spare that is kept warm."""

import contextlib
import os
import threading
from typing import Any

from randviz.plan.devices import local_rank
from randviz.plan.plan import Job
from randviz.worker.process import Failure, Worker, reap_dismissed, surroundings

_SPARES: list[Worker] = []  # at most one: importing torch takes seconds


class Cancelled(Exception):
    pass


class Crew:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._workers: dict[str, Worker] = {}
        self._interpreters = {"": ""} | {s.process: s.interpreter for s in job.sources.values()}
        self._begun: set[Worker] = set()
        self.cancelled = threading.Event()

    def ask(self, impl: str | None, request: str, *arguments: Any, extra_s: float = 0) -> Any:
        """Asks the worker that runs `impl` (None is our own), replacing it first if it has died."""
        process = "" if impl is None else self._job.sources[impl].process
        timeout_s = self._job.plan.timeout_s
        try:
            worker = self._ready(process)
            return worker.ask(request, *arguments, timeout_s=timeout_s + extra_s)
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
                if spare.surroundings != surroundings() or spare.ask("stale"):
                    spare.dismiss()
        for process in self._interpreters:
            self._started(process)

    def cancel(self) -> None:
        self.cancelled.set()
        for worker in list(self._workers.values()):
            worker.kill()

    def finish(self) -> None:
        """A worker that ran the user's code may hold an old version of it, and is not kept."""
        builtin = all(source.builtin for source in self._job.sources.values())
        workers, self._workers = self._workers, {}
        for process, worker in workers.items():
            if worker.alive and worker in self._begun:
                with contextlib.suppress(Failure):
                    worker.ask("end")
            if worker.alive and builtin and not process and not _SPARES:
                _SPARES.append(worker)
            else:
                worker.dismiss()

    def _started(self, process: str) -> Worker:
        running = process in self._workers and self._workers[process].alive
        if not running and not self.cancelled.is_set():
            self._workers[process] = Worker(self._interpreters[process])
        if self.cancelled.is_set():
            self.cancel()
            raise Cancelled
        return self._workers[process]

    def _ready(self, process: str) -> Worker:
        worker = self._started(process)
        if worker not in self._begun:
            worker.ask("begin", self._job.sources, self._job.plan.cache == "cold", local_rank())
            self._begun.add(worker)
        return worker
