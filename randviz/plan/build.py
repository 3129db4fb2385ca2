"""Validates a selection and makes its plan. Every input error surfaces here, before any work."""

import math
from collections.abc import Iterator
from dataclasses import replace

from randviz.errors import InputError, one_of, unknown
from randviz.lists import listed
from randviz.operations.studies import Study, find_study
from randviz.plan.case import Case
from randviz.plan.devices import available_devices, core_count, find_device, why_no_cuda
from randviz.plan.grid import Skip, expand
from randviz.plan.plan import MAX_POINTS, Cache, Job, Metric, Plan
from randviz.plan.selection import Selection, command
from randviz.plan.sizes import read_count
from randviz.sources.labels import describe, read_impls
from randviz.sources.processes import separate
from randviz.sources.source import Source

DEFAULT_IMPLS = ("torch", "randviz")
STUDY_CPU_SAMPLES = 2**24  # a study has a dozen checks, and should end within a minute


def make_job(selection: Selection) -> Job:
    study = None if selection.study is None else find_study(selection.study)
    if study and selection.ops:
        raise InputError(f"study {study.name} has its own operations; give one or the other")
    named = None if selection.impls is None else read_impls(selection.impls)
    sources = named or read_impls(
        dict.fromkeys(i for b in study.blocks for i in b.impls).keys() if study else DEFAULT_IMPLS
    )
    cases: dict[object, Case] = {}
    skips: dict[Skip, None] = {}
    for item in _study_items(study, selection, named) if study else _items(selection, sources):
        if isinstance(item, Skip):
            skips[item] = None
        else:
            cases[item.workload, item.impl] = item
        if len(cases) > MAX_POINTS:
            raise InputError(f"the selection has more than the limit of {MAX_POINTS:,} points")
    used = {case.impl for case in cases.values()}
    for skip in skips:
        if named and skip.impl in named and skip.impl not in used:
            raise InputError(skip.reason)
    sources = separate({label: source for label, source in sources.items() if label in used})
    baseline = selection.baseline or next(iter(sources))
    if baseline not in sources:
        raise unknown("baseline", baseline, sources)
    samples = selection.samples
    if samples is None and study and not any(case.on_gpu for case in cases.values()):
        samples = STUDY_CPU_SAMPLES
    plan = Plan(
        cases=tuple(cases.values()),
        implementations={label: describe(source) for label, source in sources.items()},
        baseline=baseline,
        fit=bool(selection.fit),
        samples=None if samples is None else read_count(samples, "samples"),
        cache=one_of("cache", selection.cache or (study.cache if study else "cold"), Cache),
        metric=one_of("metric", selection.metric or (study.metric if study else "latency"), Metric),
        budget_s=None if selection.budget_s is None else _seconds("budget", selection.budget_s),
        timeout_s=_seconds("timeout", selection.timeout_s),
        study=study.name if study else None,
        skipped=tuple(dict.fromkeys(skip.reason for skip in skips)),
        command=command(selection, sources),
        elsewhere=tuple(label for label, source in sources.items() if source.process),
    )
    return Job(plan, sources)


def _seconds(what: str, given: object) -> float:
    if not isinstance(given, int | float) or not 0 < given < math.inf:
        raise InputError(f"bad {what} {given!r}; give a positive number of seconds")
    return float(given)


def _devices(given: object) -> list[str]:
    return [find_device(name) for name in listed(given) or [None]]


def _items(selection: Selection, sources: dict[str, Source]) -> Iterator[Case | Skip]:
    for device in _devices(selection.device):
        yield from expand(selection, device, sources)


def _study_items(
    study: Study, selection: Selection, named: dict[str, Source] | None
) -> Iterator[Case | Skip]:
    """The study's blocks, with whatever the user chose in place of the study's own choice."""
    devices = _devices(selection.device)
    if selection.device is None and study.both_devices:
        devices = list(dict.fromkeys(["cpu", available_devices()[0]]))
    if selection.device is None and (reason := why_no_cuda()):
        yield Skip(None, f"the CUDA cases: {reason}")
    threads = selection.threads
    if threads is None and study.threads:
        threads = [min(count, core_count()) for count in study.threads]
        if max(study.threads) > core_count() and "cpu" in devices:
            yield Skip(None, f"{max(study.threads)} threads: there are {core_count()} cores")
    for device in devices:
        for block in study.blocks:
            sizes = block.sizes if selection.sizes is None else selection.sizes
            if selection.sizes is None and device == "cpu" and block.cpu_sizes:
                sizes = block.cpu_sizes
                yield Skip(None, f"the larger sizes: on a CPU the study runs {sizes}")
            part = replace(
                selection,
                ops=block.ops,
                dtypes=selection.dtypes or block.dtypes,
                sizes=sizes,
                threads=threads,
                params={**block.params, **(selection.params or {})},
            )
            yield from expand(part, device, named or read_impls(block.impls))
