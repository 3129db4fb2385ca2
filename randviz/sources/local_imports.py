"""Lets a user's file import the modules beside it, as they are now, as a script would."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class _LocalModules:
    """The modules of the folder that was loaded from last."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._known = folder, set(sys.modules)
        self._added_path = str(folder) not in sys.path
        self._stamps: dict[str, int] = {}

    def modules(self) -> dict[str, Path]:
        found = {}
        for name in set(sys.modules) - self._known:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if file and Path(file).is_relative_to(self.folder):
                first = Path(file).relative_to(self.folder).parts[0]
                if first.partition(".")[0] == name.partition(".")[0]:
                    found[name] = Path(file)
        return found

    def stamps(self) -> dict[str, int]:
        return {name: p.stat().st_mtime_ns for name, p in self.modules().items() if p.exists()}

    def edited(self) -> bool:
        """A module that was imported later, inside a call, has no stamp and counts as edited."""
        return self.stamps() != self._stamps

    def settle(self) -> None:
        self._stamps = self.stamps()
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))

    def forget(self) -> None:
        for name in self.modules():
            del sys.modules[name]
        if self._added_path and str(self.folder) in sys.path:
            sys.path.remove(str(self.folder))


_LAST: list[_LocalModules] = []


def is_current(folder: Path) -> bool:
    """Whether this folder's modules are the ones loaded, and none has been edited."""
    return bool(_LAST) and _LAST[0].folder == folder and not _LAST[0].edited()


@contextmanager
def beside(folder: Path) -> Iterator[None]:
    if _LAST and not is_current(folder):
        _LAST.pop().forget()
    if not _LAST:
        _LAST.append(_LocalModules(folder))
    importlib.invalidate_caches()
    # A .pyc is trusted if size and whole-second mtime match, which misses quick edits.
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = writing
        _LAST[0].settle()
