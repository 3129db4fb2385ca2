"""Keeps the finished points on disk while a sweep runs, in case the process is killed."""

import contextlib
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from randviz.errors import InputError
from randviz.results.run import Run

REST = 10  # after a save, wait this many times as long as it took: saving must not disturb timing


class Autosave:
    """Saves to `path`, or else to a temporary folder that is removed when the sweep returns."""

    def __init__(self, snapshot: Callable[[], Run], path: Path | None) -> None:
        self._snapshot = snapshot
        self._scratch = None if path else tempfile.mkdtemp(prefix="randviz-unfinished-")
        self._path = path or Path(str(self._scratch), "run.json")
        self._changed, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_saving, daemon=True)
        self._thread.start()

    def changed(self) -> None:
        self._changed.set()

    def close(self) -> None:
        self._closed.set()
        self._changed.set()
        self._thread.join()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _keep_saving(self) -> None:
        while self._changed.wait() and not self._closed.is_set():
            self._changed.clear()
            start = time.thread_time()
            with contextlib.suppress(InputError):  # a full disk is reported by the final save
                self._snapshot().save(self._path, overwrite=True)
            if self._closed.wait(REST * (time.thread_time() - start)):
                return
