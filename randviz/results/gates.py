"""Gates for CI. Each returns its reasons for failing; a result that is missing never passes."""

from randviz.errors import InputError
from randviz.results.comparison import Comparison
from randviz.results.run import Run


def slowdowns(result: Run | Comparison, allowed: float) -> list[str]:
    """Points that are surely slower, and slower by more than `allowed` (0.05 for 5%)."""
    if isinstance(result, Comparison):
        table, missing = result.speedups, result.lost
    else:
        table = result.speedups()
        failed = (point for point in result.record.points if point.status != "ok")
        missing = [f"{point.case.title}: {point.status}: {point.cause}" for point in failed]
        missing += _unfinished(result)
    if table.empty and not missing:
        raise InputError("--fail-if-slower has nothing to compare; give two implementations")
    slower = table[(table.verdict == "slower") & (table.speedup < 1 / (1 + allowed))]
    names = slower[["op", "impl", "dtype", "shape", "device", "variant"]].itertuples(index=False)
    return missing + [
        f"{' '.join(filter(None, name))}: {1 / speedup - 1:.1%} slower"
        for name, speedup in zip(names, slower.speedup, strict=True)
    ]


def failed_fits(result: Run | Comparison) -> list[str]:
    """Checks that failed or could not run. The baseline's are not the change's fault."""
    run = result.after if isinstance(result, Comparison) else result
    if not run.plan.fit:
        raise InputError("--fail-on-fit needs fit checks, and this run has them turned off")
    exempt = run.plan.baseline if run is result and len(run.plan.implementations) > 1 else None
    return _unfinished(run) + [
        f"{check.case.op} {check.case.impl} {check.case.dtype} {check.case.device}: "
        + (check.fit.summary if check.fit else f"the check could not run: {check.cause}")
        for check in run.checks
        if check.case.impl != exempt and (check.fit is None or check.fit.verdict == "fail")
    ]


def _unfinished(run: Run) -> list[str]:
    return [] if run.complete else ["the run is unfinished"]
