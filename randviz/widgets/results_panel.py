"""The dashboard's results: the page on show, what is said about it, and what can be done to it."""

import threading
from collections.abc import Callable
from pathlib import Path

from markupsafe import Markup

from randviz.errors import InputError
from randviz.results.files import unused_stem
from randviz.results.run import Run
from randviz.results.run_folder import RunFolder, SavedRun
from randviz.views import units
from randviz.views.markup import render
from randviz.views.page import result_page, running_page
from randviz.views.sheet import Sheet
from randviz.widgets import saving
from randviz.widgets.bar import Bar
from randviz.widgets.canvas import Canvas
from randviz.widgets.code_watch import CodeWatch
from randviz.widgets.parts import Downloads, button, row, show
from randviz.widgets.saved_runs import SavedRuns
from randviz.widgets.tracer import Tracer
from randviz.widgets.viewing import View, Viewing


class ResultsPanel:
    def __init__(
        self,
        folder: RunFolder,
        bar: Bar,
        code: CodeWatch,
        on_view: Callable[[], None],
        on_trace: Callable[[], None],
    ) -> None:
        self._folder, self._bar, self._code = folder, bar, code
        self.on_page: Callable[[Markup, str], None] = lambda page, name: None
        self.lock = threading.RLock()
        self.runs: list[Run] = []
        self.view: View | None = None
        self._busy = self._sweeping = False
        self._exported: tuple[str, list[Path]] = ("", [])  # the page, and its files
        self.viewing = Viewing(folder)
        self.saved = SavedRuns(self.viewing, self._act, self._note)
        self.tracer = Tracer(on_trace, lambda index: setattr(self.canvas, "picked", index))
        self.canvas = Canvas(on_view, self._pick)
        self.canvas.html = render("empty")
        self.tools = row(
            self.saved.against,
            button("Keep as baseline", self.keep, "Compare other runs with this one"),
            button("Export", self.export, "Write the runs and the report in the working folder"),
            Downloads(saving.FORMATS, self._download),
        ).add_class("rv-tools")
        self.parts = self.saved.list, self.tools, self.canvas, self.tracer.view

    def present(self, saved: SavedRun) -> None:
        with self.lock:
            self.viewing.shown, self._sweeping = saved, False
            self._note(self._folder.open(saved))
            self._redraw()

    def refresh(self) -> None:
        """Lists what is in the folder by now."""
        with self._bar.status.catching():
            self.saved.refresh()
            with self.lock:
                self.saved.draw(self.view)

    def keep(self) -> None:
        def change() -> str:
            assert self.view
            self.viewing.shown = kept = self.view.subject
            self.viewing.set_baseline(kept)
            return f"{kept.name} is the baseline: the next run is compared with it."

        self._act(change)

    def export(self) -> None:
        """Pressed again for the same page, it names the files that are already there."""
        self.clear_messages(failure=False)
        with self.lock, self._bar.status.catching():
            assert self.view
            page, paths = self._exported
            if page != self.canvas.html or not all(path.exists() for path in paths):
                paths = saving.export(unused_stem(), self.view.result, self.view.overlays)
                self._exported = self.canvas.html, paths
            self._bar.status.say(f"Wrote {', '.join(map(str, paths))}.", "good")

    def trace(self) -> None:
        """Blocks. The trace joins the saved run."""
        saved = self.view and self.view.subject
        if not saved or not saved.job:
            raise InputError("there is no run of this dashboard's on show; press Run first")
        run = self._folder.open(saved)
        traced = self.tracer.trace(run, saved.job)
        with self.lock:
            self._folder.save(saved.name, traced, saved.job)
            self.runs[:] = [traced if one is run else one for one in self.runs]
            self._redraw()
        self.canvas.reveal(".rv-trace")

    def draw_running(self, run: Run) -> None:
        with self._bar.status.catching():
            sheet = Sheet(self.viewing.rebased(run), self.viewing.overlays(None))
            self._tell(None)
            self.canvas.picked = None
            self.canvas.draw(running_page(sheet))

    def could_not_start(self, cause: str) -> str:
        earlier = ", so the results are those of an earlier one" * bool(self.view)
        return f"The last Run gave no result{earlier}: {cause}"

    def clear_messages(self, failure: bool = True) -> None:
        if not self._busy:
            self._bar.status.say()
            self.tracer.message.say()
        if failure:
            self._bar.failure.say()

    def enable(self, busy: bool, sweeping: bool) -> None:
        ended, self._busy, self._sweeping = self._sweeping and not sweeping, busy, sweeping
        if ended:  # with no points: whatever was opened meanwhile is still to be drawn
            self._redraw()
        self.saved.list.disabled = busy
        show(self.tools, self.view)
        self.tools.layout.visibility = "hidden" if sweeping else None
        show(self.tracer.view, self.view and self.tracer.point.options and not sweeping)
        if not sweeping:
            self._tell(self.view)

    def _pick(self, index: int) -> None:
        if not self._sweeping:
            self.tracer.pick(index)

    def _note(self, run: Run) -> None:
        if run not in self.runs:
            self.runs.append(run)

    def _act(self, change: Callable[[], str | None]) -> None:
        self.clear_messages(failure=False)
        with self.lock, self._bar.status.catching():
            said = change()
            self._redraw()
            self.enable(self._busy, self._sweeping)
            if said:
                self._bar.status.say(said)

    def _redraw(self) -> None:
        if self._sweeping:
            return
        self.view = view = self.viewing.view()
        page = result_page(Sheet(view.result, view.overlays)) if view else render("empty")
        self.saved.draw(view)
        if view:
            self.tracer.offer(self._folder.open(view.subject))
        if page != self.canvas.html:
            self.canvas.html = page
            self.on_page(page, view.subject.name if view else "")
        self.enable(self._busy, False)

    def _tell(self, view: View | None) -> None:
        """Says what keeps the page on show from being the answer for the present code."""
        run = view and self._folder.open(view.subject)
        changed = self._code.changed_since(run) if run else []
        unknown = [name for name in run.record.code if name not in self._code.hashes] if run else []
        if changed:
            names = units.some_of(changed, separator=", ")
            self._bar.staleness.say(
                f"Out of date: the code of {names} has changed since this run. "
                "Press Run to measure the present code.",
                "warn",
            )
        else:
            names = units.some_of(unknown, separator=", ")
            self._bar.staleness.say(
                names and f"The code of {names} is not in the form, and may have changed since."
            )
        (self.canvas.add_class if changed else self.canvas.remove_class)("rv-stale")
        notice, unsaved = (view.notice, view.subject.unsaved) if view else ("", "")
        notices = [notice, unsaved and f"This run is not saved: {unsaved}"]
        self._bar.notice.say(" ".join(filter(None, notices)), "warn")
        obstacle = "The code has changed: run it again to trace it." if changed else ""
        if view and not view.subject.job:
            obstacle = "A saved run holds no code: run it again to trace it."
        self.tracer.enable(not self._busy, obstacle)

    def _download(self, kind: str) -> dict[str, str]:
        assert self.view
        return saving.files_of(kind, unused_stem(), self.view.result, self.view.overlays)
