"""Paths as they are typed."""

import os
import shutil
from os.path import expanduser
from pathlib import Path

from randviz.errors import InputError


def typed_path(text: str) -> Path:
    """Absolute, but not resolved: a venv's python is a link out of the venv."""
    return Path(expanduser(text)).absolute()  # noqa: PTH111 - Path's raises for an unknown ~name


def find_program(text: str) -> str | None:
    """As a shell would. Path("./python") drops its "./", and would be looked for on the PATH."""
    found = shutil.which(typed_path(text) if "/" in text else text)
    return str(typed_path(str(found))) if found else None


def existing(file: Path, text: str, name: str) -> Path:
    """The file that was typed in `text`, before a colon and `name`."""
    if not file.is_file():
        raise InputError(f"{text!r}: there is no file {text.removesuffix(name).rstrip(':')}")
    return file


def cache_folder() -> Path:
    """The one that the kernels use."""
    if chosen := os.environ.get("RANDVIZ_CACHE_DIR"):
        return typed_path(chosen)
    return typed_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "randviz"
