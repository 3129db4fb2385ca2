"""Runs that are kept or opened: which are overlaid, and what speedups are relative to."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path

import ipywidgets as widgets

from randviz.errors import InputError
from randviz.results.comparison import compare
from randviz.results.run import Run, load
from randviz.views.sheet import Result
from randviz.widgets.parts import Chips, Message, button, field, row, show


class SavedRuns:
    def __init__(self, changed: Callable[[], None], on_open: Callable[[Run], None]) -> None:
        self.kept: dict[str, Run] = {}
        self._changed, self._on_open, self._offering = changed, on_open, False
        self._wanted: tuple[str, str] | None = None  # ("impl", label) or ("run", name)
        self.against = widgets.Dropdown(description="Speedup over")
        self.path = widgets.Combobox(placeholder="run.json")
        self.overlaid = Chips(label="Overlaid runs")
        self.message = Message()
        buttons = (
            button("Open", lambda: self.read(overlay=False), "Show a saved run"),
            button("Overlay", lambda: self.read(overlay=True), "Compare with a saved run"),
        )
        self.view = field(
            "Saved runs", row(self.path, *buttons), self.overlaid, self.message, name="saved apart"
        )
        show(self.overlaid, False)
        self.against.observe(self._chose, "value")
        self.overlaid.observe(lambda _: None if self._offering else changed(), "value")
        self.list_files()

    def list_files(self) -> None:
        self.path.options = sorted(path.name for path in Path().glob("*.json"))[:200]

    def keep(self, run: Run, name: str = "baseline") -> str:
        """Overlays the run from now on, and takes speedups over it."""
        names = (f"{name} {number}" if number > 1 else name for number in count(1))
        name = next(name for name in names if self.kept.get(name, run).record == run.record)
        self.kept[name], self._wanted, self._offering = run, ("run", name), True
        self.overlaid.options = list(self.kept)
        self.overlaid.value = list(dict.fromkeys([*self.overlaid.value, name]))
        self._offering = False
        show(self.overlaid, True)
        self._changed()
        return name

    def overlays(self, run: Run) -> dict[str, Run]:
        return {name: self.kept[name] for name in self.overlaid.chosen if self._other(name, run)}

    def rebased(self, run: Run) -> Run:
        """The run, with the implementation that the user chose as its baseline."""
        kind, label = self._wanted or ("", "")
        if kind != "impl" or label == run.plan.baseline or label not in run.plan.implementations:
            return run
        command = f"{run.plan.command} --baseline {shlex.quote(label)}"
        plan = replace(run.plan, baseline=label, command=command)
        return Run(run.record.model_copy(update={"plan": plan}))

    def result(self, run: Run) -> Result:
        """The run, or its comparison with the kept run that the user chose."""
        kind, name = self._wanted or ("", "")
        self.message.say()
        if kind == "run" and self._other(name, run):
            try:
                comparison = compare(self.kept[name], run)
            except InputError as error:
                self.message.say(f"No comparison with {name}: {error}", "warn")
            else:
                self.offer(run, ("run", name))
                return comparison
        run = self.rebased(run)
        self.offer(run, ("impl", run.plan.baseline))
        return run

    def offer(self, run: Run, choice: tuple[str, str]) -> None:
        impls = [(label, ("impl", label)) for label in run.plan.implementations]
        runs = [(f"{name} (run)", ("run", name)) for name in self.kept if self._other(name, run)]
        self._offering = True
        self.against.options = impls + runs
        self.against.value = choice
        self._offering = False

    def _other(self, name: str, run: Run) -> bool:
        return self.kept[name].record.points != run.record.points

    def _chose(self, _: object) -> None:
        if not self._offering:
            self._wanted = self.against.value
            self._changed()

    def read(self, overlay: bool) -> None:
        with self.message.catching():
            if not (path := self.path.value.strip().strip("'\"")):
                raise InputError("type the path of a run file, such as run.json")
            run = load(path)
            self.message.say()
            if overlay:
                self.keep(run, Path(path).stem)
            else:
                self._on_open(run)
