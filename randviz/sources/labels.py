"""The implementations that the user named, each under a label of its own."""

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path

from randviz.errors import InputError
from randviz.lists import each
from randviz.sources.digests import is_users
from randviz.sources.function import pack_function
from randviz.sources.interpreter import InterpreterSource, find_python, torch_of
from randviz.sources.libraries.registry import LIBRARIES, find_library
from randviz.sources.module import read_module_source
from randviz.sources.native.source import read_native_source
from randviz.sources.python_file import read_file_source
from randviz.sources.revision import read_revision_source
from randviz.sources.source import Source
from randviz.sources.trusted import TrustedSource


def read_impls(given: object) -> dict[str, Source]:
    """From a name, "label=name" or a function; a list of those; or a mapping from labels."""
    if isinstance(given, Mapping):
        pairs = [(str(label), spec) for label, spec in given.items()]
    else:
        pairs = [pair for item in each(given) for pair in _labelled(item)]
    sources: dict[str, Source] = {}
    for wanted, spec in pairs:
        source = _source(spec)
        label = wanted = " ".join(wanted.split()) or source.name
        if not label.isprintable():
            raise InputError(f"label {label!r} is not printable text; give it in UTF-8")
        for copy in range(2, len(sources) + 2):
            label = f"{wanted} ({copy})" if label in sources else label
        sources[label] = source
    if not sources:
        raise InputError(f"no implementations given; choose from {', '.join(LIBRARIES)}")
    return sources


def read_source(text: str) -> Source:
    """Reads NAME, file.py:function, PYTHON (its torch) or file.py:function@PYTHON."""
    text = text.strip()
    if found := re.fullmatch(r"(.+\.py::?[\w.]+)@(.+)", text, re.IGNORECASE):
        inner = read_source(found[1])
        return InterpreterSource(inner.name, find_python(found[2]), inner)
    in_file = read_revision_source(text) or read_file_source(text, "function")
    if source := in_file or read_native_source(text):
        return source
    if in_module := read_module_source(text):
        # One that the caller has imported may have been changed since, and is sent as it is.
        return pack_function(in_module.function()) if is_users(in_module.module) else in_module
    if text.lower() in ("reference", "like"):
        return TrustedSource(text.lower())
    place = text.removeprefix("torch@")
    if text not in LIBRARIES and (place != text or re.search(r"/|^python[\d.]*$", text)):
        return torch_of(find_python(place))
    return find_library(text)


def _labelled(item: object) -> list[tuple[str, object]]:
    if not isinstance(item, str):
        return [("", item)]
    # A path may hold commas and = signs, so the text is first tried as one implementation.
    for label, spec in [("", item), *re.findall(r"^([^,=]+)=(.+)", item)]:
        with contextlib.suppress(InputError, OSError):
            return [(label, read_source(spec))]
    parts = (part.rpartition("=") for part in item.split(",") if part.strip())
    return [(label, spec) for label, _, spec in parts]


def _source(spec: object) -> Source:
    if isinstance(spec, Source):
        return spec
    if isinstance(spec, str | Path):
        return read_source(str(spec))
    if callable(spec):
        return pack_function(spec)
    raise InputError(f"implementation {spec!r} is neither a name nor a function")
