"""Chooses which of a program's calls to time and check."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from randviz.errors import InputError
from randviz.operations.catalogue import OPERATIONS
from randviz.plan.build import make_job
from randviz.plan.limits import core_count
from randviz.plan.plan import Job
from randviz.plan.selection import Selection
from randviz.results.profiles import Calls, Profile

COSTLIEST, MOST_SWEPT = 4, 16
_CPU_SAMPLES = 2**23  # for each check, so that a dozen end within half a minute
_WORTH_TIMING = 0.02  # of the time of all the calls


def job_for(profile: Profile, command: str) -> Job:
    """The costliest calls, and then the costliest draw of each other law, dtype and device."""
    jobs: list[Job] = []
    skipped, covered = [], set()
    least_s = _WORTH_TIMING * sum(calls.time_s for calls in profile.calls)
    for calls, time_s in _by_cost(profile):
        kind = calls.op, calls.dtype, calls.device
        is_costly = len(jobs) < COSTLIEST and time_s >= least_s
        is_new = kind not in covered and (OPERATIONS[calls.op].random or time_s >= least_s)
        if len(jobs) < MOST_SWEPT and calls.size and (is_costly or is_new):
            try:
                jobs.append(make_job(_selection(calls, profile)))
                covered.add(kind)
            except InputError as error:
                skipped.append(f"{calls.op} in {calls.dtype}: {error}")
    model = make_job(Selection("normal", sizes=1, device="cpu", metric="wall"))
    cases = {(case.workload, case.impl): case for job in jobs for case in job.plan.cases}
    plan = replace(
        model.plan,
        cases=tuple(cases.values()),
        operations={name: op for job in jobs for name, op in job.plan.operations.items()},
        samples=None if any(case.on_gpu for case in cases.values()) else _CPU_SAMPLES,
        skipped=tuple(dict.fromkeys(skipped))[:MOST_SWEPT],
        command=command,
    )
    return Job(
        plan, model.sources, {name: op for job in jobs for name, op in job.operations.items()}
    )


def _by_cost(profile: Profile) -> Iterator[tuple[Calls, float]]:
    """Calls that differ only in their line count as one."""
    groups: dict[Any, list[Calls]] = defaultdict(list)
    for calls in profile.calls:
        alike = (calls.op, calls.dtype, calls.device, calls.shape, *calls.params.items())
        groups[alike].append(calls)
    costs = [(group[0], sum(calls.time_s for calls in group)) for group in groups.values()]
    yield from sorted(costs, key=lambda cost: -cost[1])


def _selection(calls: Calls, profile: Profile) -> Selection:
    known = OPERATIONS[calls.op].params
    return Selection(
        calls.op,
        dtypes=calls.dtype,
        sizes=[calls.shape or (1,)],
        device=calls.device,
        threads=min(profile.threads, core_count()),
        # A tensor where the operation has only a number, such as a binomial's count, is left out.
        params={n: v for n, v in calls.params.items() if v != "tensor" or known[n].tensor_range},
    )
