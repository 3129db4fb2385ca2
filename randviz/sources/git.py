"""Reads a git repository. Nothing here changes its working tree, index, stash or objects."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from randviz.errors import InputError

_SUBMODULE_MODE = "160000"
# With these on, git would write into the repository or run its hooks while reading a tree.
_SETTINGS = (
    *("core.splitIndex=false", "core.sparseCheckout=false", "core.fsmonitor=false"),
    *(f"core.hooksPath={os.devnull}", "submodule.recurse=false", "log.showSignature=false"),
)


@dataclass(frozen=True)
class Commit:
    id: str
    date: str  # when it was committed, in ISO 8601
    subject: str


def git(folder: Path, *words: object, index: Path | None = None) -> str:
    # A git hook sets these for its own repository.
    theirs = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in theirs}
    environment["GIT_OPTIONAL_LOCKS"] = "0"  # status would refresh the index
    environment |= {"GIT_INDEX_FILE": str(index)} if index else {}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    try:
        done = subprocess.run(
            ["git", "--literal-pathspecs", *settings, "-C", str(folder), *map(str, words)],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except FileNotFoundError:
        raise InputError("a revision needs git, which is not on the PATH") from None
    if done.returncode:
        complaint = os.fsdecode(done.stderr).strip().partition("\n")[0].removeprefix("fatal: ")
        raise InputError(f"git {words[0]}, in {folder}: {complaint}")
    return os.fsdecode(done.stdout)


def place_of(file: Path) -> tuple[Path, Path]:
    """The top of the checkout, and the file's path from there. The file need not exist today."""
    file = file.parent.resolve() / file.name
    folder = next(parent for parent in file.parents if parent.is_dir())
    root = Path(git(folder, "rev-parse", "--show-toplevel").removesuffix("\n"))
    return root, file.relative_to(root)


def commit_of(root: Path, revision: str) -> Commit:
    try:
        named = git(root, "rev-parse", "--verify", "--end-of-options", revision).strip()
        return commits(root, "-1", f"{named}^{{commit}}")[0]
    except (InputError, IndexError):
        shallow = git(root, "rev-parse", "--is-shallow-repository").strip() == "true"
        remedy = "; this clone is shallow, so run git fetch --unshallow" * shallow
        raise InputError(f"{root.name} has no commit {revision!r}{remedy}") from None


def commits(root: Path, *words: str) -> list[Commit]:
    """What `git log` lists for these words."""
    entries = git(root, "log", "-z", "--format=%H %cI %s", *words, "--").split("\0")[:-1]
    fields = (entry.encode(errors="replace").decode().split(" ", 2) for entry in entries)
    return [Commit(*three) for three in fields]


def write_tree(root: Path, commit: str, destination: Path) -> None:
    """Every file of the commit, with the submodules that this checkout has."""
    destination.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="randviz-index-") as folder:
        index = Path(folder, "index")
        git(root, "read-tree", commit, index=index)
        git(root, "checkout-index", "--all", f"--prefix={destination}/", index=index)
    for entry in git(root, "ls-tree", "-r", "-d", "-z", commit).split("\0")[:-1]:
        facts, _, name = entry.partition("\t")
        mode, _, pinned = facts.split()
        if mode == _SUBMODULE_MODE and (root / name / ".git").exists():
            write_tree(root / name, pinned, destination / name)
