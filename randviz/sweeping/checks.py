"""After a series is timed, asks for one implementation's stream and fit check."""

from dataclasses import replace
from typing import Any

from randviz.correctness.fit import Fit
from randviz.plan.plan import Job
from randviz.results.record import Check, Point, Stream
from randviz.sweeping.points import outcome
from randviz.sweeping.pool import Crew
from randviz.worker.process import Failure

CHECK_S = 120.0  # beyond the timeout: a check makes many calls, and compiles its own kernels


class Examination:
    def __init__(self, job: Job, crew: Crew, points: list[Point]) -> None:
        self._job, self._crew, self._points = job, crew, points
        self._case = points[-1].case

    def stream(self) -> Stream:
        digest, ending = self._ask(self._case.impl, "stream", self._case)
        return Stream(**ending, digest=digest)

    def check(self) -> Check:
        case = self._case
        timed = [point.case for point in self._points if point.status == "ok"]
        timed = timed or [replace(case, shape=(1,) * len(case.shape))]
        # Another interpreter lacks the libraries for a check; ours runs it, calling that one.
        host = None if self._job.sources[case.impl].interpreter else case.impl
        text, ending = self._ask(host, "check", timed, self._job.plan.samples)
        return Check(**ending, fit=Fit.model_validate_json(text) if text else None)

    def _ask(self, impl: str | None, *request: Any) -> tuple[Any, dict[str, Any]]:
        """The answer and its outcome. A function that failed at every size is not tried again."""
        last, answer, failure = self._points[-1], None, None
        if all(point.status in ("error", "timeout", "crashed") for point in self._points):
            failure = Failure(last.status, last.cause)
        else:
            try:
                answer = self._crew.ask(impl, *request, extra_s=CHECK_S)
            except Failure as error:
                failure = error
        return answer, outcome(self._case, last.rank, failure)
