"""Keeping what was worked out for a call, so that the next one like it skips the work."""

from typing import Any, TypeVar

T = TypeVar("T")

MOST = 1024
# The types that are safe in a key. A tensor, for one, is found by identity and may have changed.
PLAIN = (type(None), int, float)


def remember(known: dict[tuple[Any, ...], T], call: tuple[Any, ...], plan: T) -> T:
    if len(known) >= MOST:
        known.clear()
    known[call] = plan
    return plan
