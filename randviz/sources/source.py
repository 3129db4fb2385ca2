"""Where an implementation comes from: the catalogue, a file, or a function in the caller."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from randviz.errors import InputError
from randviz.paths import find_program, typed_path
from randviz.sources.libraries.library import IMPLEMENTATIONS, find_implementation


@dataclass(frozen=True)
class Source:
    """The code is `builtin` if that is set, else `pickled` if that is, else in `path`."""

    name: str  # the label, unless the user gives one
    builtin: str = ""
    path: str = ""
    function: str = ""  # its name within `path`
    pickled: bytes = field(default=b"", repr=False)
    interpreter: str = ""  # another Python to run it in; empty for this one
    folder: str = ""  # set where its file needs a process of its own, with this folder's modules

    @property
    def process(self) -> str:
        """Sources with the same value share a worker. The main worker's is empty."""
        return "\0".join(filter(None, (self.interpreter, self.folder)))


def read_source(text: str) -> Source:
    """Reads NAME, file.py:function, PYTHON (its torch) or file.py:function@PYTHON."""
    text = text.strip()
    if found := re.fullmatch(r"(.+\.py)::?([\w.]+)(?:@(.+))?", text, re.IGNORECASE):
        path = typed_path(found[1])
        if not path.is_file():
            raise InputError(f"implementation {text!r}: there is no file {found[1]}")
        interpreter = _find_interpreter(found[3]) if found[3] else ""
        return Source(found[2], path=str(path), function=found[2], interpreter=interpreter)
    if found := re.fullmatch(r"(.+\.py)(?:[:@].*)?", text, re.IGNORECASE):
        raise InputError(f"implementation {text!r} names no function; write {found[1]}:function")
    place = text.removeprefix("torch@")
    if text not in IMPLEMENTATIONS and (place != text or re.search(r"/|^python[\d.]*$", text)):
        interpreter = _find_interpreter(place)
        environment = Path(interpreter).parent.parent
        hidden = environment.name.lstrip(".") in ("venv", "env")
        named_by_parent = hidden and environment.parent != Path.home()
        name = environment.parent.name if named_by_parent else environment.name
        return Source(f"torch@{name}", builtin="torch", interpreter=interpreter)
    name = find_implementation(text).name
    return Source(name, builtin=name)


def _find_interpreter(text: str) -> str:
    if found := find_program(f"{text}/bin/python") or find_program(text):
        return found
    raise InputError(f"{text!r} is neither a Python interpreter nor an environment's folder")
