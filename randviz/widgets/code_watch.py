"""Keeps the hashes of the user's code up to date, as files are saved and cells are run."""

import threading
from collections.abc import Callable, Mapping

from randviz.errors import explain
from randviz.results.run import Run
from randviz.sweeping.watching import POLL_S, Code, WatchedFiles
from randviz.widgets.runner import in_background


class CodeWatch:
    """`readers` gives a function for each piece of code, under the name that a Run has for it."""

    def __init__(
        self, readers: Callable[[], Mapping[str, Callable[[], Code]]], changed: Callable[[], None]
    ) -> None:
        self.hashes: dict[str, str] = {}  # or the reason why there is none
        self.names: set[str] = set()  # of all that it has looked at
        self._readers, self._changed = readers, changed
        self._code: dict[str, Code] = {}
        self._files, self._lock = WatchedFiles(), threading.Lock()
        self._asked = False
        self._stopped = threading.Event()
        self._stopped.set()

    def look(self) -> None:
        """Takes the hashes now, and goes on watching."""
        with self._lock:
            readers, hashes = self._readers(), {}
            self.names = set(readers)
            for name, read in readers.items():
                try:
                    self._code[name] = read()
                except Exception as error:  # the next Run reports it
                    hashes[name] = explain(error)
            self._code = {name: code for name, code in self._code.items() if name in readers}
            self._files.follow(self._code.values())  # first, so that no save can slip between
            self.hashes = {
                name: digest for name, code in self._code.items() if (digest := _hash(code))
            } | hashes
            if self.hashes and self._stopped.is_set():
                self._stopped = stopped = threading.Event()
                in_background(lambda: self._poll(stopped))

    def look_soon(self) -> None:
        self._asked = True

    def stop(self) -> None:
        self._stopped.set()

    def changed_since(self, run: Run) -> list[str]:
        hashes = self.hashes
        return [
            n for n, then in run.record.code.items() if hashes.get(n, then.digest) != then.digest
        ]

    def _poll(self, stopped: threading.Event) -> None:
        while not stopped.wait(POLL_S):
            if self._files.saved() or self._asked:
                self._asked = False
                self.look()
                if stopped.is_set():
                    self.stop()
                else:
                    self._changed()


def _hash(code: Code) -> str:
    try:
        version = code.version()
    except Exception as error:
        return explain(error)
    return version.digest if version else ""
