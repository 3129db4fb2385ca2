"""Reading and writing files so that nothing is lost: atomic, and never over an earlier file."""

import glob
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import pydantic
import pydantic_core

from randviz.errors import InputError
from randviz.results.migrations import migrated
from randviz.results.record import FORMAT_VERSION, Record

PathLike: TypeAlias = str | os.PathLike[str]

MAX_FILE_BYTES = 256 * 2**20


class WouldOverwriteError(InputError, FileExistsError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} exists; choose another name, or ask for it to be replaced "
            "(overwrite=True, --overwrite)"
        )


def stem(name: PathLike | None) -> str:
    """What the files of one result are called, less their suffix. The default holds the time."""
    text = "" if name is None else os.fspath(name)
    if _names_a_folder(name):
        return str(Path(text, time.strftime("randviz-%Y%m%d-%H%M%S")))
    return re.sub(r"\.(json|html|nsys-rep|ncu-rep)$", "", text)


def numbered(name: str) -> Iterator[str]:
    """NAME, NAME-2, NAME-3 and so on."""
    return (f"{name}-{number}" if number > 1 else name for number in count(1))


def unused_stem(name: PathLike | None = None) -> str:
    """`stem(name)`, with a number if a file has that name under any suffix."""
    paths = (Path(text).expanduser() for text in numbered(stem(name)))
    return next(str(p) for p in paths if not any(p.parent.glob(f"{glob.escape(p.name)}.*")))


def _names_a_folder(name: PathLike | None) -> bool:
    return name is None or os.fspath(name).rpartition(os.sep)[2] in ("", ".", "..", "~")


def writable(path: PathLike, overwrite: bool) -> Path:
    """The path, once it is known that a file can be put there. Makes its folder."""
    target = Path(path).expanduser()
    try:
        if target.is_dir():
            raise InputError(f"{target} is a folder; give the name of a file")
        if target.exists() and not overwrite:
            raise WouldOverwriteError(target)
        target.parent.mkdir(parents=True, exist_ok=True)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from error
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"cannot write {target}: its folder is read-only")
    return target


def write_text(path: PathLike, text: str, overwrite: bool = False) -> Path:
    """Writing what a file already holds is allowed: every rank of a job may save the same run."""
    content = text.encode()
    target = writable(path, overwrite=True)
    draft = target.with_name(f".randviz-{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if overwrite:
            draft.replace(target)
        elif not _placed_first(draft, target) and target.read_bytes() != content:
            raise WouldOverwriteError(target)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)
    return target


def _placed_first(draft: Path, target: Path) -> bool:
    """Of two writers at the same moment, only one can make the link."""
    try:
        target.hardlink_to(draft)
    except FileExistsError:
        return False
    except OSError:  # this file system has no links
        if not claim(target):
            return False
        draft.replace(target)
    return True


def claim(path: Path) -> bool:
    """Makes an empty file, unless the name is taken."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


@contextmanager
def claimed_name(name: PathLike | None, overwrite: bool) -> Iterator[str]:
    """A stem whose NAME.json no other run will write. A default one is made unique.

    The claim is an empty file, which is removed at the end if it is still empty.
    """
    first = stem(name)
    is_default = _names_a_folder(name)
    for chosen in numbered(first):
        path = writable(f"{chosen}.json", overwrite or is_default)
        if claim(path) or (overwrite and not is_default):
            break
        if not is_default:
            raise WouldOverwriteError(path)
    try:
        yield chosen
    finally:
        if path.exists() and not path.stat().st_size:
            path.unlink()


class IsHistoryError(InputError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is a history; open it with randviz report or load_history")


def read_record(path: PathLike) -> Record:
    return parse_record(read_bytes(path), str(Path(path).expanduser()))


def read_bytes(path: PathLike) -> bytes:
    source = Path(path).expanduser()
    try:
        with source.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > MAX_FILE_BYTES
            content = b"" if too_large else file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from error
    if too_large:
        raise InputError(f"{source} is past the limit of {MAX_FILE_BYTES >> 20} MiB for a run file")
    return content


def parse_record(content: bytes, name: str) -> Record:
    data = parse_json(content, name, "run")
    must_have_some = data.get("state") == "complete" and not data.get("profile")
    if "points" not in data or (must_have_some and not data["points"]):
        raise InputError(f"{name} is damaged at points: they are missing")
    with naming_damage(name):
        return Record.model_validate(migrated(data))


def parse_json(content: bytes, name: str, kind: str) -> dict[str, Any]:
    """Of a "run" or a "history" file, in a format that we can read."""
    try:
        text = content.decode("utf-8-sig")
        data = pydantic_core.from_json(text)
    except ValueError as error:
        raise InputError(f"{name} is damaged, or is not a JSON run file: {error}") from error
    found = data.get("format") if isinstance(data, dict) else None
    if (kind, found) == ("run", "randviz-history"):
        raise IsHistoryError(name)
    if found != f"randviz-{kind}":
        raise InputError(f"{name} is not a randviz {kind} file")
    if not isinstance(version := data.get("version"), int | float) or version < 1:
        raise InputError(f"{name} is damaged at version: {version!r} is no format's number")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{name} has format {version!r}, and this randviz reads up to {FORMAT_VERSION}; "
            "upgrade randviz to open a newer file"
        )
    return dict(data)


@contextmanager
def naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError) as error:  # in a migration
        raise InputError(f"{name} is damaged: {type(error).__name__}: {error}") from error
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{name} is damaged at {place}: {first['msg']}") from error
