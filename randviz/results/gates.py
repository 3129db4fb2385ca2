"""Gates for CI. Each returns its reasons for failing; a result that is missing never passes."""

from randviz.errors import InputError
from randviz.results.comparison import Comparison
from randviz.results.record import Point
from randviz.results.run import Run

_NAMING = ("op", "impl", "dtype", "shape", "device", "variant")
USUAL_ALLOWANCE = 0.05
_NO_VERDICT = {
    "contended": "other work took the cores, so some points have no verdict; use --threads 1",
    "impossible": "it is faster than the memory allows, so it cannot be doing all of the work",
    "mismatched": "its result has another size than the baseline's",
}


def failures(
    result: Run | Comparison, allowed: float | None, on_fit: bool, on_unclear: bool
) -> list[str]:
    if allowed is None and on_unclear:
        allowed = USUAL_ALLOWANCE
    reasons = [] if allowed is None else slowdowns(result, allowed, on_unclear)
    return list(dict.fromkeys(reasons + (failed_fits(result) if on_fit else [])))


def slowdowns(result: Run | Comparison, allowed: float, on_unclear: bool = False) -> list[str]:
    """Points that are surely slower, and slower by more than `allowed` (0.05 for 5%).

    With `on_unclear`, also those that are `unclear` and may be that much slower.
    """
    run = _latest(result)
    points = run.record.points
    missing = _unfinished(run) + [_failure(point) for point in points if point.status != "ok"]
    if isinstance(result, Comparison):
        table = result.speedups
        missing += result.lost
        missing += [f"{title}: not timed in the earlier run" for title in result.added]
        points += result.before.record.points
    else:
        table = result.speedups()
    missing += [_NO_VERDICT["contended"]] * any(point.contended for point in points)
    missing += _suspect(points)
    if table.empty and not missing:
        raise InputError("--fail-if-slower has nothing to compare; give two implementations")
    least = 1 / (1 + allowed)
    for row in table.to_dict("records"):
        name = " ".join(filter(None, map(row.get, _NAMING)))
        if row["verdict"] == "slower" and row["speedup"] < least:
            missing.append(f"{name}: {1 / row['speedup'] - 1:.1%} slower")
        elif on_unclear and row["verdict"] == "unclear" and row["low"] < least:
            most = f", and may be up to {1 / row['low'] - 1:.1%} slower" if row["low"] else ""
            missing.append(f"{name}: unclear{most}; a larger budget narrows that")
    return missing


def failed_fits(result: Run | Comparison, only: str | None = None) -> list[str]:
    """Whatever keeps the output from being known to be right, or to be as right as before.

    `only` is the one label to judge.
    """
    run = _latest(result)
    if not run.plan.fit:
        raise InputError("--fail-on-fit needs fit checks, and this run has them turned off")
    reasons = _unfinished(run) + [
        f"{fit.op} {fit.impl} {fit.dtype} {fit.device}: {fit.verdict}: {fit.summary}"
        for fit in run.checks
        if not fit and only in (None, fit.impl)
    ]
    points = tuple(point for point in run.record.points if only in (None, point.case.impl))
    reasons += [_failure(point) for point in points if point.status not in ("ok", "too large")]
    reasons += _suspect(points)
    if isinstance(result, Comparison):
        reasons += [f"{title}: not checked in the later run" for title in result.lost_checks]
        reasons += [
            f"{row['op']} {row['impl']} {row['dtype']} {row['device']}: pass has become coarse"
            for row in result.fits.to_dict("records")
            if (row["before"], row["after"]) == ("pass", "coarse")
        ]
    return reasons


def _failure(point: Point) -> str:
    return f"{point.case.title}: {point.status}: {point.cause}"


def _suspect(points: tuple[Point, ...]) -> list[str]:
    return [
        f"{point.case.title}: {_NO_VERDICT[flag]}"
        for point in points
        for flag in ("impossible", "mismatched")
        if flag in point.flags
    ]


def _latest(result: Run | Comparison) -> Run:
    return result.after if isinstance(result, Comparison) else result


def _unfinished(run: Run) -> list[str]:
    lost = [rank.sentence for rank in run.record.lost_ranks]
    return [] if run.complete else ["the run is unfinished", *lost]
