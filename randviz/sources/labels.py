"""The implementations that the user named, each under a label of its own."""

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path

from randviz.errors import InputError
from randviz.lists import each
from randviz.privacy import without_home
from randviz.sources.libraries.library import IMPLEMENTATIONS
from randviz.sources.packing import pack_function
from randviz.sources.source import Source, read_source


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
        raise InputError(f"no implementations given; choose from {', '.join(IMPLEMENTATIONS)}")
    return sources


def describe(source: Source) -> str:
    text = f"{source.function}, a function of the caller's"
    if source.builtin:
        text = IMPLEMENTATIONS[source.builtin].summary
    elif source.path:
        text = f"{source.function} in {Path(source.path).name}"
    return f"{text}, run by {without_home(source.interpreter)}" if source.interpreter else text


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
