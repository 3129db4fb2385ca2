"""Validates a selection and makes its plan. Every input error surfaces here, before any work."""

import math
from collections.abc import Iterator
from dataclasses import replace

from randviz.errors import InputError, one_of, unknown
from randviz.lists import listed
from randviz.operations.catalogue import OPERATIONS, is_builtin
from randviz.operations.operation import Operation
from randviz.operations.parameters import as_params
from randviz.operations.studies import Study, find_study
from randviz.plan.case import Case
from randviz.plan.devices import available_devices, find_device, why_no_cuda
from randviz.plan.grid import Skip, expand
from randviz.plan.limits import core_count
from randviz.plan.plan import MAX_POINTS, Cache, Description, Job, Metric, Plan
from randviz.plan.selection import Selection, command
from randviz.plan.sizes import read_count
from randviz.sources.labels import read_impls
from randviz.sources.libraries.registry import DEFAULT_LIBRARIES
from randviz.sources.operations import read_operations
from randviz.sources.processes import separate
from randviz.sources.source import Source
from randviz.sources.trusted import TrustedSource

STUDY_CPU_SAMPLES = 2**24  # a study has a dozen checks, and should end within a minute


def make_job(selection: Selection) -> Job:
    study = None if selection.study is None else find_study(selection.study)
    if study and selection.ops:
        raise InputError(f"study {study.name} has its own operations; give one or the other")
    named = None if selection.impls is None else read_impls(selection.impls)
    if study:
        chosen = read_operations([op for block in study.blocks for op in block.ops])
        usual = dict.fromkeys(impl for block in study.blocks for impl in block.impls)
        sources = named or read_impls(list(usual))
        items = _study_items(study, selection, named)
    else:
        chosen = read_operations(selection.ops, as_params(selection.params))
        operations = [one.operation for one in chosen]
        sources = _with_trusted(named, operations, selection.baseline) if named else {}
        sources = sources or default_sources(operations)
        devices = _devices(selection.device)
        items = (item for d in devices for item in expand(selection, operations, d, sources))
    cases: dict[object, Case] = {}
    skips: dict[Skip, None] = {}
    for item in items:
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
    if not cases:
        raise InputError(next(iter(skips)).reason)
    sources = separate({label: source for label, source in sources.items() if label in used})
    baseline = selection.baseline or next(iter(sources))
    if baseline not in sources:
        raise unknown("baseline", baseline, sources)
    samples = selection.samples
    if samples is None and study and not any(case.on_gpu for case in cases.values()):
        samples = STUDY_CPU_SAMPLES
    plan = Plan(
        cases=tuple(cases.values()),
        operations={one.operation.name: Description.of(one.operation) for one in chosen},
        implementations={label: source.describe() for label, source in sources.items()},
        baseline=baseline,
        fit=bool(selection.fit),
        samples=None if samples is None else read_count(samples, "samples"),
        cache=one_of("cache", selection.cache or (study.cache if study else "cold"), Cache),
        metric=one_of("metric", selection.metric or (study.metric if study else "latency"), Metric),
        budget_s=None if selection.budget_s is None else _seconds("budget", selection.budget_s),
        timeout_s=_seconds("timeout", selection.timeout_s),
        study=study.name if study else None,
        skipped=tuple(dict.fromkeys(skip.reason for skip in skips)),
        command=command(selection, chosen, sources),
        elsewhere=tuple(label for label, source in sources.items() if source.process),
    )
    return Job(plan, sources, {one.operation.name: one.pack() for one in chosen})


def default_sources(operations: list[Operation]) -> dict[str, Source]:
    """torch and randviz for a built-in operation; for a user's, its `like` or `reference`."""
    found: dict[str, Source] = {}
    for operation in operations:
        if is_builtin(operation):
            found |= {library.name: library for library in DEFAULT_LIBRARIES}
        elif operation.trusted is None:
            raise InputError(
                f"{operation.name} has no implementation of its own; give one, as a function or "
                "as --impl file.py:function"
            )
        else:
            found[operation.oracle] = TrustedSource(operation.oracle)
    return found


def _with_trusted(
    named: dict[str, Source], operations: list[Operation], baseline: str | None
) -> dict[str, Source]:
    """A user's `like` or `reference` comes first, as the baseline, unless another is named."""
    own = [op for op in operations if op.trusted is not None and not is_builtin(op)]
    if baseline in named or any(isinstance(source, TrustedSource) for source in named.values()):
        return named
    return default_sources(own) | named


def _seconds(what: str, given: object) -> float:
    if not isinstance(given, int | float) or not 0 < given < math.inf:
        raise InputError(f"bad {what} {given!r}; give a positive number of seconds")
    return float(given)


def _devices(given: object) -> list[str]:
    return [find_device(name) for name in listed(given) or [None]]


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
                dtypes=selection.dtypes or block.dtypes,
                sizes=sizes,
                threads=threads,
                params={**block.params, **(selection.params or {})},
            )
            operations = [OPERATIONS[name] for name in block.ops]
            yield from expand(part, operations, device, named or read_impls(block.impls))
