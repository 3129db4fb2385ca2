"""The controls for saved runs: their list, the box that opens a file, and "Speedup over"."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
from traitlets import Bool, Dict, List

from randviz.errors import InputError
from randviz.privacy import without_home
from randviz.results.run import Run, load
from randviz.results.run_folder import SavedRun
from randviz.widgets.parts import Entry, field, own_static, show
from randviz.widgets.viewing import View, Viewing

_OPENERS = {"Open": "Show a run file", "Overlay": "Make a run file the baseline"}
HASH_SHOWN = 7  # characters


class RunList(anywidget.AnyWidget):  # type: ignore[misc]
    _esm = own_static("runs.js")
    rows = List(Dict()).tag(sync=True)
    disabled = Bool(False).tag(sync=True)


class SavedRuns:
    """`act` carries out a change and then redraws. What the change returns is said to the user."""

    def __init__(
        self,
        viewing: Viewing,
        act: Callable[[Callable[[], str | None]], None],
        on_open: Callable[[Run], None],
    ) -> None:
        self._viewing, self._folder, self._act = viewing, viewing.folder, act
        self._on_open, self._offering = on_open, False
        self.list = RunList()
        self.against = widgets.Dropdown(description="Speedup over")
        self.entry = Entry("Run file", "run.json", _OPENERS, self._read)
        self.opener = field("Run file", self.entry, name="saved apart")
        self.list.on_msg(lambda _, message, __: self.press(**message))
        self.against.observe(self._chose, "value")
        show(self.list, False)

    def press(self, action: str, name: str = "", text: str = "") -> None:
        """One of the list's buttons."""
        self._act(self.refresh if action == "refresh" else lambda: self._do(action, name, text))

    def refresh(self) -> None:
        self._folder.refresh()
        self.entry.options = sorted(path.name for path in Path().glob("*.json"))[:200]

    def draw(self, view: View | None) -> None:
        self.list.rows = [self._row(saved, view) for saved in self._folder.runs]
        show(self.list, self.list.rows)
        if view:
            self._offering = True
            with self.against.hold_sync():
                self.against.options = [(v, k) for k, v in self._viewing.choices().items()]
                self.against.value = view.against
            self._offering = False

    def _do(self, action: str, name: str, text: str) -> str | None:
        viewing, saved = self._viewing, self._folder.find(name)
        if action == "remove":
            place = self._folder.remove(saved)
            viewing.shown = None if viewing.shown is saved else viewing.shown
            return None if saved.unsaved else f"Moved to {without_home(str(place))}."
        if action == "rename":
            self._folder.rename(saved, text)
            return None
        run = self._folder.open(saved)  # a damaged file is refused here
        if action == "show":
            viewing.shown = saved
            self._on_open(run)
        elif action in ("baseline", "no baseline"):
            viewing.set_baseline(saved if action == "baseline" else None)
        else:
            viewing.overlay(saved, action == "overlay")
        return None

    def _read(self, text: str, action: str) -> None:
        if not (path := text.strip().strip("'\"")):
            raise InputError("type the path of a run file, such as run.json")
        saved = self._folder.adopt(load(path), Path(path).stem)
        self.press("show" if action == "Open" else "baseline", saved.name)

    def _chose(self, _: object) -> None:
        if not self._offering:
            self._act(lambda: setattr(self._viewing, "against", self.against.value))

    def _row(self, saved: SavedRun, view: View | None) -> dict[str, Any]:
        summary = saved.summary
        notes = ["unfinished"] * (not summary.complete) + ["not saved"] * bool(saved.unsaved)
        notes += [f"{summary.failed_points:,} failed"] * bool(summary.failed_points)
        roles = {view.before: "before", view.subject: "after"} if view and view.before else {}
        overlays = view.overlays if view else self._viewing.overlays(None)
        return {
            "name": saved.name,
            "time": f"{summary.time:%Y-%m-%d %H:%M:%S}",
            "selection": summary.command.removeprefix("randviz run").strip() or summary.damage,
            "code": ", ".join(f"{label} {digest[:HASH_SHOWN]}" for label, digest in summary.code),
            "note": "damaged" if summary.damage else ", ".join(notes),
            "role": roles.get(saved, ""),
            "shown": saved is self._viewing.shown,
            "subject": bool(view and saved is view.subject),
            "baseline": saved is self._folder.baseline,
            "overlaid": saved.name in overlays,
        }
