"""What differs between two runs besides their results."""

from randviz.results.record import Record


def differences(before: Record, after: Record) -> list[str]:
    old, new = _facts(before), _facts(after)
    return [
        f"{name}: {old.get(name, 'none')} before, {new.get(name, 'none')} after"
        for name in old | new
        if old.get(name) != new.get(name)
    ]


def _facts(record: Record) -> dict[str, str]:
    facts = {"cache": record.plan.cache, "state": record.state, "ranks": str(len(record.machines))}
    for name, description in record.plan.operations.items():
        if not description.builtin and (code := record.code.get(f"operation {name}")):
            facts[f"the code of operation {name}"] = code.digest
    for machine in record.machines:
        found = {"CPU": machine.cpu, "cores": str(machine.cores), "system": machine.system}
        found |= {f"GPU ({gpu.device})": gpu.name for gpu in machine.gpus} | machine.versions
        for label, versions in machine.builds.items():
            found |= {f"{name} in {label}": version for name, version in versions.items()}
        where = f" on rank {machine.rank}" if machine.rank else ""
        facts |= {name + where: value for name, value in found.items()}
    return facts
