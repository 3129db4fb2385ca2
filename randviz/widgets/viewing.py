"""Which saved run is on show, what it is compared with, and which others are drawn behind it."""

import shlex
from dataclasses import dataclass, replace
from typing import NamedTuple

from randviz.errors import InputError
from randviz.results.comparison import compare
from randviz.results.run import Run
from randviz.results.run_folder import RunFolder, SavedRun
from randviz.views.sheet import Result


class Against(NamedTuple):
    """What speedups are relative to."""

    kind: str
    impl: str = ""


BASELINE, RUN_BEFORE = Against("baseline"), Against("run before")


@dataclass(frozen=True)
class View:
    result: Result
    overlays: dict[str, Run]
    subject: SavedRun  # whose points are drawn in full: in a comparison, the later run
    before: SavedRun | None
    against: Against
    notice: str = ""


class Viewing:
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.shown: SavedRun | None = None
        self.against = BASELINE  # a wish: without that run, the plan's own baseline is used
        self._overlaid: dict[SavedRun, bool] = {}  # where the user has said

    def view(self) -> View | None:
        if not (shown := self.shown):
            return None
        notice = ""
        if other := self._other(self.against):
            # Whichever is the baseline, before is the earlier: a gain must not read as a loss.
            before, after = sorted([other, shown], key=lambda saved: saved.summary.time)
            try:
                result = compare(self.folder.open(before), self.folder.open(after))
            except InputError as error:
                notice = f"No comparison with {other.name}: {error}"
            else:
                if before is shown:
                    notice = (
                        f"{shown.name} is older than the baseline, so it is shown as before, "
                        f"and {other.name} as after."
                    )
                overlays = self.overlays(after, before)
                return View(result, overlays, after, before, self.against, notice)
        run = self.rebased(self.folder.open(shown))
        against = Against("impl", run.plan.baseline)
        return View(run, self.overlays(shown), shown, None, against, notice)

    def choices(self) -> dict[Against, str]:
        assert self.shown
        labels = self.folder.open(self.shown).plan.implementations
        choices = {Against("impl", label): label for label in labels}
        if baseline := self._other(BASELINE):
            choices[BASELINE] = f"{baseline.name} (baseline)"
        if self._other(RUN_BEFORE):
            choices[RUN_BEFORE] = "the run before"
        return choices

    def set_baseline(self, saved: SavedRun | None) -> None:
        self.folder.baseline = saved
        if saved:
            self._overlaid.pop(saved, None)
            self.against = BASELINE

    def overlay(self, saved: SavedRun, wanted: bool) -> None:
        self._overlaid[saved] = wanted

    def overlays(self, subject: SavedRun | None, before: SavedRun | None = None) -> dict[str, Run]:
        """The baseline and the earlier run of a comparison are drawn, unless they were hidden."""
        usual = (self.folder.baseline, before)
        return {
            saved.name: self.folder.open(saved)
            for saved in self.folder.runs
            if self._overlaid.get(saved, saved in usual)
            if saved is not subject and not saved.summary.damage
        }

    def rebased(self, run: Run) -> Run:
        """The run, with the implementation that the user chose as its baseline."""
        label = self.against.impl
        if label == run.plan.baseline or label not in run.plan.implementations:
            return run
        command = f"{run.plan.command} --baseline {shlex.quote(label)}"
        plan = replace(run.plan, baseline=label, command=command)
        return Run(run.record.model_copy(update={"plan": plan}))

    def _other(self, against: Against) -> SavedRun | None:
        other = self.folder.baseline if against == BASELINE else None
        if against == RUN_BEFORE:
            other = self._run_before()
        return None if other is self.shown else other

    def _run_before(self) -> SavedRun | None:
        """The last complete run of the same selection, passing over any that an edit had broken."""
        runs = self.folder.runs
        if self.shown not in runs or not self.shown:
            return None
        now, earlier = self.shown.summary, runs[runs.index(self.shown) + 1 :]
        alike = [s for s in earlier if s.summary.complete and s.summary.command == now.command]
        sound = [s for s in alike if s.summary.failed_points <= now.failed_points]
        return next(iter(sound or alike), None)
