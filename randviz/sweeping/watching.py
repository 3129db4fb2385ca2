"""Notices when the files behind implementations and operations are saved.

It polls their times, which also works on network file systems and with editors that save by
renaming.
"""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from randviz.plan.plan import Job
from randviz.sources.operations import OperationSource
from randviz.sources.source import Source

POLL_S = 0.25

Code: TypeAlias = Source | OperationSource
_Stamp: TypeAlias = tuple[int, int] | None


def files_of(code: Code) -> list[Path]:
    """The files whose saving may change this code."""
    try:
        return code.files()
    except FileNotFoundError as error:  # it is gone for now, and is watched for its return
        return [Path(error.filename)]


def code_of(job: Job) -> list[Code]:
    return [*job.sources.values(), *job.operations.values()]


class WatchedFiles:
    def __init__(self, code: Iterable[Code] = ()) -> None:
        self._stamps: dict[Path, _Stamp] = {}
        self._last_seen = self._stamps
        self.follow(code)

    @property
    def paths(self) -> list[Path]:
        return list(self._stamps)

    def follow(self, code: Iterable[Code]) -> None:
        """Watches this code's files from now on. A save that is not yet reported still will be."""
        paths = [path for one in code for path in files_of(one)]
        self._stamps = {path: self._stamps.get(path, _stamp(path)) for path in paths}

    def saved(self) -> bool:
        """True once for each save, when a second look finds that the writing is over."""
        known = self._stamps
        now = {path: _stamp(path) for path in known}
        settled, self._last_seen = now == self._last_seen, now
        if not settled or now == known:
            return False
        self._stamps = {path: now.get(path, stamp) for path, stamp in self._stamps.items()}
        return True

    def wait(self) -> None:
        while not self.saved():
            time.sleep(POLL_S)


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
