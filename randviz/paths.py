"""Paths as they are typed."""

import shutil
from os.path import expanduser
from pathlib import Path


def typed_path(text: str) -> Path:
    """Absolute, but not resolved: a venv's python is a link out of the venv."""
    return Path(expanduser(text)).absolute()  # noqa: PTH111 - Path's raises for an unknown ~name


def find_program(text: str) -> str | None:
    """As a shell would. Path("./python") drops its "./", and would be looked for on the PATH."""
    found = shutil.which(typed_path(text) if "/" in text else text)
    return str(typed_path(str(found))) if found else None
