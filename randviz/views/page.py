"""Lays a result out: the conclusion, the overview, each group, the trace, then how it was run."""

from markupsafe import Markup

from randviz.operations.studies import STUDIES
from randviz.results.record import Check
from randviz.results.traces import Trace
from randviz.views import units
from randviz.views.blocks import Cell
from randviz.views.caveats import caveats
from randviz.views.conclusion import conclusion, mean_speedup
from randviz.views.curves import figures
from randviz.views.facts import commands, facts, setting
from randviz.views.glance import glance
from randviz.views.lines import Key, legend
from randviz.views.markup import fit_card, render
from randviz.views.point_table import point_table
from randviz.views.sheet import Group, Sheet
from randviz.views.summary_tables import compared_in, leading_tables, verdict_cell
from randviz.views.timeline import timeline
from randviz.views.trace_tables import trace_tables

MOST_OPEN = 8  # with more groups than this, only the first and those with a fault start open


def result_page(sheet: Sheet, tables_open: bool = False) -> Markup:
    """A short trace comes before the curves, and a long one after them."""
    trace = sheet.run.trace
    opened = _opened(sheet.groups)
    groups = [
        _group(sheet, group, group.title in opened, tables_open and len(sheet.groups) <= MOST_OPEN)
        for group in sheet.groups
    ]
    body = [render("groups", groups, len(opened) < len(groups))]
    body += [trace_section(trace)] if trace else []
    runs = {"Hardware and versions": sheet.run}
    if sheet.comparison:
        runs = {"Before": sheet.comparison.before, "After": sheet.run}
    return Markup().join(
        [
            _opening(sheet),
            _glance(sheet),
            render("caveats", caveats(sheet)),
            *(render("titled_table", table) for table in leading_tables(sheet)),
            *(body[::-1] if trace and len(trace.cases) <= MOST_OPEN else body),
            render("about", {name: facts(run) for name, run in runs.items()}, commands(sheet)),
        ]
    )


def running_page(sheet: Sheet) -> Markup:
    """While points arrive: cheap to redraw, since the browser shares its cores with the sweep."""
    latest = [o.case.series for o in (*sheet.record.points[-1:], *sheet.record.checks[-1:])]
    shown = [group for group in sheet.groups if group.case.series in latest]
    for group in shown:  # the checks that are still to come have no card yet
        group.checks = [check for check in group.checks if check in sheet.record.checks]
    failures = [statement for statement in caveats(sheet) if statement.tone == "bad"]
    groups = [_group(sheet, group, True, False) for group in shown]
    return (
        _opening(sheet, running=True)
        + render("caveats", failures)
        + render("groups", groups, False)
    )


def trace_section(trace: Trace) -> Markup:
    timelines = [figure for figure in map(timeline, trace.cases) if figure]
    return render("trace", trace, trace_tables(trace), timelines)


def _opening(sheet: Sheet, running: bool = False) -> Markup:
    study = STUDIES.get(sheet.plan.study or "")
    title = sheet.title + ": before and after" * bool(sheet.comparison)
    return render("opening", title, setting(sheet), study, conclusion(sheet, running))


def _glance(sheet: Sheet) -> Markup:
    """A study's tables would push every curve off the first screen."""
    found = list(glance(sheet)) if sheet.plan.study else []
    timed = {reading.case.impl for reading in sheet.readings}
    keys = [Key(label, colour) for label, colour in sheet.colours.items() if label in timed]
    return render("figures", "glance", keys, found) if found else Markup()


def _opened(groups: list[Group]) -> set[str]:
    if len(groups) > MOST_OPEN:
        faulty = [g for g in groups if any(verdict_cell(c).tone == "bad" for c in g.checks)]
        groups = [groups[0], *faulty][:MOST_OPEN]
    return {group.title for group in groups}


def _group(sheet: Sheet, group: Group, is_open: bool, table_open: bool) -> Markup:
    means = {impl: mean_speedup(found, units.change) for impl, found in compared_in(group).items()}
    badges = [Cell(f"{impl} {cell.text}", cell.tone) for impl, cell in means.items()]
    verdicts = [(check.case.impl, verdict_cell(check)) for check in group.checks]
    badges += dict.fromkeys(
        Cell(f"{impl}: {cell.text}", cell.tone) for impl, cell in verdicts if cell.text != "pass"
    )
    if verdicts and all(cell.text == "pass" for _, cell in verdicts):
        badges.append(Cell("checks pass", "good"))
    if failed := len(group.readings) - len(group.timed):
        badges.append(Cell(units.counted(failed, "failed point"), "bad"))
    checks = sorted(group.checks, key=lambda check: list(sheet.colours).index(check.case.impl))
    return render(
        "group",
        group.title,
        badges,
        legend(sheet, group),
        list(figures(sheet, group)),
        [_check(sheet, check) for check in checks],
        point_table(sheet, group),
        is_open,
        table_open,
    )


def _check(sheet: Sheet, check: Check) -> Markup:
    title = check.case.impl + f", rank {check.rank}" * (len(sheet.record.machines) > 1)
    colour = sheet.colours[check.case.impl]
    return fit_card(check.fit, colour, title)
