"""Arguments that may be one thing or several."""

import re
from collections.abc import Iterable
from typing import Any


def each(given: object) -> Iterable[Any]:
    """The items of a collection. Text, like anything else, is one item."""
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def listed(given: object) -> list[Any]:
    """As `each`, with comma-separated text split into words."""
    return [
        word
        for item in each(given)
        for word in (re.findall(r"[^,;\s]+", item) if isinstance(item, str) else [item])
    ]


def axis(given: object) -> list[Any]:
    """A parameter's values: a list is an axis of the sweep, and anything else is one value."""
    return given if isinstance(given, list) else [given]
