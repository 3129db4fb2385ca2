"""Options that several commands share."""

import re
from typing import Annotated

from typer import Option

from randviz.errors import InputError
from randviz.plan.sizes import join_thousands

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
FailOnFit = Annotated[bool, Option("--fail-on-fit", help="Exit 1 if a fit check fails.")]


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


def read_allowance(text: str | None) -> float | None:
    """ "5%" as 0.05. A bare 0.05 could mean either, so small numbers need the sign."""
    if text is None:
        return None
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", text)
    if not found or (not found[2] and 0 < float(found[1]) < 2):
        raise InputError(f"bad --fail-if-slower {text!r}; give a percentage such as 5%")
    return float(found[1]) / 100
