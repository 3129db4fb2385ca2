"""A function as it was at a commit: `git:HEAD~1:k.py:f`."""

import re
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from randviz.errors import InputError, is_installed, is_ours
from randviz.operations.operation import Function, Operation
from randviz.operations.parameters import Params
from randviz.privacy import without_home
from randviz.sources.git import Commit, commit_of, git, place_of, write_tree
from randviz.sources.native.source import NativeSource, native_source, split_native
from randviz.sources.python_file import FileSource, split_python
from randviz.sources.source import Source
from randviz.sources.versions import CodeVersion

_PREFIX = "randviz-revision-"


class Snapshot:
    """A commit's files, written when first needed. They go with the object that made the folder."""

    def __init__(self, root: Path, commit: Commit) -> None:
        self.root, self.commit = root, commit
        self._folder = tempfile.TemporaryDirectory(prefix=_PREFIX)
        self.tree = Path(self._folder.name).resolve() / root.name

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_folder"}

    def __del__(self) -> None:
        if "_folder" in vars(self):
            self._folder.cleanup()

    def write(self) -> None:
        if not self.tree.exists():
            unfinished = Path(tempfile.mkdtemp(dir=self.tree.parent))
            write_tree(self.root, self.commit.id, unfinished)
            unfinished.rename(self.tree)

    def counterpart(self, path: Path) -> Path | None:
        """The same place within the commit, for a path in the user's checkout."""
        path = path.resolve()
        if not path.is_relative_to(self.root) or is_installed(str(path)) or is_ours(str(path)):
            return None
        return self.tree / path.relative_to(self.root)


@dataclass(frozen=True)
class RevisionSource(Source):
    inner: FileSource | NativeSource  # within the snapshot
    snapshot: Snapshot = field(compare=False)

    per_operation = True

    def load(self, operation: Operation) -> Function:
        self.snapshot.write()
        try:
            if not Path(self.inner.path).is_file():
                raise InputError(f"there is no {self._relative} at {self._short}")
            if isinstance(self.inner, NativeSource):
                return self.inner.load(operation)
            return self._load_python(self.inner, operation)
        except InputError as error:
            raise InputError(str(error).replace(f"{self.snapshot.tree}/", "")) from error

    def describe(self) -> str:
        return f"{self.inner.describe()} at {self._short}, {self.snapshot.commit.subject!r}"

    def spelling(self) -> str:
        file = without_home(str(self.snapshot.root / self._relative))
        return f"git:{self.snapshot.commit.id[:12]}:{file}:{self.inner.name}"

    def lacks(
        self, operation: Operation, dtype: str, device: str, params: Params, layout: str
    ) -> str | None:
        return self.inner.lacks(operation, dtype, device, params, layout)

    def version(self) -> CodeVersion:
        return CodeVersion(self.snapshot.commit.id[:12], self.snapshot.commit.id)

    @property
    def process(self) -> str:
        return self.inner.process

    @property
    def _relative(self) -> Path:
        return Path(self.inner.path).relative_to(self.snapshot.tree)

    @property
    def _short(self) -> str:
        return self.snapshot.commit.id[:7]

    def _load_python(self, inner: FileSource, operation: Operation) -> Function:
        """Wherever the import path leads into the checkout, it leads into the commit instead."""
        twins = (self.snapshot.counterpart(Path(entry)) for entry in sys.path)
        added = [str(twin) for twin in twins if twin and twin.is_dir()]
        sys.path[:0] = added
        # An editable install may find its package through a hook, which is asked after these.
        usual = [str(self.snapshot.tree), str(self.snapshot.tree / "src")]
        sys.path += usual
        try:
            function = inner.load(operation)
        finally:
            if not inner.own_process:  # the caller's process must keep its own imports
                for entry in (*added, *usual):
                    sys.path.remove(entry)
        self._refuse_other_versions(Path(inner.path))
        return function

    def _refuse_other_versions(self, entry: Path) -> None:
        """A module that was imported earlier, or through an import hook, is not the commit's."""
        loaded = {
            name: Path(file)
            for name, module in list(sys.modules.items())
            if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
        }
        tree = self.snapshot.tree
        own = [entry, *(f for f in loaded.values() if f.is_relative_to(tree) and f.suffix == ".py")]
        lines = re.findall(rb"(?m)^\s*(?:from|import)\s.*", b"\n".join(map(Path.read_bytes, own)))
        imported = {*re.findall(r"\w+", b" ".join(lines).decode(errors="replace"))}
        for name, file in loaded.items():
            if name.partition(".")[0] not in imported or file.is_relative_to(tree):
                continue
            twin = self.snapshot.counterpart(file)
            differs = twin and not (twin.is_file() and twin.read_bytes() == file.read_bytes())
            if differs or _PREFIX in str(file):
                raise InputError(
                    f"{name} is imported from {without_home(str(file))}, which is not as it was at "
                    f"{self._short}; use randviz run or sweep, with its folder on PYTHONPATH"
                )


def split_file(text: str) -> tuple[Path, str]:
    """The file and the function in `k.py:f`, `k.cpp:f` or `k.cu:f`."""
    if found := split_python(text, "function") or split_native(text):
        return found
    raise InputError(f"{text!r} names no function in a file; write k.py:f, k.cpp:f or k.cu:f")


def at_commit(label: str, root: Path, file: Path, name: str, commit: Commit) -> RevisionSource:
    """`file` is relative to `root`. A file that is missing there is reported on loading."""
    snapshot = Snapshot(root, commit)
    path = str(snapshot.tree / file)
    if file.suffix.lower() == ".py":
        return RevisionSource(label, FileSource(name, path), snapshot)
    exists = git(root, "ls-tree", commit.id, "--", file)
    text = git(root, "cat-file", "blob", f"{commit.id}:{file.as_posix()}") if exists else ""
    return RevisionSource(label, native_source(name, path, text), snapshot)


def read_revision_source(text: str) -> RevisionSource | None:
    """None if the text names no revision."""
    if not text.lower().startswith("git:"):
        return None
    if not (found := re.fullmatch(r"git:((?:\{[^}]*\}|[^:])+):(.+:.+)", text, re.IGNORECASE)):
        raise InputError(f"{text!r} lacks a part; write git:REVISION:FILE:FUNCTION")
    path, name = split_file(found[2])
    root, file = place_of(path)
    commit = commit_of(root, found[1])
    if not git(root, "ls-tree", commit.id, "--", file):
        raise InputError(f"{text!r}: there is no {file} at {found[1]}")
    return at_commit(f"{name}@{found[1]}", root, file, name, commit)
