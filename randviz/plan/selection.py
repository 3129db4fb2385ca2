"""What the user asked for, before validation, and the command that asks for it again."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from randviz.lists import axis, each
from randviz.operations.dtypes import find_dtype
from randviz.operations.parameters import show
from randviz.plan.sizes import size_items
from randviz.sources.operations import Chosen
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


def command(selection: Selection, chosen: list[Chosen], sources: Mapping[str, Source]) -> str:
    """The `randviz run` command for a selection that has passed validation."""
    ops = ["all"] if selection.ops in ("all", ["all"]) else [one.spelling for one in chosen]
    words = ["randviz", "run", *ops * (selection.ops is not None and not selection.study)]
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
            items = size_items(given) if name == "sizes" else each(given)
            words += [f"--{name}", ",".join(map(_typed, items))]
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
    text = source.spelling()
    return text if label == source.name else f"{label}={text}"
