"""A program's calls: where its time went, what `rk.enable()` would save, and what is biased."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from randviz.operations.parameters import show_params
from randviz.results.profiles import Calls, Profile
from randviz.views import units
from randviz.views.blocks import Cell, Column, Statement, Table, tidy_table
from randviz.views.sheet import Reading, Sheet

MOST_ROWS = 15
_WORTH_IT = 0.02  # of the program's time


def profile_statements(sheet: Sheet, profile: Profile) -> Iterator[Statement]:
    if profile.ending:
        yield Statement(
            "warn", f"{profile.program} {profile.ending}", "This is what was seen until then."
        )
    if not profile.calls:
        yield Statement("", f"{profile.program} made no random or reducing call")
        return
    yield from _biases(sheet, profile)
    time_s, count = sum(c.time_s for c in profile.calls), sum(c.count for c in profile.calls)
    found = (
        f"{units.counted(count, 'random or reducing call')} took {units.seconds(time_s)} of "
        f"{units.seconds(profile.wall_s)} ({_share(time_s, profile)})."
        + f" {profile.left_out:,} more came after the list was full."
        * bool(profile.left_out)
    )
    savings = [saving_s(sheet, calls) for calls in profile.calls]
    saved_s = sum(saving or 0 for saving in savings)
    if profile.was_enabled:
        yield Statement("", f"{profile.program} has rk.enable() on already", found)
    elif not sheet.readings and None in savings:
        yield Statement("warn", "What rk.enable() would save was not measured", found)
    elif saved_s < _WORTH_IT * profile.wall_s:
        yield Statement("", f"rk.enable() would save under {_WORTH_IT:.0%} of the time", found)
    else:
        amount = f"{units.seconds(saved_s)}, or {_share(saved_s, profile)} of the time"
        yield Statement("good", f"rk.enable() would save about {amount}", found)


def saving_s(sheet: Sheet, calls: Calls) -> float | None:
    """From the timed case that is most like them; None if there is none.

    Only the kernel's part of their time is saved, and not that of touching new memory, say.
    """
    if calls.stays:
        return 0
    alike = [r for r in sheet.readings if r.counts and r.fit != "fail" and _is_like(r, calls)]
    if not alike:
        return None
    nearest = min(alike, key=lambda reading: abs(math.log(reading.case.size / max(calls.size, 1))))
    speedup = nearest.against.speedup
    torch_s = nearest.time.value * speedup * calls.count * calls.size / nearest.case.size
    return float(min(calls.time_s, torch_s) * (1 - 1 / speedup))


def calls_table(sheet: Sheet, profile: Profile) -> Table:
    """Calls that differ only in their parameters share a row."""
    groups: dict[Any, list[Calls]] = defaultdict(list)
    for calls in profile.calls:
        groups[calls.line, calls.op, calls.dtype, calls.shape, calls.device, calls.stays].append(
            calls
        )
    ranked = sorted(groups.values(), key=lambda group: -sum(calls.time_s for calls in group))
    names = "Line", "Operation", "Parameters", "Dtype", "Shape", "Device"
    columns = [
        Column(name, numeric=False, minor=name in ("Parameters", "Device")) for name in names
    ]
    columns += [
        Column("Calls"),
        Column("Time"),
        Column("Share"),
        Column("rk.enable()", numeric=False),
    ]
    notes = ["Share is of the program's whole time. A GPU's calls may overlap other work."]
    if rest := ranked[MOST_ROWS:]:
        rest_s = sum(calls.time_s for group in rest for calls in group)
        notes.append(
            f"{len(rest):,} more rows took {units.seconds(rest_s)}; run.calls has them all."
        )
    rows = [_row(sheet, profile, group) for group in ranked[:MOST_ROWS]]
    return tidy_table("Calls", columns, rows, keys=2, notes=notes)


def _row(sheet: Sheet, profile: Profile, group: list[Calls]) -> list[Cell]:
    first, time_s = group[0], sum(calls.time_s for calls in group)
    savings = [saving_s(sheet, calls) for calls in group]
    if first.stays:
        effect = Cell(first.stays, "quiet")
    elif profile.was_enabled or None in savings:
        effect = Cell("takes it")
    else:
        saved_s = sum(saving or 0 for saving in savings)
        effect = Cell(f"saves {units.seconds(saved_s)}", "good") if saved_s > 0 else Cell("no gain")
    rounded = {n: float(f"{v:.3g}") if isinstance(v, float) else v for n, v in first.params.items()}
    texts = (
        first.line or "autograd",
        first.op,
        show_params(rounded) if len(group) == 1 else "various",
        first.dtype,
        "×".join(map(str, first.shape)) or "1",
        first.device,
        f"{sum(calls.count for calls in group):,}",
        units.seconds(time_s),
        _share(time_s, profile),
    )
    return [*map(Cell, texts), effect]


def _biases(sheet: Sheet, profile: Profile) -> Iterator[Statement]:
    checks = [check for check in sheet.record.checks if check.case.impl == sheet.baseline]
    draws = [c for c in checks if sheet.plan.operations[c.case.op].oracle != "reference"]
    failed = {
        (c.case.op, c.case.dtype, c.case.device): c for c in checks if c.fit.verdict == "fail"
    }
    for kind, check in failed.items():
        own = [calls for calls in profile.calls if (calls.op, calls.dtype, calls.device) == kind]
        lines = units.some_of((calls.line or "autograd" for calls in own), separator=", ")
        fault = "biased" if check in draws else "inaccurate"
        yield Statement(
            "bad",
            f"torch's {check.case.op} in {check.case.dtype} is {fault}",
            f"{check.fit.summary} It is called at {lines}.",
        )
    if draws and all(check.fit for check in draws):
        covered = units.some_of((f"{c.case.op} in {c.case.dtype}" for c in draws), 6, ", ")
        yield Statement("good", "No draw was found biased", f"This covers {covered}.")


def _is_like(reading: Reading, calls: Calls) -> bool:
    case = reading.case
    return (case.op, case.dtype, case.device) == (calls.op, calls.dtype, calls.device)


def _share(time_s: float, profile: Profile) -> str:
    return units.percent(time_s / profile.wall_s)
