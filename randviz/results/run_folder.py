"""The folder in which the dashboard saves every run. A run's name is that of its file."""

import contextlib
import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from randviz.errors import InputError
from randviz.plan.plan import Job, Plan
from randviz.plan.sizes import show_shape
from randviz.results.comparison import measured_at
from randviz.results.files import claim, numbered, stem, unused_stem, writable, write_text
from randviz.results.run import Run, load

RUNS_FOLDER = "randviz-runs"
LONGEST_NAME = 60  # characters, so that the name fits any file system in any script
_BASELINE = ".baseline"  # holds the baseline's name
_REMOVED = "removed"


@dataclass(frozen=True)
class Summary:
    """What the list says of a run, so that its samples need not stay in memory."""

    time: datetime
    command: str = ""
    selection: str = ""  # the same, in a few words
    code: tuple[tuple[str, str], ...] = ()  # each label of the user's, and its hash
    complete: bool = False
    failed_points: int = 0
    damage: str = ""  # why the file does not open

    @staticmethod
    def of(run: Run) -> "Summary":
        record = run.record
        code = tuple((label, version.digest) for label, version in record.code.items())
        failed = sum(point.status != "ok" for point in record.points)
        time, plan = measured_at(record.created), run.plan
        what = f"profile of {record.profile.program}" if record.profile else _selection(plan)
        return Summary(time, plan.command, what, code, run.complete, failed)


def _selection(plan: Plan) -> str:
    def few(items: Iterable[str]) -> str:
        distinct = list(filter(None, dict.fromkeys(items)))
        return ", ".join(distinct if len(distinct) <= 4 else [*distinct[:3], "…"])

    cases = plan.cases
    shapes = [show_shape(shape) for shape in sorted({c.shape for c in cases}, key=math.prod)]
    words = [
        f"{plan.study} study" if plan.study else few(case.op for case in cases),
        few(case.variant for case in cases if not plan.study),
        few(case.dtype for case in cases),
        f"{shapes[0]} to {shapes[-1]}" if len(shapes) > 2 else few(shapes),
        few(case.device if case.on_gpu else f"cpu ×{case.threads}" for case in cases),
        few(plan.implementations),
    ]
    return " · ".join(filter(None, words))


@dataclass(eq=False)
class SavedRun:
    name: str
    summary: Summary
    modified_ns: int = 0  # of its file, when that was read
    run: Run | None = None  # once it has been needed
    job: Job | None = None  # the code that it ran, if it was made in this process
    unsaved: str = ""  # why it has no file, if it has none


