"""Which version of the user's code a run measured: a hash of it, and its git commit."""

import ast
import contextlib
import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from randviz.errors import InputError
from randviz.sources.git import git


@dataclass(frozen=True)
class CodeVersion:
    digest: str
    commit: str | None = None  # of the checkout that holds the code, if one does
    edited: bool = False  # the code differs from that commit


def short_digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def local_files(path: Path, root: Path | None = None) -> list[Path]:
    """A Python file, and the modules that it imports from `root`, by default its own folder."""
    return list(dict.fromkeys(_with_local_imports(path, root or path.parent, set())))


def files_version(files: list[Path]) -> CodeVersion:
    return in_checkout(short_digest(file.read_bytes() for file in files), files)


def in_checkout(digest: str, files: list[Path]) -> CodeVersion:
    """Reads the checkout that holds the first file."""
    with contextlib.suppress(InputError):  # no git, or no checkout
        if files:
            commit = git(files[0].parent, "rev-parse", "HEAD").strip()
            status = git(files[0].parent, "status", "--porcelain", "--ignored", "--", *files)
            return CodeVersion(digest, commit, bool(status))
    return CodeVersion(digest)


def _with_local_imports(file: Path, root: Path, seen: set[Path]) -> Iterator[Path]:
    """A file, and the modules under `root` that it imports, directly or not."""
    seen.add(file)
    yield file
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):  # loading the file reports it
        return
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
            start = file.parents[level - 1] if 0 < level <= len(file.parents) else root
            for alias in node.names:
                place = start
                for part in filter(None, [*module.split("."), *alias.name.split(".")]):
                    place = place / part
                    for found in (place.parent / f"{part}.py", place / "__init__.py"):
                        if found not in seen and found.is_file():
                            yield from _with_local_imports(found, root, seen)
