"""Gates for CI. Each returns its reasons for failing; a result that is missing never passes."""

from randviz.errors import InputError
from randviz.results.comparison import Comparison
from randviz.results.run import Run


def slowdowns(result: Run | Comparison, allowed: float) -> list[str]:
    """Points that are surely slower, and slower by more than `allowed` (0.05 for 5%)."""
    run = _latest(result)
    failed = (point for point in run.record.points if point.status != "ok")
    missing = _unfinished(run) + [f"{p.case.title}: {p.status}: {p.cause}" for p in failed]
    points = run.record.points
    if isinstance(result, Comparison):
        table = result.speedups
        missing += result.lost
        points += result.before.record.points
    else:
        table = result.speedups()
    if any(point.contended for point in points):
        missing.append("other work took the cores, so some points have no verdict; use --threads 1")
    if table.empty and not missing:
        raise InputError("--fail-if-slower has nothing to compare; give two implementations")
    slower = table[(table.verdict == "slower") & (table.speedup < 1 / (1 + allowed))]
    names = slower[["op", "impl", "dtype", "shape", "device", "variant"]].itertuples(index=False)
    return missing + [
        f"{' '.join(filter(None, name))}: {1 / speedup - 1:.1%} slower"
        for name, speedup in zip(names, slower.speedup, strict=True)
    ]


def failed_fits(result: Run | Comparison) -> list[str]:
    """Checks that failed or could not run."""
    run = _latest(result)
    if not run.plan.fit:
        raise InputError("--fail-on-fit needs fit checks, and this run has them turned off")
    return _unfinished(run) + [
        f"{check.case.op} {check.case.impl} {check.case.dtype} {check.case.device}: "
        + (check.fit.summary if check.fit else f"the check could not run: {check.cause}")
        for check in run.checks
        if check.fit is None or check.fit.verdict == "fail"
    ]


def _latest(result: Run | Comparison) -> Run:
    return result.after if isinstance(result, Comparison) else result


def _unfinished(run: Run) -> list[str]:
    return [] if run.complete else ["the run is unfinished"]