class RunFolder:
    """Several processes may share one: no name is written to before it is claimed."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._known: dict[str, SavedRun] = {}
        self._claimed: set[str] = set()
        self._lock = threading.RLock()
        self._baseline = ""
        with contextlib.suppress(OSError, ValueError):
            self._baseline = (self.path / _BASELINE).read_text(encoding="utf-8")

    @property
    def runs(self) -> list[SavedRun]:
        """The latest first."""
        with self._lock:
            return sorted(self._known.values(), key=lambda saved: saved.summary.time)[::-1]

    @property
    def baseline(self) -> SavedRun | None:
        return self._known.get(self._baseline)

    @baseline.setter
    def baseline(self, saved: SavedRun | None) -> None:
        self._baseline = saved.name if saved else ""
        with contextlib.suppress(InputError):  # it then lasts until a restart
            write_text(self.path / _BASELINE, self._baseline, overwrite=True)

    def create(self) -> None:
        """Git is told to ignore the folder, as it often lies in a checkout."""
        if not self.path.exists():
            write_text(self.path / ".gitignore", "*\n")

    def file_of(self, name: str) -> Path:
        return self.path / f"{name}.json"

    def find(self, name: str) -> SavedRun:
        if name not in self._known:
            raise InputError(f"{name} is no longer in {self.path.name}")
        return self._known[name]

    def refresh(self) -> None:
        """Takes in what has been written, renamed or deleted by others."""
        names = {file.stem for file in self.path.glob("*.json")}
        for name in [*sorted(names), *self._known.keys() - names]:
            with self._lock:
                self._read(name)

    def open(self, saved: SavedRun) -> Run:
        saved.run = saved.run or load(self.file_of(saved.name))
        return saved.run

    def claim_name(self, wanted: str = "") -> str:
        """A name for `save`; by default the date and time. It has no file if none can be made."""
        with self._lock:
            taken = self._known.keys() | self._claimed
            free = (name for name in numbered(wanted or stem(None)) if name not in taken)
            name = next(free)
            with contextlib.suppress(InputError, OSError):  # `save` will say why
                self.create()
                while not claim(self.file_of(name)):
                    name = next(free)
            self._claimed.add(name)
            return name

    def release(self, name: str) -> None:
        """Gives up a name under which there turned out to be nothing to save."""
        with self._lock, contextlib.suppress(OSError):
            self._claimed.discard(name)
            self.file_of(name).unlink()

    def save(self, name: str, run: Run, job: Job | None = None) -> SavedRun:
        """Under a claimed name, or over the same run. If writing fails, it is kept in memory."""
        with self._lock:
            saved = self._known.setdefault(name, SavedRun(name, Summary.of(run)))
            saved.run, saved.job, saved.unsaved = run, job, ""
            self._claimed.discard(name)
            try:
                saved.modified_ns = run.save(self.file_of(name), overwrite=True).stat().st_mtime_ns
            except InputError as error:
                saved.unsaved = str(error)
            return saved

    def adopt(self, run: Run, wanted: str = "") -> SavedRun:
        """Saves a copy of a run from elsewhere, unless it is here already."""
        summary = Summary.of(run)
        for saved in self.runs:
            if saved.summary == summary and self.open(saved).to_json() == run.to_json():
                return saved
        return self.save(self.claim_name(wanted[:LONGEST_NAME].lstrip(".")), run)

    def rename(self, saved: SavedRun, name: str) -> None:
        name = name.strip().removesuffix(".json")
        if not 0 < len(name) <= LONGEST_NAME or not _is_file_name(name):
            raise InputError(
                f"{name!r} cannot name a file; give 1 to {LONGEST_NAME} characters, with no slash "
                "and no leading dot"
            )
        with self._lock:
            if name == saved.name:
                return
            if name in self._known or name in self._claimed:
                raise InputError(f"there is already a run called {name}; choose another name")
            self._move(saved, self.file_of(name))
            was_baseline = self.baseline is saved
            self._known[name], saved.name = self._known.pop(saved.name), name
            if was_baseline:
                self.baseline = saved

    def remove(self, saved: SavedRun) -> Path:
        """Moves its file to a folder of removed runs, from where it can be opened again."""
        with self._lock:
            target = Path(f"{unused_stem(self.path / _REMOVED / f'{saved.name}.json')}.json")
            self._move(saved, target)
            if self.baseline is saved:
                self.baseline = None
            del self._known[saved.name]
            return target

    def _move(self, saved: SavedRun, target: Path) -> None:
        if saved.unsaved:
            return
        if target.exists() or not claim(writable(target, overwrite=False)):
            raise InputError(f"{target} exists; choose another name")
        try:
            self.file_of(saved.name).replace(target)
        except OSError as error:
            target.unlink()
            raise InputError(f"cannot move {saved.name}.json: {error.strerror}") from error

    def _read(self, name: str) -> None:
        known, file = self._known.get(name), self.file_of(name)
        if name in self._claimed or (known and known.unsaved):
            return
        try:
            status = file.stat()
        except OSError:
            self._known.pop(name, None)
            return
        if status.st_size and (not known or known.modified_ns != status.st_mtime_ns):
            try:
                summary = Summary.of(load(file))
            except InputError as error:
                time = datetime.fromtimestamp(status.st_mtime).astimezone()
                summary = Summary(time, damage=str(error))
            saved = self._known.setdefault(name, SavedRun(name, summary))
            saved.summary, saved.modified_ns, saved.run = summary, status.st_mtime_ns, None


def _is_file_name(name: str) -> bool:
    return name.isprintable() and not name.startswith(".") and not {"/", "\\"} & {*name}
