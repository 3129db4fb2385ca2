"""The hardware, versions and settings behind a run. No path, user name or environment."""

from randviz.privacy import without_home
from randviz.results.frames import contended_ceilings
from randviz.results.run import Run
from randviz.timing.intervals import CONFIDENCE
from randviz.views import units
from randviz.views.sheet import Sheet

_CACHES = {
    "cold": "cold: calls find none of their data in a cache",
    "warm": "warm: calls reuse one buffer",
}


def setting(sheet: Sheet) -> str:
    """One line that says where and how the figures were measured."""
    machines = sheet.record.machines
    hardware = [gpu.name for machine in machines for gpu in machine.gpus]
    if threads := sorted({case.threads for case in sheet.plan.cases if not case.on_gpu}):
        counts = f"{', '.join(map(str, threads))} thread{'s' * (threads != [1])}"
        hardware += [f"{machine.cpu} ({counts})" for machine in machines]
    words = [units.some_of(hardware, separator=", ")]
    words += [f"{len(machines)} ranks"] * (len(machines) > 1)
    words += [f"torch {m.versions['torch']}" for m in machines[:1] if "torch" in m.versions]
    words += [f"{sheet.plan.cache} cache", _measure(sheet)]
    return " · ".join(filter(None, words))


def _measure(sheet: Sheet) -> str:
    on_gpu = any(case.on_gpu for case in sheet.plan.cases)
    return "wall time" if sheet.metric == "wall" else "device time" * on_gpu


def facts(run: Run) -> list[tuple[str, str]]:
    record = run.record
    found = []
    for machine in record.machines:
        for gpu in machine.gpus:
            sizes = f"{units.memory(gpu.memory_bytes)}, L2 {units.memory(gpu.l2_bytes)}"
            found.append(("GPU", f"{gpu.name}, {sizes}"))
        caches = [f"{name} {units.memory(size)}" for name, size in machine.cache_bytes.items()]
        cpu = [machine.cpu, units.counted(machine.cores, "core"), *caches]
        found += [("CPU", ", ".join(cpu)), ("System", machine.system)]
        builds = {f"Versions in {label}": versions for label, versions in machine.builds.items()}
        for name, versions in {"Versions": machine.versions, **builds}.items():
            found.append((name, ", ".join(map(" ".join, versions.items()))))
    for ceiling in record.ceilings:
        if ceiling.rank == 0:
            threads = f", {units.counted(ceiling.threads, 'thread')}" * (ceiling.device == "cpu")
            rates = ", ".join(
                f"{traffic} {units.number(getattr(ceiling, f'{traffic}_gb_per_s'))}"
                for traffic in ("write", "read", "copy")
            )
            busy = (0, ceiling.device, ceiling.threads) in contended_ceilings(record)
            doubt = "; the cores were contended, so the true rates may be higher" * busy
            found.append((f"Ceiling ({ceiling.device}{threads})", f"{rates} GB/s{doubt}"))
    for name, operation in record.plan.operations.items():
        if not operation.builtin:
            words = [operation.summary, f"{operation.signature}, judged by `{operation.oracle}`"]
            found.append((name, "; ".join(filter(None, words)) + _code(run, f"operation {name}")))
    found += [
        (label, text + _code(run, label)) for label, text in record.plan.implementations.items()
    ]
    found += [
        ("Cache", _CACHES[record.plan.cache]),
        ("Figures", f"medians per call, with {CONFIDENCE:.0%} intervals"),
        ("Measured", record.created.replace("T", " ")),
    ]
    return [(name, without_home(text)) for name, text in dict.fromkeys(found)]


def _code(run: Run, name: str) -> str:
    if (code := run.record.code.get(name)) is None:
        return ""
    commit = (
        f", {'edited since' if code.edited else 'at'} commit {code.commit[:10]}"
        if code.commit
        else ""
    )
    return f" (code {code.digest}{commit})"


def commands(sheet: Sheet) -> list[str]:
    """What reproduces the result: one command for a run, and up to two for a comparison."""
    runs = [sheet.comparison.before] if sheet.comparison else []
    return list(dict.fromkeys(without_home(run.plan.command) for run in [*runs, sheet.run]))
