"""A sweep's check of one implementation, run inside the worker on the function that was timed."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from randviz.correctness.candidate import Candidate
from randviz.correctness.examination import Examination
from randviz.correctness.fit import Fit
from randviz.correctness.notes import NOT_SEEDED
from randviz.errors import RaisedError
from randviz.operations.operation import Function
from randviz.plan.case import Case
from randviz.timing import ranges
from randviz.worker.bench import Bench
from randviz.worker.exchange import call_through
from randviz.worker.process import Failure, Worker

REMOTE_SAMPLES = 2**26  # a sampler's values from another interpreter pass through a file


class SeriesCheck:
    def __init__(self, bench: Bench, timed: list[Case]) -> None:
        self._bench, self._case, self._stack = bench, timed[-1], ExitStack()
        self._is_remote = bool(bench.assignment.sources[self._case.impl].interpreter)
        bench.enter(self._case)
        self._operation = bench.operation(self._case, for_timing=False)
        function = self._remote() if self._is_remote else bench.function(self._case)
        # An examination for each thread count, since a candidate keeps to its own.
        last = {case.threads: case for case in timed}
        shapes = [case.shape for case in timed]
        self._examinations = {
            threads: Examination(Candidate(function, self._operation, case), shapes)
            for threads, case in last.items()
        }
        self._fit: Fit | None = None

    def check(self, samples: int | None) -> Fit:
        """At the last case's thread count."""
        if self._is_remote and self._operation.fills and self._operation.law is not None:
            samples = samples or REMOTE_SAMPLES
        self._bench.release()
        with ranges.nested(self._case.title, ranges.CHECK):
            torch.manual_seed(0)
            self._fit = self._examinations[self._case.threads].check(samples)
        if self._is_remote:  # our seed never reaches it; its stream is taken there instead
            notes = tuple(note for note in self._fit.notes if note != NOT_SEEDED)
            self._fit = self._fit.model_copy(update={"notes": notes})
        return self._fit

    def verify(self, case: Case) -> Fit:
        assert self._fit is not None
        self._case = case
        self._bench.enter(case)
        where = "" if case.on_gpu else f" on {case.threads} thread{'s' * (case.threads > 1)}"
        with ranges.nested(case.title, ranges.CHECK):
            judgement = self._examinations[case.threads].verify(
                case.shape, self._bench.buffers, where
            )
        fit = self._fit.with_judgement(judgement)
        self._fit = fit.model_copy(update={"verified": fit.verified + 1})
        return self._fit

    def close(self) -> None:
        self._stack.close()

    def _remote(self) -> Function:
        """Another interpreter lacks the libraries for a check, so ours calls into it."""
        assignment, impl = self._bench.assignment, self._case.impl
        worker = Worker(assignment.sources[impl].interpreter)
        self._stack.callback(worker.kill)
        path = str(Path(self._stack.enter_context(tempfile.TemporaryDirectory()), "tensors.pt"))
        worker.service().begin(replace(assignment, cold=False))

        def ask() -> None:
            try:
                worker.service().apply(self._case, path)
            except Failure as failure:
                raise RaisedError(f"the function raised {failure.cause}") from None

        return partial(call_through, path, ask)
