"""After a series is timed, asks for one implementation's stream and its fit check."""

from dataclasses import replace

from randviz.correctness.fit import Fit, Judgement
from randviz.plan.plan import Job
from randviz.plan.sizes import show_shape
from randviz.results.record import Check, Point, Stream
from randviz.sweeping.points import outcome
from randviz.sweeping.pool import WorkerPool
from randviz.worker.process import Failure

CHECK_S = 120.0  # beyond the timeout: a check makes many calls, and compiles its own kernels
_CALLS_ALLOWED = 500  # and beyond that, time for this many calls at the slowest size
_BROKEN = ("error", "timeout", "crashed")  # as against running out of memory


def stream_of(pool: WorkerPool, points: list[Point]) -> Stream:
    """A sampler's is taken at fixed sizes; one with inputs of its own, at its first timed size."""
    first = next((point for point in points if point.status == "ok"), points[0])
    case, digest, failure = first.case, None, Failure(first.status, first.cause)
    if first.status not in _BROKEN:
        try:
            digest = pool.service(case.impl, CHECK_S).stream(case)
            return Stream(case=case, rank=first.rank, digest=digest)
        except Failure as error:
            failure = error
    return Stream(**outcome(case, first.rank, failure))


def check_of(job: Job, pool: WorkerPool, points: list[Point]) -> Check:
    """The deep check, then every timed case until one fails."""
    last = points[-1]
    case, timed = last.case, [point.case for point in points if point.status == "ok"]
    # Another interpreter lacks the libraries for a check; ours runs it, calling that one.
    host = None if job.sources[case.impl].interpreter else case.impl
    slowest_s = max((max(point.latency_samples_s, default=0) for point in points), default=0)
    service = pool.service(host, CHECK_S + _CALLS_ALLOWED * slowest_s)
    raised = [point.case for point in points if point.status == "error"]
    doing = "The check could not run"
    try:
        if all(point.status in ("timeout", "crashed") for point in points):
            raise Failure(last.status, last.cause)
        known = timed or raised[:1] or [replace(case, shape=(1,) * len(case.shape))]
        fit = Fit.model_validate_json(service.check(known, job.plan.samples))
        for one in timed:
            if fit.verdict != "fail":
                doing = f"Size {show_shape(one.shape)} could not be verified"
                fit = Fit.model_validate_json(service.verify(one))
    except Failure as failure:
        why = f"{doing}: {failure.cause}"
        return Check.not_run(case, last.rank, why, status=failure.status, cause=failure.cause)
    for point in [point for point in points if point.status in _BROKEN][:1]:
        finding = f"At size {show_shape(point.case.shape)} it could not be timed: {point.cause}"
        fit = fit.with_judgement(Judgement("fail", (finding,)))
    return Check(case=case, rank=last.rank, fit=fit)
