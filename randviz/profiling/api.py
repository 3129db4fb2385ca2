"""`randviz.profile`, and the same for a script."""

import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from randviz.errors import InputError
from randviz.profiling.planning import job_for
from randviz.results.profiles import Profile
from randviz.results.record import Record
from randviz.results.run import Run
from randviz.sweeping.api import run_job, warn_if_unfinished


class ProfiledBlock(Run):
    """A Run, once its `with` block has ended."""

    def __init__(self, progress: bool) -> None:
        self._progress, self._stack = progress, ExitStack()

    def __enter__(self) -> Self:
        from randviz.profiling.recorder import Recorder
        from randviz_kernels.routing.switch import watched

        if "_recorder" in vars(self):
            raise InputError("this profile has been used; call randviz.profile() again")
        self._recorder = Recorder("the block")
        self._stack.enter_context(watched(self._recorder))
        return self

    def __exit__(self, _: Any, error: BaseException | None, __: Any) -> None:
        from randviz.profiling.script import ending_of

        self._stack.close()
        seen, command = self._recorder.profile(ending_of(error)), "with randviz.profile() as p: ..."
        self.record = unswept(seen, command).record
        if error is None:  # an error is shown at once, and the list of calls is kept
            self.record = swept(seen, command, self._progress).record
            warn_if_unfinished(self)

    def __getattr__(self, name: str) -> Any:
        if name == "record":
            raise InputError("a profile has its results once its `with` block has ended")
        raise AttributeError(name)


def profile(*, progress: bool = True) -> ProfiledBlock:
    """`with randviz.profile() as p:` lists the block's random and reducing calls.

    When the block ends, the costliest are timed beside the kernels and checked, and `p` is the Run.
    """
    return ProfiledBlock(progress)


def unswept(seen: Profile, command: str) -> Run:
    plan, now = job_for(seen, command).plan, datetime.now(UTC).isoformat(timespec="seconds")
    state: Any = "unfinished" if plan.cases else "complete"
    return Run(Record(created=now, state=state, plan=plan, profile=seen))


def swept(seen: Profile, command: str, progress: bool) -> Run:
    if not (job := job_for(seen, command)).plan.cases:
        return unswept(seen, command)
    return Run(run_job(job, progress, gather=False).record.model_copy(update={"profile": seen}))


def watch_script(script: str, arguments: Sequence[str]) -> tuple[Profile, int]:
    """What it called, and its exit status. Ctrl-C ends the script alone."""
    if not Path(script).is_file():
        raise InputError(f"there is no script {script}; give a Python file, and then its arguments")
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "profile.json")
        command = [sys.executable, "-m", "randviz.profiling.script", str(out), script, *arguments]
        child = subprocess.Popen(command)
        # A terminal sends Ctrl-C to both processes. A scheduler's signal comes here alone.
        before = {
            signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN),
            signal.SIGTERM: signal.signal(
                signal.SIGTERM, lambda *_: child.send_signal(signal.SIGINT)
            ),
        }
        try:
            status = child.wait()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
        if not out.exists():
            raise InputError(f"{script} was stopped before it had started")
        return Profile.model_validate_json(
            out.read_bytes()
        ), status if status >= 0 else 128 - status
