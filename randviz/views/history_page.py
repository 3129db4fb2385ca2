"""A history as a page, as Markdown and as text."""

from markupsafe import Markup

from randviz.results.history import History
from randviz.views import markdown, terminal, units
from randviz.views.facts import facts, setting
from randviz.views.history_figure import trends
from randviz.views.history_text import caveats, conclusion, revisions_table
from randviz.views.markup import render, with_scripts
from randviz.views.sheet import Sheet


def report_html(history: History) -> str:
    return str(render("report", _title(history), Markup(page_html(history))))


def page_html(history: History) -> str:
    about = [fact for fact in facts(history.runs[0]) if fact[0] not in history.record.commits]
    parts = [
        render("opening", _title(history), _setting(history), None, conclusion(history)),
        render("caveats", caveats(history)),
        *(render("figures", figure.title, keys, [figure]) for keys, figure in trends(history)),
        render("titled_table", revisions_table(history)),
        render("about", {"Hardware and versions": about}, [history.record.command]),
    ]
    return str(with_scripts(Markup().join(parts)))


def summary(history: History) -> terminal.Summary:
    statements = conclusion(history) + caveats(history)
    return terminal.Summary(statements, _setting(history), revisions_table(history))


def to_markdown(history: History) -> str:
    return markdown.summary(*summary(history), history.record.command)


def to_text(history: History) -> str:
    return terminal.to_text(summary(history))


def _title(history: History) -> str:
    return (
        f"{history.record.function}, over {units.counted(len(history.record.commits), 'revision')}"
    )


def _setting(history: History) -> str:
    sheet = Sheet(history.runs[0])
    return f"{sheet.title} · {setting(sheet)}"
