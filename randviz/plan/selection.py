"""What the user asked for, before validation, and the command that asks for it again."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from randviz.lists import axis, each, listed
from randviz.operations.dtypes import find_dtype
from randviz.operations.parameters import show
from randviz.privacy import without_home
from randviz.sources.source import Source

DEFAULT_TIMEOUT_S = 60.0


@dataclass(frozen=True)
class Selection:
    """The arguments of `randviz.sweep`. None leaves the choice to the study, or to the default."""

    ops: Any = None
    study: str | None = None
    dtypes: Any = None
    sizes: Any = None
    device: Any = None
    threads: Any = None
    params: Mapping[str, Any] | None = None
    layouts: Any = None
    impls: Any = None
    baseline: str | None = None
    fit: bool = True
    samples: int | str | None = None
    cache: str | None = None
    metric: str | None = None
    budget_s: float | None = None
    timeout_s: float = DEFAULT_TIMEOUT_S


def command(selection: Selection, sources: Mapping[str, Source]) -> str:
    """The `randviz run` command for a selection that has passed validation."""
    words = ["randviz", "run", *map(str, listed(selection.ops or ()))]
    options = {
        "study": selection.study,
        "dtype": selection.dtypes,
        "sizes": selection.sizes,
        "device": selection.device,
        "threads": selection.threads,
        "layout": selection.layouts,
        "baseline": selection.baseline,
        "samples": selection.samples,
        "cache": selection.cache,
        "metric": selection.metric,
        "budget": selection.budget_s,
        "timeout": None if selection.timeout_s == DEFAULT_TIMEOUT_S else selection.timeout_s,
    }
    for name, given in options.items():
        if given is not None:
            words += [f"--{name}", ",".join(map(_typed, each(given)))]
    for name, given in (selection.params or {}).items():
        words += [word for value in axis(given) for word in ("--param", f"{name}={show(value)}")]
    if selection.impls is not None:
        words += [word for item in sources.items() for word in ("--impl", _typed_source(*item))]
    return shlex.join(words + ([] if selection.fit else ["--no-fit"]))


def _typed(item: object) -> str:
    if isinstance(item, tuple | list):
        return "x".join(map(str, item))
    return find_dtype(item).name if isinstance(item, type) else str(item).removeprefix("torch.")


def _typed_source(label: str, source: Source) -> str:
    text = source.builtin or f"{without_home(source.path) or 'FILE.py'}:{source.function}"
    if source.interpreter:
        text += f"@{without_home(source.interpreter)}"
    return text if label == source.name else f"{label}={text}"
