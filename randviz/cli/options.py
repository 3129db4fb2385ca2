"""Options that several commands share."""

import re
from typing import Annotated, Any

from typer import Option

from randviz.errors import InputError
from randviz.operations.catalogue import find_builtin
from randviz.operations.parameters import from_text
from randviz.plan.sizes import join_thousands, read_share

Texts = list[str] | None
Dtypes = Annotated[Texts, Option("--dtype", "--dtypes", help="float32, bf16, ... or all.")]
Sizes = Annotated[
    Texts, Option("--sizes", "--size", help="2**10..2**24, 1e6, 1M, 200x300x400 or a list.")
]
Devices = Annotated[Texts, Option(help="cpu or cuda. Default: cuda if there is a GPU.")]
Threads = Annotated[Texts, Option(help="CPU thread counts, as in 1,8. Default: all.")]
Params = Annotated[
    Texts, Option("--param", "--params", help="std=2, std=1,2, mean=tensor or dim=0.")
]
Layouts = Annotated[Texts, Option(help="contiguous, strided, transposed, misaligned.")]
Fit = Annotated[bool, Option(help="Check each implementation's output.")]
Samples = Annotated[str | None, Option(help="Samples for each fit check.")]
Cache = Annotated[str | None, Option(help="cold or warm. Default: cold.")]
Budget = Annotated[float | None, Option(help="Seconds of sampling for each point.")]
Timeout = Annotated[float, Option(help="Seconds until a case counts as hung.")]
Output = Annotated[
    str | None, Option("--output", "-o", metavar="NAME", help="The name of the files to write.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files of that name.")]
Format = Annotated[str, Option("--format", help="What to print: table, markdown or csv.")]
Metric = Annotated[
    str | None, Option(help="What to compare: latency (device time on a GPU) or wall.")
]
FailIfSlower = Annotated[
    str | None, Option(metavar="5%", help="Exit 1 if a point is slower by more than this.")
]
FailOnUnclear = Annotated[
    bool, Option("--fail-on-unclear", help="Exit 1 also if a slowdown could not be ruled out.")
]
FailOnFit = Annotated[
    bool, Option("--fail-on-fit", help="Exit 1 unless every output is shown to be right.")
]


def read_params(texts: list[str] | None) -> dict[str, list[str]]:
    """["std=1,2", "dim=(0,1)"] as each name's values. "mean=1,std=2" works too."""
    params: dict[str, list[str]] = {}
    for text in texts or ():
        name = ""
        for item in re.findall(r"(?:\([^)]*\)|\[[^]]*\]|[^,])+", join_thousands(text)) or [""]:
            named, equals, value = item.rpartition("=")
            name = named.strip() if equals else name
            if not name or not value.strip():
                raise InputError(f"bad --param {text!r}; write NAME=VALUE, as in std=2")
            params.setdefault(name, []).append(value.strip())
    return params


def typed_params(texts: list[str] | None, ops: list[str]) -> dict[str, list[Any]]:
    """An operation reads its own parameters. A bare law has none, so those are read here."""
    params: dict[str, list[Any]] = dict(read_params(texts))
    declared = [find_builtin(op) or re.search(r"\.py:|[,;]|^all$", op, re.IGNORECASE) for op in ops]
    if all(declared) and not any("(" in op for op in ops):
        return params
    return {name: [from_text(value) for value in values] for name, values in params.items()}


def read_allowance(text: str | None) -> float | None:
    return None if text is None else read_share(text, "--fail-if-slower")
